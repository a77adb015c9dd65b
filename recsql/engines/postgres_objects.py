"""Functions and views on PostgreSQL that do not get in the way of the owner's tables.

PostgreSQL records no dependency for a function whose body is a string. So the owner can alter,
swap and drop a table that only such functions name, and each call reads what has the name then.
"""

import itertools
import time
from collections.abc import Iterable

import psycopg

from recsql.engines.base import Engine, Function, Parameter
from recsql.engines.postgres_rights import GATE, GUARD
from recsql.errors import DatabaseError
from recsql.plans.dialects import POSTGRES

_AS_OWNER = "security definer set search_path = pg_catalog, pg_temp set jit = off"
_OVERLOADS = {"id": ["text", "numeric"], "uuid_id": ["text", "numeric", "uuid"]}
_AS_TEXT = {"numeric": "pg_catalog.trim_scale({})::text", "uuid": "{}::text"}
_WIDER = {"int2": "int8", "int4": "int8", "varchar": "text", "bpchar": "text"}
_IN_USE = psycopg.errors.DependentObjectsStillExist


def _guarded(engine: Engine, relation: str, select: str) -> str:
    """A body that runs with its owner's rights, for callers who may read `relation`."""
    return f"select {engine.name([GUARD])}({POSTGRES.literal(engine.name([relation]))}); {select}"


def _attempt(engine: Engine, statement: str, *refusals: type[psycopg.Error]) -> bool:
    """False if it is refused in one of these ways. The transaction goes on."""
    try:
        engine.run(f"savepoint recsql_attempt; {statement}; release recsql_attempt")
    except DatabaseError as error:
        if not isinstance(error.__cause__, refusals):
            raise
        engine.run("rollback to recsql_attempt; release recsql_attempt")
        return False
    return True


def lock(engine: Engine, tables: str) -> None:
    """Readers take their locks in any order. So let go of all whenever one is slow to come, well
    before the second after which PostgreSQL would end a reader or us as a deadlock."""
    before = POSTGRES.literal(engine.value("show lock_timeout"))
    statement = f"set local lock_timeout = 200; lock {tables}; set local lock_timeout = {before}"
    while not _attempt(engine, statement, psycopg.errors.LockNotAvailable):
        time.sleep(0.02)


def _declared(parameter: Parameter, kind: str) -> str:
    element, brackets, _ = kind.partition("[]")
    default = f" default {parameter.default}" if parameter.default else ""
    return f'"{parameter.name}" {POSTGRES.type(element)}{brackets}{default}'


def _returned(function: Function, body: str) -> str:
    """`return query` converts nothing, so each column is cast to its declared type."""
    casts = ", ".join(f"cast({c} as {POSTGRES.type(kind)})" for c, kind in function.columns.items())
    return f"return query select {casts} from ({body}\n) as answer ({', '.join(function.columns)});"


def _program(engine: Engine, function: Function) -> str:
    """The function's text in PL/pgSQL, which plans each query once per session. It plans again
    when a table that the query reads has been altered or replaced."""
    required = engine.name(["ratings" if function.shows_ratings else GATE])
    lines = [f"perform {engine.name([GUARD])}({POSTGRES.literal(required)});"]
    positions = {parameter.name: i for i, parameter in enumerate(function.parameters, 1)}
    for absent, body in function.shortcuts:
        applies = " and ".join(f"${positions[name]} is null" for name in absent) or "true"
        lines += [f"if {applies} then", _returned(function, body), "return;", "end if;"]
    lines.append(_returned(function, function.body))
    return "\n".join(["#variable_conflict use_column", "begin", *lines, "end"])


def create_function(engine: Engine, function: Function) -> None:
    """The body takes ids as text. Overloads let callers pass numbers and UUIDs too. They are
    plain SQL, which the planner replaces with the call that they make."""
    name, parameters = engine.name([function.name]), function.parameters
    columns = ", ".join(f"{c} {POSTGRES.type(kind)}" for c, kind in function.columns.items())
    statements: list[str] = []
    choices = (_OVERLOADS.get(parameter.type, [parameter.type]) for parameter in parameters)
    for kinds in itertools.product(*choices):
        if statements:
            passed = [
                (_AS_TEXT.get(kind, "{}") if parameter.type in _OVERLOADS else "{}").format(f"${i}")
                for i, (parameter, kind) in enumerate(zip(parameters, kinds, strict=True), 1)
            ]
            options, text = "language sql", f"select * from {name}({', '.join(passed)})"
        else:
            options = f"language plpgsql {_AS_OWNER} set plan_cache_mode = force_generic_plan"
            if function.indexed:
                options += " set enable_seqscan = off"
            text = _program(engine, function)
        statements.append(
            f"create or replace function {name}({', '.join(map(_declared, parameters, kinds))}) "
            f"returns table ({columns}) stable {options} as {POSTGRES.literal(text)}"
        )
    _retire(engine, function)
    if not _attempt(engine, "; ".join(statements), psycopg.errors.InvalidFunctionDefinition):
        drop_function(engine, function.name)  # Its columns have changed.
        engine.run("; ".join(statements))


