"""Spark SQL. Ratings stay on the executors: scratch tables are checkpointed DataFrames."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING, Any

from py4j.protocol import Py4JJavaError  # type: ignore[import-untyped]
from pyspark.errors import PySparkException

from recsql.engines.base import Engine, Rows, reported, unique
from recsql.errors import DatabaseError, RecsqlError
from recsql.plans.dialects import SPARK, split_name
from recsql.state.catalog import Catalog

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

TEMPORARY = ""
"""The schema of a temporary view, in a full name."""
_ERRORS = (PySparkException, Py4JJavaError)
_CONSTRAINTS = "spark.sql.constraintPropagation.enabled"
_CHECKPOINTING = threading.Lock()


class Spark(Engine):
    dialect = SPARK
    transactional = False
    works_in_blocks = False
    shares_steps = False

    def __init__(self, spark: Any, schema: str | None, read_only: bool) -> None:
        self._spark, self.read_only = spark, read_only
        self.schema = (schema or spark.catalog.currentDatabase()).lower()
        self.named_schema = bool(schema)
        self._lock = threading.RLock()

    def run(self, sql: str, params: Any = None) -> Rows:
        with reported(*_ERRORS):
            result = self._spark.sql(sql, params)
            return Rows(result.columns, [tuple(row) for row in result.collect()])

    def arrow(self, sql: str) -> "pa.Table":
        with reported(*_ERRORS):
            return self._spark.sql(sql).toArrow()

    def frame(self, sql: str, params: Any = None) -> "pd.DataFrame":
        with self._lock, reported(*_ERRORS):
            current = self._spark.catalog.currentDatabase()
            self.run(f"use {SPARK.quote(self.schema)}")
            try:
                frame: pd.DataFrame = self._spark.sql(sql, params).toArrow().to_pandas()
            finally:
                self.run(f"use {SPARK.quote(current)}")
        return frame

    def columns(self, table: str) -> dict[str, str]:
        with reported(*_ERRORS):
            return dict(self._spark.sql(f"select * from {table} as t").dtypes)

    def objects(self) -> set[str] | None:
        if not self._spark.catalog.databaseExists(SPARK.quote(self.schema)):
            return None
        listed = self.run(f"show tables in {SPARK.quote(self.schema)}").rows
        return {name for _, name, temporary in listed if not temporary}

    def installations(self) -> list[str]:
        return [self.schema] if "recsql_catalog" in (self.objects() or ()) else []

    def locate(self, parts: Sequence[str]) -> list[str] | None:
        for spelled in (SPARK.quote(*parts), self.name(parts)):
            with reported(*_ERRORS):
                if self._spark.catalog.tableExists(spelled):
                    table = self._spark.catalog.getTable(spelled)
                    if table.isTemporary:
                        return [*(table.namespace or [TEMPORARY]), table.name]
                    ours = table.catalog == self._spark.catalog.currentCatalog()
                    return [*([] if ours else [table.catalog]), *table.namespace, table.name]
        return None

    def name(self, parts: Sequence[str]) -> str:
        return SPARK.quote(parts[1]) if parts[0] == TEMPORARY else super().name(parts)

    def can_store_view_of(self, table: Sequence[str]) -> bool:
        return table[0] not in (TEMPORARY, "global_temp")

    def scratch_name(self) -> str:
        return unique("recsql_scratch")

    def _keep(self, frame: Any, name: str) -> str:
        """A checkpoint that keeps the optimizer's constraints can crash a later union."""
        with _CHECKPOINTING, reported(*_ERRORS):
            before = self._spark.conf.get(_CONSTRAINTS)
            self._spark.conf.set(_CONSTRAINTS, "false")
            try:
                frame.localCheckpoint().createOrReplaceTempView(name)
            finally:
                self._spark.conf.set(_CONSTRAINTS, before)
        return name

    def scratch(self, sql: str) -> str:
        with reported(*_ERRORS):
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
        create = f"create table {table} using parquet as {sql}"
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
            fits = Catalog.loads(self.value(f"select state from {files}")).fits
            names += [fitted for fit in fits.values() for fitted in fit.tables.values()]
        # Dropping a managed table is SQL's only way to delete a folder. The stand-in's goes last.
        stand_in = unique("recsql_leftover")
        table = SPARK.quote(*schema, stand_in)
        for leftover in (*names, stand_in):
            self.run(f"create table {table} (id int) using parquet")
            self.run(f"alter table {table} set location {SPARK.literal(f'{home}/{leftover}')}")
            self.run(f"drop table {table}")

    def publish(self, table: str, sql: str, *, exists: bool) -> None:
        if table.startswith("recsql_scratch"):
            self._keep(self._spark.sql(sql), table)
        else:
            self.create_table(table, sql)

    def replace_rows(self, table: str, columns: str, sql: str) -> None:
        self.run(f"insert overwrite table {table} ({columns}) {sql}")

    def retype(self, table: str, column: str, kind: str) -> None:
        raise RecsqlError(f"Spark cannot change the type of {column} in {table}. Drop that table.")

    def write_parquet(self, sql: str, path: str) -> None:
        with reported(*_ERRORS):
            self._spark.sql(sql).write.parquet(path)

    def close(self) -> None:
        """The session is the caller's."""
