"""DuckDB: a cursor per thread, and scratch tables in an attached in-memory database."""

import glob
import os
import shutil
import threading
import weakref
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import duckdb

from recsql.engines import duckdb_objects, forks
from recsql.engines.base import Engine, Function, Rows, Tracer, unique
from recsql.engines.duckdb_memory import size_in_bytes
from recsql.engines.duckdb_statements import only_reads, translated_errors
from recsql.engines.interrupts import interruptibly
from recsql.errors import DatabaseError, RecsqlError
from recsql.plans.dialects import DUCKDB

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

T = TypeVar("T")
# DuckDB aborts one of two conflicting writes, so connections to one database take turns.
_LOCKS: dict[tuple[str, str], threading.RLock] = defaultdict(threading.RLock)
_FINDS_NAMES = ("python_enable_replacements", "enable_external_access")
_ROW_GROUP = 122_880


class _Cursor:
    """Holds a thread's cursor, which closes when the thread ends."""

    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        self.connection = connection
        self.in_transaction = False


class DuckDB(Engine):
    dialect = DUCKDB
    steady_reads = True
    shares_memory = True
    scanned_rows = _ROW_GROUP
    functions_need_views = True
    retyping_cast = "try_cast"  # Deleted rows are converted too, and those need not fit.

    def __init__(
        self,
        connection: duckdb.DuckDBPyConnection,
        release: Callable[[], None],
        schema: str | None,
        read_only: bool,
        memory_limit: str | None,
        tracer: Tracer | None = None,
    ) -> None:
        self._connection, self._release, self.tracer = connection, release, tracer
        self._local = threading.local()
        self._cursors: weakref.WeakSet[_Cursor] = weakref.WeakSet()
        self._setup = threading.RLock()
        self._scratch: str | None = None
        self._old_limit: str | None = None
        self._closed, self._process = False, os.getpid()
        with translated_errors():
            self._catalog, self._home, path, locked = connection.execute(
                "select database_name, current_schema(), path, readonly from duckdb_databases() "
                "where database_name = current_database()"
            ).fetchall()[0]
        self._path: str = path or ""
        self.schema, self.named_schema = schema or self._home, bool(schema)
        self.read_only, self._locked = read_only or locked, locked
        if self._path and not locked:
            forks.keep_to_this_process(self, self._path)
        self._writing, self._exclusive = _LOCKS[self._path, "w"], _LOCKS[self._path, "x"]
        if memory_limit is not None:
            old = self._setting("memory_limit")
            self.run(f"set memory_limit = {DUCKDB.literal(str(memory_limit))}")
            self._old_limit = old

    def _cursor(self) -> _Cursor:
        if self._closed:
            raise RecsqlError("This database is closed.")
        if self._process != os.getpid():
            forks.refuse_inherited(self._path)
        cursor: _Cursor | None = getattr(self._local, "cursor", None)
        if cursor is None:
            with self._setup, translated_errors():
                cursor = self._local.cursor = _Cursor(self._connection.cursor())
                self._cursors.add(cursor)
            # One user's scores fit an array of this many bits, which beats a hash table.
            self.run("set enable_progress_bar = false; set perfect_ht_threshold = 15")
            self.enter_schema()
        return cursor

    def enter_schema(self) -> None:
        """Put our schema, once it exists, before the caller's on this thread's search path."""
        for schemas in ([self.schema, self._home], [self._home]):
            path = ",".join(DUCKDB.quote(self._catalog, schema) for schema in schemas)
            with suppress(DatabaseError):
                self.run(f"set search_path = {DUCKDB.literal(path)}")
                return

    def _ask(self, sql: str, work: Callable[[duckdb.DuckDBPyConnection], T]) -> T:
        """Do the `work` that runs `sql`, so that Ctrl-C can stop it."""
        connection = self._cursor().connection
        with self.traced(sql), translated_errors():
            return interruptibly(lambda: work(connection), connection.interrupt)

    def run(self, sql: str, params: Any = None) -> Rows:
        return self._ask(sql, lambda connection: _fetch(connection, sql, params))

    def run_brief(self, sql: str) -> Rows:
        """Handing the query to another thread would take about as long as running it."""
        connection = self._cursor().connection
        with self.traced(sql), translated_errors():
            return _fetch(connection, sql)

    def arrow(self, sql: str) -> "pa.Table":
        return self._ask(sql, lambda connection: connection.sql(sql).to_arrow_table())

    @contextmanager
    def batches(self, sql: str) -> Iterator[Iterable["pa.Table"]]:
        import pyarrow as pa

        def tables(reader: pa.RecordBatchReader) -> Iterator[pa.Table]:
            yield reader.schema.empty_table()
            for batch in reader:
                yield pa.Table.from_batches([batch])

        with self._ask(sql, lambda c: c.sql(sql).to_arrow_reader(_ROW_GROUP)) as reader:
            yield tables(reader)

    def run_user(self, sql: str, params: Any = None) -> Rows:
        with self._guarded(sql):
            return self.run(sql, params)

    def frame(self, sql: str, params: Any = None) -> "pd.DataFrame":
        with self._guarded(sql):
            return self._ask(sql, lambda connection: connection.execute(sql, params).df())

    @contextmanager
    def _guarded(self, sql: str) -> Iterator[None]:
        if self._locked or only_reads(sql):
            yield
        elif self.read_only:
            raise RecsqlError("This database is open read-only, and that statement writes.")
        else:
            with self._writer():
                yield

    def _writer(self) -> AbstractContextManager[Any]:
        if self._process != os.getpid():
            raise RecsqlError(forks.REFUSAL)
        return self._writing

    def columns(self, table: str) -> dict[str, str]:
        described = self.run_brief(f"describe select * from {table}").rows
        return {name: kind.lower() for name, kind, *_ in described}

    def _listed(self, kind: str, test: str = "true") -> str:
        return (
            f"select schema_name, {kind}_name as name from duckdb_{kind}s() "
            f"where database_name = {DUCKDB.literal(self._catalog)} and {test}"
        )

    def objects(self, *, functions: bool = True) -> set[str] | None:
        ours = f"lower(schema_name) = lower({DUCKDB.literal(self.schema)})"
        if not self.run(self._listed("schema", ours)).rows:
            return None
        kinds = ["table", "view", "sequence"]
        if functions:
            kinds.append("function")
        listed = self.run(" union all ".join(self._listed(kind, ours) for kind in kinds))
        return {name.lower() for _, name in listed.rows}

    def installations(self) -> list[str]:
        return [row[0] for row in self.run(self._listed("table", "name = 'recsql_catalog'")).rows]

    def is_ours(self, schemas: Sequence[str]) -> bool:
        return self.schema.lower() in map(str.lower, schemas)

    def create_schema(self) -> None:
        self.run(f"create schema {DUCKDB.quote(self._catalog, self.schema)}")

    def drop_schema(self) -> None:
        self.run(f"drop schema {DUCKDB.quote(self._catalog, self.schema)}")

    def locate(self, parts: Sequence[str]) -> list[str] | None:
        *place, name = parts
        homes = [[self._catalog, self._home], [self._catalog, self.schema]]
        places = {0: homes, 1: [[self._catalog, *place], [*place, "main"]]}.get(len(place), [place])
        known = self.run_brief(
            " union all ".join(
                f"select database_name, schema_name, {kind}_name from duckdb_{kind}s() "
                f"where not internal and lower({kind}_name) = lower({DUCKDB.literal(name)})"
                for kind in ("table", "view")
            )
        ).rows
        for wanted in places:
            for found in known:
                if [part.lower() for part in found[:2]] == [part.lower() for part in wanted]:
                    return list(found[1:] if found[0] == self._catalog else found)
        return None

    def name(self, parts: Sequence[str]) -> str:
        return DUCKDB.quote(*[self._catalog, self.schema][: 3 - len(parts)], *parts)

    def stored_name(self, parts: Sequence[str]) -> str:
        """Without the catalog, which changes with the file's name, unless that is ambiguous."""
        full = [self.schema, *parts] if len(parts) == 1 else parts
        return self.name(full) if full[0].lower() == self._catalog.lower() else DUCKDB.quote(*full)

    def name_in_view(self, parts: Sequence[str]) -> str:
        """A view, unlike a macro, looks in its own schema first."""
        ours = len(parts) == 1 or (len(parts) == 2 and self.is_ours(parts[:1]))
        return DUCKDB.quote(parts[-1]) if ours else self.stored_name(parts)

    def scratch_name(self) -> str:
        return f"{self._attached()}.{unique('t')}"

    def _attached(self) -> str:
        with self._setup:
            if self._scratch is None:
                name = unique("recsql_scratch")
                with translated_errors(), self._connection.cursor() as cursor:
                    cursor.execute(f"attach ':memory:' as {name} (read_write)")
                self._scratch = name
            return self._scratch

    def stage(self, rows: "pa.Table") -> str:
        with self.lent(rows) as view:
            return self.scratch(f"select * from {view}")

    @contextmanager
    def lent(self, rows: "pa.Table") -> Iterator[str]:
        connection, view = self._cursor().connection, unique("recsql_rows")
        # Each batch is one thread's task, and a checkpoint would rewrite any that spill over.
        rows = type(rows).from_batches(rows.to_batches(_ROW_GROUP), rows.schema)
        # A registered table stays in memory until the transaction ends. One that DuckDB finds by
        # its name in this module does not, unless the connection's owner has turned that off.
        globals()[view] = rows
        try:
            if not all(map(self._setting, _FINDS_NAMES)):
                connection.register(view, rows)
            yield view
        finally:
            del globals()[view]
            with suppress(duckdb.Error):
                connection.unregister(view)

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        self._attached()
        with self._begun():
            yield

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._writer(), self._begun():
            yield

    def fit_transaction(self) -> AbstractContextManager[None]:
        self._writer()
        return self._begun()

    @contextmanager
    def _begun(self) -> Iterator[None]:
        cursor = self._cursor()
        if cursor.in_transaction:
            yield
            return
        self.run("begin")
        try:
            cursor.in_transaction = True
            yield
            self.run("commit")
        except BaseException:
            with suppress(DatabaseError):
                self.run("rollback")
            raise
        finally:
            cursor.in_transaction = False

    def exclusive(self) -> AbstractContextManager[Any]:
        self._writer()
        return self._exclusive

    def _setting(self, name: str) -> Any:
        return self.run_brief(f"select current_setting('{name}')").rows[0][0]

    def memory(self) -> int:
        return size_in_bytes(self._setting("memory_limit"))

    def free_disk(self) -> int:
        spill = Path(self._setting("temp_directory") or ".").absolute()
        return shutil.disk_usage(next(p for p in (spill, *spill.parents) if p.exists())).free

    def workers(self) -> int:
        return int(self._setting("threads"))

    def publish(self, table: str, sql: str, *, exists: bool) -> None:
        self.run(f"create {'or replace ' if exists else ''}table {table} as {sql}")

    def retype(self, table: str, column: str, kind: str) -> None:
        if not duckdb_objects.retype_keyed(self, self._catalog, table, column, kind):
            super().retype(table, column, kind)

    def parameter(self, position: int, name: str) -> str:
        return f'"{name}"'

    def deferred(self, query: str) -> str:
        return f"select * from query({DUCKDB.literal(query)})"

    def create_function(self, function: Function) -> None:
        duckdb_objects.create_macro(self, function)

    def drop(self, name: str, kind: str) -> None:
        super().drop(name, "macro table" if kind == "function" else kind)

    def copy_guard(self, marker: str) -> str:
        """A macro finds its tables on the caller's search path, where a copy has the same ones."""
        return (
            "(select case when count(*) > 1 then error('Two copies of this recsql database are "
            "attached, and a function cannot tell them apart. Detach one.') else true end "
            f"from duckdb_sequences() where sequence_name = '{marker}')"
        )

    def write_parquet(self, sql: str, path: str) -> None:
        self.run(f"copy ({sql}) to {DUCKDB.literal(path)} (format parquet)")

    def parquet_table(self, path: str) -> str:
        file = glob.escape(str(Path(path).expanduser()))
        return f"read_parquet({DUCKDB.literal(file)}, hive_partitioning = false)"

    def close(self) -> None:
        if self._closed or self._process != os.getpid():
            return
        with suppress(RecsqlError):
            if self._old_limit:
                self.run("reset memory_limit")
                if self._setting("memory_limit") != self._old_limit:
                    self.run(f"set memory_limit = '{self._old_limit}'")
            if self._scratch:
                self.run(f"detach {self._scratch}")
        self._closed = True
        with suppress(duckdb.Error):
            for cursor in list(self._cursors):
                cursor.connection.close()
        self._release()
        forks.release(self)


def _fetch(connection: duckdb.DuckDBPyConnection, sql: str, params: Any = None) -> Rows:
    result = connection.execute(sql, params)
    if result is None or result.description is None:
        return Rows([], [])
    return Rows([column[0] for column in result.description], result.fetchall())
