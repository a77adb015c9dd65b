"""Statements and transactions on PostgreSQL, through SQLAlchemy's pool and psycopg 3.

Nothing here outlives a transaction, which is all that a pooler lets a client keep.
"""

import os
import threading
import time
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import psycopg
import sqlalchemy
from psycopg.types.string import TextLoader

from recsql.engines.interface.queries import Rows, reported
from recsql.engines.interface.transactions import Transactions
from recsql.engines.options import Options, in_bytes
from recsql.errors import DatabaseError, RecsqlError
from recsql.plans.dialects import POSTGRES

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

_SETTINGS = {
    "jit": "off",  # compiling these long queries costs more than running them
    "extra_float_digits": "3",  # some hosts round what they send
    "client_encoding": "utf8",
    "check_function_bodies": "off",  # checking one would lock the owner's table, and need it there
    "datestyle": "iso",
    "idle_in_transaction_session_timeout": "0",  # a fit keeps other fits out while it computes
}
_BRIEF_SETTINGS = "set local jit = off; set local extra_float_digits = 3"
# Collations that tell what a letter is, best first. sql/ names the first, which needs ICU.
_LETTERS = ('"und-x-icu"', '"pg_c_utf8"', '"C.utf8"', '"default"')
_OLDEST = 14
_WORK_MEM = 64 << 20
# Well under the second after which PostgreSQL looks for a deadlock, and ends one side of it.
_LOCK_TRY_MS = 200


@dataclass
class _Held:
    """A connection that one thread has taken from the pool, and what its transaction has done."""

    connection: psycopg.Connection[Any]
    #: How many statements have had an effect, other than making or dropping a scratch table.
    n_effects: int = 0
    scratch_tables: set[str] = field(default_factory=set)
    #: What `effects` was at the latest savepoint.
    saved: object = None
    in_snapshot: bool = False

    @property
    def effects(self) -> object:
        return self.n_effects, frozenset(self.scratch_tables)


