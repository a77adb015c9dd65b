"""Making and filling tables: scratch tables for the length of a job, and stored ones."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

from recsql.engines.interface.queries import Queries
from recsql.plans.dialects import Raw

if TYPE_CHECKING:
    import pyarrow as pa


class ScratchTables(Queries):
    #: The engine runs in this process, so Arrow tables pass to and from it cheaply.
    shares_memory = False

    @abstractmethod
    def scratch_name(self) -> str:
        """A new name for a table that is never stored."""

    def scratch(self, sql: str) -> str:
        """Compute a query into a scratch table, and give its name."""
        name = self.scratch_name()
        self.run(f"create table {name} as {sql}")
        return name

    @abstractmethod
    def stage(self, rows: "pa.Table") -> str:
        """Bring rows into a scratch table by the engine's fastest path, and give its name."""

    def lent(self, rows: "pa.Table") -> AbstractContextManager[str]:
        """A name under which queries read the rows without a copy. This needs `shares_memory`."""
        raise NotImplementedError

    def typed(self, table: str, types: Mapping[str, str]) -> str:
        """A query for a staged table, with the named columns cast: Arrow holds a UUID as text."""
        cells = []
        for column in self.columns(table):
            name = self.dialect.quote(column)
            value = self.dialect.cast(Raw(name), types[column]) if column in types else name
            cells.append(f"{value} as {name}")
        return f"select {', '.join(cells)} from {table} as t"

    def drop_scratch(self, name: str) -> None:
        self.run_brief(f"drop table if exists {name}")

    def discard(self, tables: Mapping[str, str]) -> None:
        """Drop the scratch tables of a private fit."""
        for table in tables.values():
            self.drop_scratch(table)


class StoredTables(ScratchTables):
    #: Single rows can be deleted and updated. Otherwise a table is only replaced whole.
    edits_rows = True
    #: recsql keeps tables of ratings, events and items. Otherwise it can only `use` some.
    stores_ratings = True
    #: A lookup reads all of a table with up to this many rows, so sorting one gains nothing.
    scanned_rows = 0
    #: The kind of cast with which `retype` converts values.
    retyping_cast = "cast"

    def create_table(self, table: str, sql: str) -> None:
        self.run(f"create table {table} as {sql}")

    def create_output(self, table: str, sql: str, key: str) -> None:
        """Create a table of lists, to be looked up by `key`."""
        self.create_table(table, f"select * from ({sql}) as t order by {key}, rank")

    def replace_rows(self, table: str, columns: str, sql: str) -> None:
        self.run(f"delete from {table}")
        self.run(f"insert into {table} ({columns}) {sql}")

    @abstractmethod
    def publish(self, table: str, sql: str, *, exists: bool) -> None:
        """Make a fitted table hold the query's rows. Readers see all old rows or all new ones."""

    def publish_batches(
        self, table: str, batches: Iterable["pa.Table"], types: Mapping[str, str], *, exists: bool
    ) -> None:
        """`publish` another engine's `batches`. `types` is as for `typed`."""
        import pyarrow as pa

        self.publish(table, self.typed(self.stage(pa.concat_tables(batches)), types), exists=exists)

    def analyze(self, table: str) -> None:
        """Tell the planner what a table now holds."""

    def fold(self, column: str) -> str:
        """The name to store a column under, so that it can be written without quotes."""
        return column

    def retype(self, table: str, column: str, kind: str) -> None:
        """Change a column's type, keeping the table's rows and constraints."""
        quoted, kind = self.dialect.quote(column), self.dialect.type(kind)
        value = f"{self.retyping_cast}(cast({quoted} as {self.dialect.type('varchar')}) as {kind})"
        self.run(f"alter table {table} alter column {quoted} type {kind} using {value}")

    def allow_deletes(self, tables: Iterable[Sequence[str]]) -> None:
        """Prepare tables of ours so that rows can be deleted while the database is replicated."""