def _overloads(engine: Engine, name: str, test: str = "true") -> list[tuple[str, int, str]]:
    """Each one's arguments, their number, and its result."""
    return engine.run(
        "select pg_get_function_identity_arguments(p.oid), p.pronargs, "
        "pg_get_function_result(p.oid) from pg_proc as p "
        "join pg_namespace as n on n.oid = p.pronamespace "
        f"where n.nspname = {POSTGRES.literal(engine.schema)} "
        f"and p.proname = {POSTGRES.literal(name)} and {test}"
    ).rows


def _retire(engine: Engine, function: Function) -> None:
    """Remove overloads from before the function gained parameters. One that a view of the
    owner's calls is renamed instead, and passes its calls on."""
    name = engine.name([function.name])
    outdated = _overloads(engine, function.name, f"p.pronargs <> {len(function.parameters)}")
    for arguments, count, result in outdated:
        if not _attempt(engine, f"drop function {name}({arguments})", _IN_USE):
            former = f"recsql_former_{function.name}"
            passed = ", ".join(f"${i + 1}" for i in range(count))
            engine.run(f"alter function {name}({arguments}) rename to {POSTGRES.quote(former)}")
            declared = engine.value(
                "select pg_get_function_arguments(oid) from pg_proc "
                f"where proname = {POSTGRES.literal(former)} "
                f"and pg_get_function_identity_arguments(oid) = {POSTGRES.literal(arguments)}"
            )
            engine.run(
                f"create or replace function {engine.name([former])}({declared}) returns {result} "
                f"language sql stable as {POSTGRES.literal(f'select * from {name}({passed})')}"
            )


def drop_function(engine: Engine, name: str) -> None:
    for arguments, _, _ in _overloads(engine, name):
        engine.run(f"drop function {engine.name([name])}({arguments})")


def _rows_function(engine: Engine, view: str) -> str:
    return engine.name([f"recsql_{view}_rows"])


def _lasting_type(shown: str) -> str:
    """A type that still holds a column's values after the owner has widened it."""
    element, brackets = shown.split("(")[0].removesuffix("[]"), "[]" * shown.endswith("[]")
    return "text" if element.isdigit() else _WIDER.get(element, element) + brackets


def create_view(engine: Engine, name: str, select: str, *, shared: bool) -> None:
    """A view over a function. The planner inlines that, unless the view is `shared`: then it runs
    with its owner's rights, so that its readers need none on the tables under it."""
    view, function = engine.name([name]), _rows_function(engine, name)
    has = engine.columns(f"({select})")
    types = {column: _lasting_type(shown) for column, shown in has.items()}
    if shared:
        types |= {c: "numeric" for c, kind in types.items() if kind == "int8" and c != "item_id"}

    def statements(types: dict[str, str]) -> str:
        cells = {c: POSTGRES.quote(c) if c in has else "null" for c in types}
        if shared:  # Any type converts through text, that of a dropped column too.
            cells = {c: f"cast({cell} as text)" for c, cell in cells.items()}
        casts = ", ".join(f"cast({cells[c]} as {kind})" for c, kind in types.items())
        body = f"select {casts} from ({select}) as t"
        body = _guarded(engine, name, body) if shared else body
        columns = ", ".join(f"{POSTGRES.quote(c)} {kind}" for c, kind in types.items())
        return (
            f"create or replace function {function}() returns setof record language sql stable "
            f"{_AS_OWNER if shared else ''} as {POSTGRES.literal(body)}; "
            f"create or replace view {view} as select * from {function}() as t ({columns})"
        )

    if _attempt(engine, statements(types), psycopg.errors.InvalidTableDefinition):
        return
    if not _attempt(engine, f"drop view {view}; {statements(types)}", _IN_USE):
        # A view of the owner's reads this one, so its columns must stay as they are.
        kept = engine.run(
            "select attname, format_type(atttypid, atttypmod) from pg_attribute "
            f"where attrelid = {POSTGRES.literal(view)}::regclass and attnum > 0 order by attnum"
        ).rows
        engine.run(statements(dict(kept) | {c: t for c, t in types.items() if c not in dict(kept)}))


def drop_view(engine: Engine, name: str) -> None:
    function = _rows_function(engine, name)
    engine.run(f"drop view if exists {engine.name([name])}; drop function if exists {function}()")


def tolerant(table: str, needed: Iterable[str], optional: Iterable[str]) -> str:
    """A name that the table no longer has is found in the outer query. It is a null of a type
    without operators, so that a filter on it is an error and not an empty list."""
    spare = [POSTGRES.quote(column) for column in optional]
    if not spare:
        return table
    nulls = ", ".join(f"cast(null as json) as {column}" for column in spare)
    columns = ", ".join(dict.fromkeys([*map(POSTGRES.quote, needed), *spare]))
    return (
        f"(select present.* from (select {nulls}) as dropped, "
        f"lateral (select {columns} from {table} as recsql_row) as present)"
    )
