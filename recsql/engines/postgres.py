"""PostgreSQL through SQLAlchemy's pool and psycopg 3. It needs no superuser and no extension."""

import os
import threading
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING, Any

import psycopg
import sqlalchemy
from psycopg.types.string import TextLoader

from recsql.engines import postgres_objects, postgres_rights
from recsql.engines.base import Engine, Function, Rows, reported, unique
from recsql.engines.options import Options, in_bytes
from recsql.errors import RecsqlError
from recsql.plans.dialects import POSTGRES

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

# Each lasts one transaction, which is all that a pooler lets a client keep.
_SETTINGS = {
    "jit": "off",  # compiling these long queries costs more than running them
    "extra_float_digits": "3",  # some hosts round what they send
    "client_encoding": "utf8",
    "check_function_bodies": "off",  # checking one would lock the owner's table, and need it there
    "datestyle": "iso",
    "idle_in_transaction_session_timeout": "0",  # a fit holds its lock while it works elsewhere
}
_BRIEF_SETTINGS = "set local jit = off; set local extra_float_digits = 3"
# Collations that tell what a letter is, best first. sql/ names the first, which needs ICU.
_LETTERS = ('"und-x-icu"', '"pg_c_utf8"', '"C.utf8"', '"default"')
_OLDEST = 14
_WORK_MEM = 64 << 20
_INDEXED = (
    *("id", "other_id", "item_id", "user_id", "other_item_id", "other_user_id"),
    *("place", "term", "word"),
)


