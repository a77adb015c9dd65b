"""The PL/pgSQL text of our table functions. It holds each caller to what they may see.

The rules go by the names of a function's parameters and columns, so a new function needs no code
here. The checks that they call are in guard/.
"""

from collections.abc import Iterator

from recsql.engines.interface.functions import Function
from recsql.plans.dialects import POSTGRES

_USERS = ("user", "for_user")
_ITEM_COLUMNS = ("item_id", "other_item_id")
_REASON_COLUMNS = ("because_item_id", "because")


def sql_type(kind: str) -> str:
    element, brackets, _ = kind.partition("[]")
    return POSTGRES.type(element) + brackets


def pass_for(function: Function, schema: str, arguments: list[str]) -> str:
    """The expression that gets the caller's pass, given the function's arguments as SQL."""
    named = zip(function.parameters, arguments, strict=True)
    user = next((argument for parameter, argument in named if parameter.name in _USERS), "null")
    return f"{schema}.recsql_pass({user}, '{'ratings' if function.shows_ratings else 'items'}')"


def program(function: Function, schema: str) -> str:
    """The function takes the caller's pass after its own parameters."""
    places = {parameter.name: f"${i}" for i, parameter in enumerate(function.parameters, 1)}
    facts = f"{schema}.recsql_verified(${len(places) + 1}, {function.shows_ratings})"
    lines = [
        "#variable_conflict use_column",
        "declare",
        f"recsql_facts jsonb := {facts};",
        f"recsql_hidden text[] := {schema}.recsql_hidden_items(recsql_facts);",
        "begin",
        *_limited_arguments(function, schema),
    ]
    for absent, body in function.shortcuts:
        applies = " and ".join(f"{places[name]} is null" for name in absent) or "true"
        lines += [f"if {applies} then", _returned(function, body), "return;", "end if;"]
    return "\n".join([*lines, _returned(function, function.body), "end"])


def _is_hidden(item: str) -> str:
    return f"(recsql_hidden is not null and {item}::text in (select unnest(recsql_hidden)))"


def _limited_arguments(function: Function, schema: str) -> Iterator[str]:
    """A hidden user or item becomes null, and hidden items are excluded from every list."""
    for position, parameter in enumerate(function.parameters, 1):
        place = f"${position}"
        if parameter.name in _USERS:
            yield f"{place} := {schema}.recsql_allowed_user(recsql_facts, {place}::text);"
            continue
        if parameter.name == "item":
            limited = f"case when {_is_hidden(f'{schema}.recsql_item_id({place}::text)')} "
            limited += f"then null else {place} end"
        elif parameter.name == "items":
            limited = (
                f"array(select case when {_is_hidden(f'{schema}.recsql_item_id(id::text)')} "
                f"then null else id end from unnest({place}) as id)"
            )
        elif parameter.name == "exclude":
            limited = f"{place} || cast(recsql_hidden as {sql_type(parameter.type)})"
        else:
            continue
        is_given = "true" if parameter.name == "exclude" else f"{place} is not null"
        yield f"if recsql_hidden is not null and {is_given} then {place} := {limited}; end if;"


def _returned(function: Function, body: str) -> str:
    """A row about a hidden item is dropped, and a reason that names one is left empty.
    `return query` converts nothing, so each column is cast to its declared type."""
    cells, shown = [], ["true"]
    for column, kind in function.columns.items():
        cell = f"answer.{column}"
        if column in _ITEM_COLUMNS:
            shown.append(f"{_is_hidden(cell)} is not true")
        elif column in _REASON_COLUMNS:
            cell = f"case when {_is_hidden('answer.because_item_id')} then null else {cell} end"
        cells.append(f"cast({cell} as {POSTGRES.type(kind)})")
    return (
        f"return query select {', '.join(cells)} "
        f"from ({body}\n) as answer ({', '.join(function.columns)}) where {' and '.join(shown)};"
    )
