"""PostgreSQL through SQLAlchemy's pool and psycopg 3. It needs no superuser and no extension."""

import io
import itertools
import threading
import weakref
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TYPE_CHECKING, Any

import psycopg
import sqlalchemy
from psycopg.types.string import TextLoader

from recsql.engines.base import Engine, Function, Rows, reported, unique
from recsql.errors import RecsqlError
from recsql.plans.dialects import POSTGRES

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

# Compiling these long queries costs more than running them. Only the transaction is affected.
_NO_JIT = "set local jit = off"
_INDEXED = ("id", "other_id", "item_id", "user_id", "place", "term", "word")
_ARROW_TYPES = {
    "int64": "bigint",
    "double": "double precision",
    "bool": "boolean",
    "date32": "date",
    "timestamp": "timestamp",
}


class Postgres(Engine):
    dialect = POSTGRES
    sole_writer = False

    def __init__(
        self,
        pool: sqlalchemy.Engine,
        owned: bool,
        schema: str | None,
        read_only: bool,
        memory_limit: str | None,
    ) -> None:
        self._pool, self._owned, self.read_only = pool, owned, read_only
        self._local = threading.local()
        self._pinned: Any = None
        self._turn: AbstractContextManager[Any] = nullcontext()
        self._children: weakref.WeakSet[Postgres] = weakref.WeakSet()
        self._closed = False
        self._work_mem = memory_limit
        self._settings = (
            f"{_NO_JIT}; set local work_mem = {POSTGRES.literal(memory_limit or '64MB')}"
        )
        self.named_schema = bool(schema)
        self.schema = schema or self.value("select current_schema()") or "public"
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

    @contextmanager
    def session(self) -> Iterator[None]:
        if self._closed:
            raise RecsqlError("This database is closed.")
        if getattr(self._local, "held", None):
            yield
            return
        with self._turn:
            held = self._local.held = self._pinned or self._checkout()
            try:
                yield
            finally:
                self._local.held = None
                if held is not self._pinned:
                    if held.driver_connection.closed:
                        held.invalidate()
                    held.close()

    @property
    def _connection(self) -> psycopg.Connection[Any]:
        connection: psycopg.Connection[Any] = self._local.held.driver_connection
        return connection

    @contextmanager
    def _begun(self, first: str = "") -> Iterator[None]:
        with self.session(), reported(psycopg.Error):
            if self._connection.info.transaction_status != psycopg.pq.TransactionStatus.IDLE:
                yield
                return
            with self._connection.transaction():
                self._connection.execute((first + self._settings).encode(), prepare=False)
                yield

    def transaction(self) -> AbstractContextManager[None]:
        # Under a stricter default, a writer that waited for the lock would see old rows.
        return self._begun("set transaction isolation level read committed; ")

    def snapshot(self) -> AbstractContextManager[None]:
        return self._begun("set transaction isolation level repeatable read; ")

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        with self.transaction():
            self.run(
                f"select pg_advisory_xact_lock(32453, {zlib.crc32(self.schema.encode()) >> 1})"
            )
            yield

    def private(self) -> "Postgres":
        """Temporary tables belong to a connection, so the new engine keeps one."""
        child = Postgres(self._pool, False, self.schema, self.read_only, self._work_mem)
        child._pinned, child._turn = child._checkout(), threading.RLock()
        self._children.add(child)
        return child

    def run(self, sql: str, params: Any = None) -> Rows:
        with self._begun(), self._connection.cursor() as cursor:
            cursor.adapters.register_loader("uuid", TextLoader)
            cursor.execute(sql.encode(), params, prepare=False)
            while cursor.nextset():
                pass
            if cursor.description is None:
                return Rows([], [])
            return Rows([column.name for column in cursor.description], cursor.fetchall())

    def arrow(self, sql: str) -> "pa.Table":
        import pyarrow as pa

        result = self.run(sql)
        columns = zip(*result.rows, strict=True) if result.rows else [[]] * len(result.columns)
        return pa.table([pa.array(column) for column in columns], names=result.columns)

    def run_user(self, sql: str, params: Any = None) -> Rows:
        with self._begun("set transaction read only; " if self.read_only else ""):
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
            cursor = self._connection.execute(f"select * from {table} as t limit 0".encode())
            return {column.name: column.type_display for column in cursor.description or []}

    def objects(self) -> set[str] | None:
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

    def scratch(self, sql: str) -> str:
        name = super().scratch(sql)
        self.analyze(name)
        return name

    def analyze(self, table: str) -> None:
        self.run(f"analyze {table}")

    def stage(self, rows: "pa.Table") -> str:
        import pyarrow.csv

        name = self.scratch_name()
        kinds = {f.name: _ARROW_TYPES.get(str(f.type).split("[")[0], "text") for f in rows.schema}
        columns = ", ".join(f"{POSTGRES.quote(column)} {kind}" for column, kind in kinds.items())
        with self._begun(), self._connection.cursor() as cursor:
            self.run(f"create table {name} ({columns})")
            with cursor.copy(f"copy {name} from stdin (format csv)".encode()) as copy:
                for batch in rows.to_batches(100_000):
                    text = io.BytesIO()
                    pyarrow.csv.write_csv(
                        batch, text, pyarrow.csv.WriteOptions(include_header=False)
                    )
                    copy.write(text.getvalue())
            self.analyze(name)
        return name

    def publish(self, table: str, sql: str, *, exists: bool) -> None:
        """Rows are replaced, not the table: a reader's snapshot would find a new table empty."""
        if exists:
            self.run(f"delete from {table}; insert into {table} {sql}")
        else:
            self.create_table(table, sql)
            columns = self.columns(table)
            for column in filter(columns.__contains__, _INDEXED):
                self.run(f"create index {unique('recsql_index')} on {table} ({column})")
        self.analyze(table)

    def create_output(self, table: str, sql: str) -> None:
        super().create_output(table, sql)
        self.run(f"create index on {table} (user_id, rank)")

    def fold(self, column: str) -> str:
        return column.lower() if column.isidentifier() else column

    def discard(self, tables: Mapping[str, str]) -> None:
        self.close()

    def parameter(self, position: int, name: str) -> str:
        return f"${position}"

    def create_function(self, function: Function) -> None:
        """The body takes ids as text. Overloads let callers pass numbers and UUIDs too."""
        name, parameters = self.name([function.name]), function.parameters
        columns = ", ".join(f"{c} {POSTGRES.type(kind)}" for c, kind in function.columns.items())
        choices = [
            {"n": ["bigint default 10"], "message": ["text"]}.get(parameter)
            or ["text", "numeric", *(["uuid"] if parameter in function.takes_uuid else [])]
            for parameter in parameters
        ]
        as_text = {"numeric": "trim_scale({})::text", "uuid": "{}::text"}
        for number, kinds in enumerate(itertools.product(*choices)):
            passed = [as_text.get(kind, "{}").format(f"${i}") for i, kind in enumerate(kinds, 1)]
            body = f"select * from {name}({', '.join(passed)})" if number else function.body
            signature = ", ".join(f'"{p}" {k}' for p, k in zip(parameters, kinds, strict=True))
            self.run(
                f"create or replace function {name}({signature}) returns table ({columns}) "
                f"language sql stable {'' if number else 'set jit = off'} "
                f"as {POSTGRES.literal(body)}"
            )

    def drop(self, name: str, kind: str) -> None:
        if kind != "function":
            super().drop(name, kind)
            return
        overloads = self.run(
            "select pg_get_function_identity_arguments(p.oid) from pg_proc as p "
            "join pg_namespace as n on n.oid = p.pronamespace "
            f"where n.nspname = {self._literal_schema} and p.proname = {POSTGRES.literal(name)}"
        )
        for (arguments,) in overloads.rows:
            self.run(f"drop function {self.name([name])}({arguments})")

    def close(self) -> None:
        self._closed = True
        for child in list(self._children):
            child.close()
        if pinned := self._pinned:
            self._pinned = None
            pinned.invalidate()
        if self._owned:
            self._pool.dispose()
