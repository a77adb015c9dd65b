"""The PostgreSQL engine, and its schemas and tables. It needs no superuser and no extension."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

import sqlalchemy

from recsql.engines.base import Engine, unique
from recsql.engines.options import Options
from recsql.engines.postgres_roles import PostgresRoles
from recsql.plans.dialects import POSTGRES

if TYPE_CHECKING:
    import pyarrow as pa

# The indexes by which functions look up the rows of a fitted table. A table with all the columns
# of a key here gets those indexes. Any other gets one on each of its columns in _LOOKED_UP.
_INDEXES = {
    ("item_id", "signal_id"): ["item_id, signal_id"],
    ("purpose", "place", "item_id"): ["purpose, place", "item_id"],
    ("user_id", "rank"): ["user_id"],
}
_LOOKED_UP = (
    *("id", "other_id", "item_id", "user_id", "other_item_id", "other_user_id"),
    *("place", "term", "word"),
)


class Postgres(PostgresRoles, Engine):
    def __init__(self, pool: sqlalchemy.Engine, owned: bool, how: Options) -> None:
        super().__init__(pool, owned, how)
        self.named_schema = bool(how.schema)

    def local(self, *, always: bool = False) -> Engine | None:
        from recsql.engines.embedded import open_embedded

        if always or self._how.compute == "local":
            return open_embedded(self._memory, self.tracer)
        return None

    def objects(self, *, functions: bool = True) -> set[str] | None:
        schema = POSTGRES.literal(self.schema)
        space = self.value(f"select oid from pg_namespace where nspname = {schema}")
        if space is None:
            return None
        listed = self.run(
            f"select relname from pg_class where relnamespace = {space} "
            f"union select proname from pg_proc where pronamespace = {space}"
        )
        return {name for (name,) in listed.rows}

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

    def drop(self, name: str, kind: str) -> None:
        if kind == "function":
            self._drop_function(name)
        elif kind == "view":
            self._drop_view(name)
        else:
            super().drop(name, kind)

    def missing_indexes(self, table: Sequence[str], columns: Iterable[str]) -> list[str]:
        """An index serves if it covers all rows and starts with the column. A view can have none,
        and a partitioned table cannot be indexed `concurrently`."""
        wanted = ", ".join(map(POSTGRES.literal, columns))
        missing = self.run(
            "select format('create index %son %s.%I (%I);', "
            "case when relkind <> 'p' then 'concurrently ' end, "
            "relnamespace::regnamespace, relname, attname) "
            f"from {self._relations([table])} join pg_attribute on attrelid = found.oid "
            f"where relkind in ('r', 'p', 'm') and attname in ({wanted}) and not exists ("
            "select from pg_index where indrelid = found.oid and indkey[0] = attnum "
            "and indisvalid and indpred is null) order by attnum"
        )
        return [statement for (statement,) in missing.rows]

    def scratch_name(self) -> str:
        return f"pg_temp.{unique('recsql')}"

    def _create_scratch(self, columns: str, rest: str = "") -> str:
        """It lasts as long as the `session` or other transaction that it is made in."""
        name = self.scratch_name()
        with self._begun():
            self._run_without_effect(
                f"create temporary table {name} {columns} on commit drop {rest}"
            )
            self._held.scratch_tables.add(name)
        return name

    def scratch(self, sql: str) -> str:
        name = self._create_scratch("", f"as {sql}")
        self.analyze(name)
        return name

    def stage(self, rows: "pa.Table") -> str:
        with self._begun():
            name = self._create_scratch(_declared(rows, {}))
            self._copy_in(name, rows)
            self.analyze(name)
        return name

    def drop_scratch(self, name: str) -> None:
        """A dropped table keeps its disk space until the commit, unless it was emptied first."""
        with self._begun():
            if name in self._held.scratch_tables:
                self._run_without_effect(f"truncate {name}; drop table {name}")
                self._held.scratch_tables.remove(name)

    def analyze(self, table: str) -> None:
        self._run_without_effect(f"set local default_statistics_target = 25; analyze {table}")

    def publish(self, table: str, sql: str, *, exists: bool) -> None:
        """Rows are replaced, not the table: a reader's snapshot would find a new table empty."""
        if exists:
            self.run(f"delete from {table}; insert into {table} {sql}")
        else:
            self.create_table(table, sql)
            self._create_indexes(table)
        self.analyze(table)

    def publish_batches(
        self, table: str, batches: Iterable["pa.Table"], types: Mapping[str, str], *, exists: bool
    ) -> None:
        if exists:
            self.run(f"delete from {table}")
        for number, rows in enumerate(batches):
            if number == 0 and not exists:
                self.run(f"create table {table} {_declared(rows, types)}")
            self._copy_in(table, rows)
        if not exists:
            self._create_indexes(table)
        self.analyze(table)

    def _create_indexes(self, table: str) -> None:
        columns = self.columns(table)
        special = [indexes for key, indexes in _INDEXES.items() if columns.keys() >= set(key)]
        for index in special[0] if special else [c for c in _LOOKED_UP if c in columns]:
            self.run(f"create index {unique('recsql_index')} on {table} ({index})")

    def create_output(self, table: str, sql: str, key: str) -> None:
        super().create_output(table, sql, key)
        self.run(f"create index on {table} ({key}, rank)")

    def fold(self, column: str) -> str:
        return column.lower() if column.isidentifier() else column

    def allow_deletes(self, tables: Iterable[Sequence[str]]) -> None:
        """A published table without a key refuses deletes until its replica identity is set."""
        keyless = self.run(
            f"select oid::regclass::text from {self._relations(tables)} "
            "where relkind = 'r' and relreplident = 'd' and pg_has_role(relowner, 'usage') "
            "and not exists (select from pg_index where indrelid = found.oid and indisprimary)"
        )
        for (table,) in keyless.rows:
            self.run(f"alter table {table} replica identity full")


def _declared(rows: "pa.Table", types: Mapping[str, str]) -> str:
    """The columns of a table for these rows, as `create table` takes them."""
    from recsql.engines.postgres_copy import column_type

    kinds = {field.name: types.get(field.name) or column_type(field.type) for field in rows.schema}
    return f"({', '.join(f'{POSTGRES.quote(name)} {kind}' for name, kind in kinds.items())})"