class PostgresConnection(Transactions):
    dialect = POSTGRES
    sole_writer = False

    def __init__(self, pool: sqlalchemy.Engine, owned: bool, how: Options) -> None:
        """An `owned` pool is disposed of when this closes."""
        self._pool, self._owned, self._how = pool, owned, how
        self.read_only, self.tracer = how.read_only, how.tracer
        self._local, self._process = threading.local(), os.getpid()
        self._closed = False
        self._memory = None if how.memory_limit is None else in_bytes(how.memory_limit)
        work = self._memory or _WORK_MEM
        work = min(work, _WORK_MEM if how.compute == "local" else 2**40)
        settings = _SETTINGS | {"work_mem": f"{work >> 10}kB"}
        self._settings = [f"set local {name} = '{to}'" for name, to in settings.items()]
        self._letters = _LETTERS[0]
        current, version = self.run(
            "select current_schema(), current_setting('server_version_num')::int / 10000"
        ).rows[0]
        if version < _OLDEST:
            raise RecsqlError(f"recsql needs PostgreSQL {_OLDEST} or newer, and this is {version}.")
        found = self.run("select " + ", ".join(f"to_regcollation('{c}')" for c in _LETTERS)).rows[0]
        self._letters = next(c for c, there in zip(_LETTERS, found, strict=True) if there)
        self.schema = how.schema or current or "public"
        if len(self.schema.encode()) > 63:
            raise RecsqlError("A PostgreSQL schema's name is at most 63 bytes long.")

    def close(self) -> None:
        self._closed = True
        self._leave_parent()
        if self._owned:
            self._pool.dispose()

    def _leave_parent(self) -> None:
        """In a forked child, forget the parent's connections without sending anything on them."""
        if self._process != os.getpid():
            self._pool.dispose(close=False)
            self._local, self._process = threading.local(), os.getpid()

    def _checkout(self) -> Any:
        try:
            return self._pool.raw_connection()
        except (sqlalchemy.exc.SQLAlchemyError, psycopg.Error) as error:
            url = self._pool.url
            reason = str(getattr(error, "orig", error)).splitlines()[0]
            for secret in filter(None, (url.password, url.query.get("password"))):
                reason = reason.replace(str(secret), "***")
            raise RecsqlError(f"Cannot connect to PostgreSQL: {reason}") from None

    @property
    def _held(self) -> _Held:
        held: _Held = self._local.held
        return held

    def _in_transaction(self) -> bool:
        if self._closed:
            raise RecsqlError("This database is closed.")
        self._leave_parent()
        return getattr(self._local, "held", None) is not None

    @contextmanager
    def _holding(self) -> Iterator[psycopg.Connection[Any]]:
        """A connection from the pool, for this thread alone."""
        pooled = self._checkout()
        connection = pooled.driver_connection
        self._local.held = _Held(connection)
        try:
            yield connection
        finally:
            self._local.held = None
            if connection.closed:
                pooled.invalidate()
                self._pool.dispose()  # The server dropped this one, and likely the others.
            pooled.close()

    @contextmanager
    def _begun(self, *modes: str) -> Iterator[None]:
        """A transaction on a connection from the pool, unless this thread is in one already."""
        with reported(psycopg.Error):
            if self._in_transaction():
                yield
                return
            first = "; ".join([*(f"set transaction {mode}" for mode in modes), *self._settings])
            for last_try in (False, True):
                with self._holding() as connection:
                    begun = False
                    try:
                        with connection.transaction():
                            self._fetch(first)
                            begun = True
                            yield
                        return
                    except psycopg.OperationalError:
                        if begun or last_try or not connection.closed:
                            raise

    def transaction(self) -> AbstractContextManager[None]:
        # Under a stricter default, a writer that waited for the lock would see old rows.
        return self._begun("isolation level read committed")

    def session(self) -> AbstractContextManager[None]:
        return self.transaction()

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        with self.transaction():
            key = zlib.crc32(self.schema.encode()) >> 1
            self.run(f"select pg_advisory_xact_lock(32453, {key})")
            self._held.n_effects += 1
            self._save()
            yield

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """Reading a table locks it against `alter table` until the transaction ends, and a fit's
        transaction is long. So when a snapshot inside it ends, all that was only read since the
        last effect is rolled back, which lets go of those locks."""
        is_nested = self._in_transaction()
        with self._begun("isolation level repeatable read"):
            held = self._held
            was_in_snapshot, held.in_snapshot = held.in_snapshot, True
            must_unlock = is_nested and not was_in_snapshot
            try:
                if must_unlock:
                    self._save()
                yield
            finally:
                held.in_snapshot = was_in_snapshot
            if must_unlock and held.saved == held.effects:
                self._run_without_effect("rollback to recsql_unlocked")

    def _save(self) -> None:
        if self._held.saved != self._held.effects:
            self._run_without_effect("savepoint recsql_unlocked")
            self._held.saved = self._held.effects

    def lock(self, tables: Iterable[Sequence[str]]) -> None:
        """Readers take their locks in any order. To avoid a deadlock, this lets go of all whenever
        one is slow to come, and tries again until the session's `lock_timeout` has passed."""
        names = "string_agg(oid::regclass::text, ', ' order by oid desc)"
        if not (found := self.value(f"select {names} from {self._relations(tables)}")):
            return
        timeout = self.value("select setting::int from pg_settings where name = 'lock_timeout'")
        deadline = time.monotonic() + timeout / 1000
        statement = (
            f"set local lock_timeout = {min(timeout or _LOCK_TRY_MS, _LOCK_TRY_MS)}; "
            f"lock {found}; set local lock_timeout = {timeout}"
        )
        while not self._attempt(statement, psycopg.errors.LockNotAvailable):
            if timeout and time.monotonic() >= deadline:
                raise RecsqlError(
                    f"Another session was still using {found} after the lock_timeout of "
                    f"{timeout} ms, so nothing was changed. Try again when it has finished."
                )
            time.sleep(0.02)

    def _attempt(self, statement: str, *refusals: type[psycopg.Error]) -> bool:
        """False if the statement is refused in one of these ways. The transaction goes on."""
        try:
            self.run(f"savepoint recsql_attempt; {statement}; release recsql_attempt")
        except DatabaseError as error:
            if not isinstance(error.__cause__, refusals):
                raise
            self.run("rollback to recsql_attempt; release recsql_attempt")
            return False
        return True

    def _relations(self, tables: Iterable[Sequence[str]]) -> str:
        """A subquery, `found`, of the tables' rows in pg_class. It needs no right on any schema."""
        names = POSTGRES.values(
            {"nspname": "name", "relname": "name"}, [[self.schema, *t][-2:] for t in tables]
        )
        return (
            "(select c.* from pg_class as c join pg_namespace as n on n.oid = c.relnamespace "
            f"join {names} as wanted using (nspname, relname)) as found"
        )

    def _runnable(self, sql: str) -> str:
        return sql.replace(f"collate {_LETTERS[0]}", f"collate {self._letters}")

    def _fetch(self, sql: str, params: Any = None) -> Rows:
        """The rows of the last statement."""
        with self.traced(sql), self._held.connection.cursor() as cursor:
            cursor.adapters.register_loader("uuid", TextLoader)
            cursor.execute(self._runnable(sql).encode(), params, prepare=False)
            self._held.n_effects += not _only_selected(cursor)
            while cursor.nextset():
                self._held.n_effects += not _only_selected(cursor)
            if cursor.description is None:
                return Rows([], [])
            return Rows([column.name for column in cursor.description], cursor.fetchall())

    def run(self, sql: str, params: Any = None) -> Rows:
        with self._begun():
            return self._fetch(sql, params)

    def _run_without_effect(self, sql: str) -> None:
        """For a statement that `snapshot` may undo."""
        with self._begun():
            before = self._held.n_effects
            self._fetch(sql)
            self._held.n_effects = before

    def run_brief(self, sql: str) -> Rows:
        """One round trip. PostgreSQL runs the statements of one message as one transaction, so
        the settings end with it and a pooler cannot come between them."""
        if not self._in_transaction():
            with reported(psycopg.Error), self._holding() as connection:
                try:
                    if _speaks_utf8_and_iso(connection):
                        with _autocommit(connection):
                            return self._fetch(f"{_BRIEF_SETTINGS}; {sql}")
                except psycopg.OperationalError:
                    if not connection.closed:
                        raise
        return self.run(sql)

    def run_user(self, sql: str, params: Any = None) -> Rows:
        with self._begun("read only") if self.read_only else self._begun():
            self.enter_schema()
            return self.run(sql, params)

    def enter_schema(self) -> None:
        ours = POSTGRES.literal(POSTGRES.quote(self.schema))
        path = f"concat_ws(',', {ours}, nullif(current_setting('search_path'), ''))"
        with self._begun():
            self.run(f"select set_config('search_path', {path}, true)")
            self._held.n_effects += 1

    def frame(self, sql: str, params: Any = None) -> "pd.DataFrame":
        import pandas as pd

        result = self.run_user(sql, params)
        return pd.DataFrame.from_records(result.rows, columns=result.columns, coerce_float=True)

    def _described(self, table: str) -> list[psycopg.Column]:
        query = f"select * from {table} as t limit 0"
        with self._begun(), self.traced(query):
            cursor = self._held.connection.execute(self._runnable(query).encode(), prepare=False)
            return cursor.description or []

    def columns(self, table: str) -> dict[str, str]:
        return {column.name: column.type_display for column in self._described(table)}

    def arrow(self, sql: str) -> "pa.Table":
        import pyarrow as pa

        with self.batches(sql) as batches:
            return pa.concat_tables(batches)

    @contextmanager
    def batches(self, sql: str) -> Iterator[Iterable["pa.Table"]]:
        import pyarrow as pa

        from recsql.engines import postgres_copy

        with self._begun(), reported(pa.ArrowInvalid):
            columns = self._described(f"({sql}\n)")
            statement = postgres_copy.copy_out(sql, columns)
            with (
                self.traced(statement),
                self._held.connection.cursor() as cursor,
                cursor.copy(self._runnable(statement).encode()) as copy,
            ):
                yield postgres_copy.read(copy, columns)

    def _copy_in(self, table: str, rows: "pa.Table") -> None:
        from recsql.engines import postgres_copy

        statement = f"copy {table} from stdin (format csv)"
        with (
            self._begun(),
            self.traced(statement),
            self._held.connection.cursor() as cursor,
            cursor.copy(statement.encode()) as copy,
        ):
            self._held.n_effects += 1
            postgres_copy.write(copy, rows)


def _only_selected(cursor: psycopg.Cursor[Any]) -> bool:
    """`create table as` reports a SELECT too, but gives no columns."""
    return cursor.description is not None and (cursor.statusmessage or "").startswith("SELECT")


def _speaks_utf8_and_iso(connection: psycopg.Connection[Any]) -> bool:
    """Otherwise the driver must hear of our settings before it sends a query or reads a date."""
    dates = connection.info.parameter_status("DateStyle") or ""
    return connection.info.encoding == "utf-8" and dates.startswith("ISO")


@contextmanager
def _autocommit(connection: psycopg.Connection[Any]) -> Iterator[None]:
    before, connection.autocommit = connection.autocommit, True
    try:
        yield
    finally:
        if connection.info.transaction_status == psycopg.pq.TransactionStatus.IDLE:
            connection.autocommit = before
        else:
            connection.close()  # It was interrupted, and must not go back to the pool like this.
