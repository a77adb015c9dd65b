"""Spark SQL. Scratch tables are checkpointed DataFrames, which stay on the executors."""

import json
import re
import threading
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import TYPE_CHECKING, Any

from pyspark.errors import PySparkException

from recsql.engines.base import Engine, Rows, Tracer, reported, unique
from recsql.errors import DatabaseError, RecsqlError
from recsql.plans.dialects import SPARK, split_name

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

TEMPORARY = ""
"""The schema of a temporary view, in a full name."""
_FEW_ROWS, _ROWS_PER_PART = 20_000, 200_000
_URL = re.compile(r"[a-z][a-z\d]+:/")
_ERRORS: tuple[type[Exception], ...] = (PySparkException,)
with suppress(ImportError):  # A Spark Connect client has no Java gateway.
    from py4j.protocol import Py4JJavaError  # type: ignore[import-untyped]

    _ERRORS += (Py4JJavaError,)


class Spark(Engine):
    """`schema` may be `catalog.schema`. In a table's full name it is one part all the same."""

    dialect = SPARK
    transactional = edits_rows = stores_ratings = stores_functions = False
    works_in_blocks = False
    shares_steps = False

    def __init__(
        self, spark: Any, schema: str | None, read_only: bool, tracer: Tracer | None
    ) -> None:
        self._spark, self.read_only, self.tracer = spark, read_only, tracer
        self.schema = (schema or spark.catalog.currentDatabase()).lower()
        self.named_schema = bool(schema)
        self._home = SPARK.quote(*split_name(self.schema))
        self._lock = threading.RLock()

    def run(self, sql: str, params: Any = None) -> Rows:
        with self.traced(sql), reported(*_ERRORS):
            result = self._spark.sql(sql, params)
            return Rows(result.columns, [tuple(row) for row in result.collect()])

    def arrow(self, sql: str) -> "pa.Table":
        with self.traced(sql), reported(*_ERRORS):
            return self._spark.sql(sql).toArrow()

    def frame(self, sql: str, params: Any = None) -> "pd.DataFrame":
        with self._lock, reported(*_ERRORS):
            current = self._spark.catalog.currentCatalog(), self._spark.catalog.currentDatabase()
            self.run(f"use {self._home}")
            try:
                with self.traced(sql):
                    frame: pd.DataFrame = self._spark.sql(sql, params).toArrow().to_pandas()
            finally:
                self.run(f"use {SPARK.quote(*current)}")
        return frame

    def columns(self, table: str) -> dict[str, str]:
        with reported(*_ERRORS):
            return dict(self._spark.sql(f"select * from {table} as t").dtypes)

    def objects(self, *, functions: bool = True) -> set[str] | None:
        if not self._spark.catalog.databaseExists(self._home):
            return None
        listed = self.run(f"show tables in {self._home}").rows
        return {name for _, name, temporary in listed if not temporary}

    def installations(self) -> list[str]:
        return [self.schema] if "recsql_catalog" in (self.objects() or ()) else []

    def locate(self, parts: Sequence[str]) -> list[str] | None:
        for spelled in (SPARK.quote(*parts), self.name(parts))[len(parts) > 1 :]:
            with reported(*_ERRORS):
                if self._spark.catalog.tableExists(spelled):
                    table = self._spark.catalog.getTable(spelled)
                    if table.isTemporary:
                        return [*(table.namespace or [TEMPORARY]), table.name]
                    schema = [table.catalog, *table.namespace]
                    if [part.lower() for part in schema] == split_name(self.schema):
                        return [self.schema, table.name]
                    current = table.catalog == self._spark.catalog.currentCatalog()
                    return [*schema[current:], table.name]
        return None

    def name(self, parts: Sequence[str]) -> str:
        if list(parts[:-1]) in ([], [self.schema]):
            return f"{self._home}.{SPARK.quote(parts[-1])}"
        return SPARK.quote(*parts[parts[0] == TEMPORARY :])

    def create_schema(self) -> None:
        self.run(f"create schema {self._home}")

    def drop_schema(self) -> None:
        self.run(f"drop schema {self._home}")

    def can_store_view_of(self, table: Sequence[str]) -> bool:
        return table[0] not in (TEMPORARY, "global_temp")

    def scratch_name(self) -> str:
        return unique("recsql_scratch")

    def _keep(self, frame: Any, name: str) -> str:
        """A checkpoint that keeps the optimizer's constraints can crash a later union. Rows
        that come out of a generator have none.

        Spark does not measure a checkpoint, so it would shuffle a large table to join it with
        a single row. A limit that drops nothing tells it how small a table is. Any other table
        is read in few parts, however many tasks it took to make."""
        with reported(*_ERRORS):
            kept = frame.selectExpr("inline(array(struct(*)))").localCheckpoint(eager=False)
            if (n_rows := kept.count()) <= _FEW_ROWS:
                kept = kept.coalesce(1).limit(n_rows)
            else:
                kept = kept.coalesce(n_rows // _ROWS_PER_PART + 2)
            kept.createOrReplaceTempView(name)
        return name

    def scratch(self, sql: str) -> str:
        with self.traced(sql), reported(*_ERRORS):
            return self._keep(self._spark.sql(sql), self.scratch_name())

    def drop_scratch(self, name: str) -> None:
        self._spark.catalog.dropTempView(name)

    def stage(self, rows: "pa.Table") -> str:
        return self._keep(self._spark.createDataFrame(rows), self.scratch_name())

    @contextmanager
    def transaction(self) -> Iterator[None]:
        yield

    def exclusive(self) -> AbstractContextManager[Any]:
        return self._lock

    def create_table(self, table: str, sql: str) -> None:
        create = f"create table {table} as {sql}"
        try:
            self.run(create)
        except DatabaseError as error:
            if "LOCATION_ALREADY_EXISTS" not in str(error):
                raise
            self._clear_leftover(table, sql)
            self.run(create)

    def _clear_leftover(self, table: str, sql: str) -> None:
        """Spark's in-memory catalog forgets tables when it stops, and then refuses their folders.
        One with the columns that we are about to write is an earlier run's."""
        *schema, name = split_name(table)
        home = dict(self.run(f"describe schema {SPARK.quote(*schema)}").rows)["Location"]
        names = [name.lower()]
        files = "parquet." + SPARK.quote(f"{home}/{names[0]}")
        try:
            ours = self.columns(files).keys() == self.columns(f"({sql})").keys()
        except DatabaseError:
            ours = False
        if not ours:
            raise RecsqlError(
                f"{home}/{names[0]} holds files that recsql did not write, so it was left as it "
                "is. Choose another name, or remove that folder."
            )
        if name == "recsql_catalog":
            fits = json.loads(self.value(f"select state from {files}"))["fits"]
            names += [fitted for fit in fits.values() for fitted in fit["tables"].values()]
        # Dropping a managed table is SQL's only way to delete a folder. The stand-in's goes last.
        stand_in = unique("recsql_leftover")
        table = SPARK.quote(*schema, stand_in)
        for leftover in (*names, stand_in):
            self.run(f"create table {table} (id int)")
            self.run(f"alter table {table} set location {SPARK.literal(f'{home}/{leftover}')}")
            self.run(f"drop table {table}")

    def publish(self, table: str, sql: str, *, exists: bool) -> None:
        if table.startswith("recsql_scratch"):
            with self.traced(sql):
                self._keep(self._spark.sql(sql), table)
        else:
            self.create_table(table, sql)

    def replace_rows(self, table: str, columns: str, sql: str) -> None:
        self.run(f"insert overwrite table {table} ({columns}) {sql}")

    def retype(self, table: str, column: str, kind: str) -> None:
        raise RecsqlError(f"Spark cannot change the type of {column} in {table}. Drop that table.")

    def parquet_table(self, path: str) -> str:
        return f"parquet.{SPARK.quote(path)}" if _URL.match(path) else super().parquet_table(path)

    def parquet_columns(self, path: str) -> list[str] | None:
        if not _URL.match(path):
            return super().parquet_columns(path)
        try:
            with reported(*_ERRORS):
                return list(self._spark.read.parquet(path).columns)
        except DatabaseError as error:
            if "PATH_NOT_FOUND" in str(error):
                return None
            if re.search("UNABLE_TO_INFER_SCHEMA|CANNOT_READ_FILE_FOOTER", str(error.__cause__)):
                return []
            raise

    def replace_parquet(self, sql: str, path: str) -> None:
        """An object store cannot rename, so the rows are all computed before the old ones go."""
        if not _URL.match(path):
            super().replace_parquet(sql, path)
            return
        with self.traced(sql), reported(*_ERRORS):
            self._spark.sql(sql).localCheckpoint().write.mode("overwrite").parquet(path)

    def write_parquet(self, sql: str, path: str) -> None:
        with self.traced(sql), reported(*_ERRORS):
            self._spark.sql(sql).write.parquet(path)

    def close(self) -> None:
        """The session is the caller's."""