class Postgres(Engine):
    dialect = POSTGRES
    sole_writer = False
    plans_once = True
    guard = postgres_rights.GUARD

    def __init__(self, pool: sqlalchemy.Engine, owned: bool, how: Options) -> None:
        self._pool, self._owned, self._how, self.read_only = pool, owned, how, how.read_only
        self._local, self._process = threading.local(), os.getpid()
        self._closed = False
        self._memory = None if how.memory_limit is None else in_bytes(how.memory_limit)
        work = self._memory or _WORK_MEM
        work = min(work, _WORK_MEM if how.compute == "local" else 2**40)
        settings = _SETTINGS | {"work_mem": f"{work >> 10}kB"}
        self._settings = "".join(f"; set local {name} = '{to}'" for name, to in settings.items())
        self.named_schema = bool(how.schema)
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
    def _connection(self) -> psycopg.Connection[Any]:
        connection: psycopg.Connection[Any] = self._local.held.driver_connection
        return connection

    def _leave_parent(self) -> None:
        """In a forked child, let go of the parent's connections without a word on them."""
        if self._process != os.getpid():
            self._pool.dispose(close=False)
            self._local, self._process = threading.local(), os.getpid()

    def _in_transaction(self) -> bool:
        if self._closed:
            raise RecsqlError("This database is closed.")
        self._leave_parent()
        return getattr(self._local, "held", None) is not None

    @contextmanager
    def _held(self) -> Iterator[psycopg.Connection[Any]]:
        """A connection from the pool, for this thread alone."""
        held = self._local.held = self._checkout()
        connection = self._connection
        try:
            yield connection
        finally:
            self._local.held = None
            if connection.closed:
                held.invalidate()
                self._pool.dispose()  # The server dropped this one, and likely the others.
            held.close()

    @contextmanager
    def _begun(self, mode: str = "") -> Iterator[None]:
        """A transaction on a connection from the pool, unless this thread is in one."""
        with reported(psycopg.Error):
            if self._in_transaction():
                yield
                return
            first = (f"set transaction {mode}" if mode else "") + self._settings
            for last_try in (False, True):
                with self._held() as connection:
                    begun = False
                    try:
                        with connection.transaction():
                            connection.execute(first.encode(), prepare=False)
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
    def snapshot(self) -> Iterator[None]:
        with self._begun("isolation level repeatable read"):
            self.run("savepoint recsql_snapshot")
            self._local.scratched = False
            yield
            # Reading locks a table against `alter` until the transaction ends, or until this.
            undo = "" if self._local.scratched else "rollback to recsql_snapshot; "
            self.run(f"{undo}release recsql_snapshot")
            self._local.scratched = True  # for a snapshot around this one

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        with self.transaction():
            self.run(
                f"select pg_advisory_xact_lock(32453, {zlib.crc32(self.schema.encode()) >> 1})"
            )
            yield

    def local(self, *, always: bool = False) -> Engine | None:
        from recsql.engines.embedded import open_embedded

        return open_embedded(self._memory) if always or self._how.compute == "local" else None

    def _runnable(self, sql: str) -> str:
        return sql.replace(f"collate {_LETTERS[0]}", f"collate {self._letters}")

    def _fetch(self, sql: str, params: Any = None) -> Rows:
        """The rows of the last statement."""
        with self._connection.cursor() as cursor:
            cursor.adapters.register_loader("uuid", TextLoader)
            cursor.execute(self._runnable(sql).encode(), params, prepare=False)
            while cursor.nextset():
                pass
            if cursor.description is None:
                return Rows([], [])
            return Rows([column.name for column in cursor.description], cursor.fetchall())

    def run(self, sql: str, params: Any = None) -> Rows:
        with self._begun():
            return self._fetch(sql, params)

    def run_brief(self, sql: str) -> Rows:
        """One round trip. PostgreSQL runs the statements of one message as one transaction, so
        the settings end with it and a pooler cannot come between them."""
        if not self._in_transaction():
            with reported(psycopg.Error), self._held() as connection:
                try:
                    if _speaks_utf8_and_iso(connection):
                        with _autocommit(connection):
                            return self._fetch(f"{_BRIEF_SETTINGS}; {sql}")
                except psycopg.OperationalError:
                    if not connection.closed:
                        raise
        return self.run(sql)

    def arrow(self, sql: str) -> "pa.Table":
        import pyarrow as pa

        from recsql.engines import postgres_copy

        with self._begun(), self._connection.cursor() as cursor, reported(pa.ArrowInvalid):
            return postgres_copy.read(cursor, self._runnable(sql))

    def run_user(self, sql: str, params: Any = None) -> Rows:
        with self._begun("read only" if self.read_only else ""):
            self.enter_schema()
            return self.run(sql, params)

    def enter_schema(self) -> None:
        ours = POSTGRES.literal(POSTGRES.quote(self.schema))
        path = f"concat_ws(',', {ours}, nullif(current_setting('search_path'), ''))"
        self.run(f"select set_config('search_path', {path}, true)")

    def frame(self, sql: str, params: Any = None) -> "pd.DataFrame":
        import pandas as pd

        result = self.run_user(sql, params)
        return pd.DataFrame.from_records(result.rows, columns=result.columns, coerce_float=True)

    def columns(self, table: str) -> dict[str, str]:
        with self._begun():
            query = f"select * from {table} as t limit 0"
            cursor = self._connection.execute(self._runnable(query).encode(), prepare=False)
            return {column.name: column.type_display for column in cursor.description or []}

    def objects(self, functions: Iterable[str] | None = None) -> set[str] | None:
        space = self.value(f"select oid from pg_namespace where nspname = {self._literal_schema}")
        if space is None:
            return None
        listed = self.run(
            f"select relname from pg_class where relnamespace = {space} "
            f"union select proname from pg_proc where pronamespace = {space}"
        )
        return {name for (name,) in listed.rows}

    @property
    def _literal_schema(self) -> str:
        return POSTGRES.literal(self.schema)

    def installations(self) -> list[str]:
        listed = self.run("select schemaname from pg_tables where tablename = 'recsql_catalog'")
        return [schema for (schema,) in listed.rows]

    def locate(self, parts: Sequence[str]) -> list[str] | None:
        spellings = [POSTGRES.quote(*parts[-2:]), POSTGRES.quote(*map(str.lower, parts[-2:]))]
        for spelled in (*spellings, self.name(parts[-2:])):
            found = self.run(
                "select n.nspname, c.relname from pg_class as c join pg_namespace as n "
                f"on n.oid = c.relnamespace where c.oid = to_regclass({POSTGRES.literal(spelled)})"
            ).rows
            if found:
                return list(found[0])
        return None

    def scratch_name(self) -> str:
        return f"pg_temp.{unique('recsql')}"

    def _create_scratch(self, columns: str, rest: str = "") -> str:
        """It lasts as long as the `session` or other transaction that it is made in."""
        name, self._local.scratched = self.scratch_name(), True
        self.run(f"create temporary table {name} {columns} on commit drop {rest}")
        return name

    def scratch(self, sql: str) -> str:
        name = self._create_scratch("", f"as {sql}")
        self.analyze(name)
        return name

    def drop_scratch(self, name: str) -> None:
        """A dropped table keeps its disk until the commit, unless it was emptied first."""
        if self.value(f"select to_regclass('{name}')"):
            self.run(f"truncate {name}; drop table {name}")

    def analyze(self, table: str) -> None:
        self.run(f"set local default_statistics_target = 25; analyze {table}")

    def stage(self, rows: "pa.Table") -> str:
        with self._begun():
            name = self._create_scratch(_declared(rows, {}))
            self._copy(name, rows)
            self.analyze(name)
        return name

    def _copy(self, table: str, rows: "pa.Table") -> None:
        from recsql.engines import postgres_copy

        with self._begun(), self._connection.cursor() as cursor:
            postgres_copy.write(cursor, table, rows)

    def publish(self, table: str, sql: str, *, exists: bool) -> None:
        """Rows are replaced, not the table: a reader's snapshot would find a new table empty."""
        if exists:
            self.run(f"delete from {table}; insert into {table} {sql}")
        else:
            self.create_table(table, sql)
        self._finish(table, indexed=exists)

    def publish_rows(
        self, table: str, rows: "pa.Table", types: Mapping[str, str], *, exists: bool
    ) -> None:
        self.run(
            f"delete from {table}" if exists else f"create table {table} {_declared(rows, types)}"
        )
        self._copy(table, rows)
        self._finish(table, indexed=exists)

    def _finish(self, table: str, *, indexed: bool) -> None:
        columns = {} if indexed else self.columns(table)
        for column in ["user_id"] if "rank" in columns else filter(columns.__contains__, _INDEXED):
            self.run(f"create index {unique('recsql_index')} on {table} ({column})")
        self.analyze(table)

    def create_output(self, table: str, sql: str, key: str) -> None:
        super().create_output(table, sql, key)
        self.run(f"create index on {table} ({key}, rank)")

    def fold(self, column: str) -> str:
        return column.lower() if column.isidentifier() else column

    def parameter(self, position: int, name: str) -> str:
        return f"${position}"

    def create_function(self, function: Function) -> None:
        with self.transaction():
            postgres_objects.create_function(self, function)

    def create_guard(self) -> None:
        postgres_rights.create_guard(self)

    def create_view(self, name: str, select: str, *, foreign: bool, shared: bool = False) -> None:
        if foreign:
            with self.transaction():
                postgres_objects.create_view(self, name, select, shared=shared)
        else:
            super().create_view(name, select, foreign=False)

    def tolerant(self, table: str, needed: Iterable[str], optional: Iterable[str]) -> str:
        return postgres_objects.tolerant(table, needed, optional)

    def drop(self, name: str, kind: str) -> None:
        if kind == "function":
            postgres_objects.drop_function(self, name)
        elif kind == "view":
            postgres_objects.drop_view(self, name)
        else:
            super().drop(name, kind)

    def _relations(self, tables: Iterable[Sequence[str]]) -> str:
        """Their rows of pg_class, found without any right on their schemas."""
        names = POSTGRES.values(
            {"nspname": "name", "relname": "name"}, [[self.schema, *t][-2:] for t in tables]
        )
        return (
            "(select c.* from pg_class as c join pg_namespace as n on n.oid = c.relnamespace "
            f"join {names} as wanted using (nspname, relname)) as found"
        )

    def can_read(self, tables: Iterable[Sequence[str]]) -> bool:
        """True of a missing table too, so that the error says that it is missing."""
        rights = (
            "has_schema_privilege(relnamespace, 'usage') "
            "and has_any_column_privilege(oid, 'select')"
        )
        return self.value(f"select bool_and({rights}) from {self._relations(tables)}") is not False

    def grant(self, role: str, ours: Collection[str], shared: Iterable[str]) -> None:
        postgres_rights.grant(self, role, ours, shared)

    def has_granted(self) -> bool:
        gate = self._relations([[postgres_rights.GATE]])
        others = f"select 1 from {gate}, aclexplode(relacl) where grantee <> relowner"
        return bool(self.run(others).rows)

    def keeping_rights(
        self, ours: Collection[str], shared: Callable[[], Collection[str]]
    ) -> AbstractContextManager[None]:
        return postgres_rights.kept(self, ours, shared)

    def lock(self, tables: Iterable[Sequence[str]]) -> None:
        names = "string_agg(oid::regclass::text, ', ' order by oid desc)"
        if found := self.value(f"select {names} from {self._relations(tables)}"):
            postgres_objects.lock(self, found)

    def allow_deletes(self, tables: Iterable[Sequence[str]]) -> None:
        """A published table without a key refuses them until whole rows identify themselves."""
        keyless = self.run(
            f"select oid::regclass::text from {self._relations(tables)} "
            "where relkind = 'r' and relreplident = 'd' and pg_has_role(relowner, 'usage') "
            "and not exists (select from pg_index where indrelid = found.oid and indisprimary)"
        )
        for (table,) in keyless.rows:
            self.run(f"alter table {table} replica identity full")

    def close(self) -> None:
        self._closed = True
        self._leave_parent()
        if self._owned:
            self._pool.dispose()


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


def _declared(rows: "pa.Table", types: Mapping[str, str]) -> str:
    """The columns of a table for these rows."""
    from recsql.engines.postgres_copy import column_type

    kinds = {field.name: types.get(field.name) or column_type(field.type) for field in rows.schema}
    return f"({', '.join(f'{POSTGRES.quote(name)} {kind}' for name, kind in kinds.items())})"
