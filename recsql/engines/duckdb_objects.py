"""Macros and tables on DuckDB that take more than the plain statement to make or alter."""

import re
from collections.abc import Sequence

from recsql.engines.base import Engine, Function, Parameter, unique
from recsql.plans.dialects import DUCKDB


def retype_keyed(engine: Engine, catalog: str, table: str, column: str, kind: str) -> bool:
    """A key column cannot change type in place, so the table is made again. Returns
    whether this was such a column."""
    name = table.rsplit('"."', 1)[-1].rstrip('"')
    where = (
        f"where database_name = {DUCKDB.literal(catalog)} and table_name = "
        f"{DUCKDB.literal(name)} and lower(schema_name) = lower({DUCKDB.literal(engine.schema)})"
    )
    create = engine.value(f"select sql from duckdb_tables() {where} and has_primary_key")
    if create is None or column not in ("user_id", "item_id"):
        return False
    indexes = [sql for (sql,) in engine.run(f"select sql from duckdb_indexes() {where}").rows]
    definition = re.sub(rf"\b{column} \w+", f"{column} {kind}", create, count=1)
    kept, value = unique("recsql_rows"), f"cast(cast({column} as varchar) as {kind})"
    for statement in (
        f"create temp table {kept} as select * replace ({value} as {column}) from {table}",
        f"drop table {table}",
        f"create table {table} {definition[definition.index(f'{name}(') + len(name) :]}",
        f"insert into {table} select * from {kept}",
        f"drop table {kept}",
        *indexes,
    ):
        engine.run(statement)
    return True


def create_macro(engine: Engine, function: Function) -> None:
    """A shortcut becomes an overload without the parameters that it ignores. Its first parameter
    has a type, which makes DuckDB prefer it where both would fit."""
    overloads = [_overload(function, function.parameters, function.body, "")]
    first = function.parameters[0]
    for absent, body in function.shortcuts:
        parameters = [each for each in function.parameters if each.name not in absent]
        overloads.append(_overload(function, parameters, body, first.usual_type or first.type))
    name = engine.name([function.name])
    engine.run_brief(f"create or replace macro {name}{', '.join(overloads)}")


def _overload(
    function: Function, parameters: Sequence[Parameter], body: str, first_type: str
) -> str:
    """`export database` writes macros before the views that they read. A new macro is checked
    only as far as the first parameter without a type, so an empty branch that names one comes
    first."""
    declared = [f'"{p.name}"' + (f" := {p.default}" if p.default else "") for p in parameters]
    declared[0] += f" {first_type}"
    nulls = ", ".join(f"null as {column}" for column in function.columns)
    unchecked = f'select {nulls} where typeof("{parameters[-1].name}") is null'
    return f"({', '.join(declared)}) as table ({unchecked} union all ({body}))"
