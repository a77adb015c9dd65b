"""The kinds of value that the options of a list take, and how each is checked."""

import csv
import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from recsql import ids
from recsql.checks import check_number, checked_value, listed
from recsql.engines.base import Engine
from recsql.errors import RecsqlError
from recsql.lists import rules
from recsql.models import sources
from recsql.models.scoring import Scorer
from recsql.plans.dialects import Dialect
from recsql.plans.plan import Plan, Source

if TYPE_CHECKING:
    import pandas as pd

MAX_N = 1_000_000


@dataclass(frozen=True)
class Lookup:
    """What an option's value is checked against. `plan` binds `items`. `table` turns a DataFrame
    of pairs into a relation, and is None where the value is to be stored."""

    engine: Engine
    scorer: Scorer
    plan: Plan
    table: Callable[["pd.DataFrame"], Source] | None


@dataclass(frozen=True)
class Kind:
    """Each function takes an option's name and its value."""

    #: Gives the value in its one shape, or raises.
    check: Callable[[str, Any], Any]
    #: Makes a value from the texts of the command line. A switch has none.
    parse: Callable[[str, Sequence[str]], Any] | None
    #: Finds the columns of `items` that a value reads.
    item_columns: Callable[[Any, Dialect], Sequence[str]] | None = None
    #: Checks the value against the database, and spells its names as the database does.
    look_up: Callable[[str, Any, Lookup], Any] | None = None


def _only_one(name: str, texts: Sequence[str]) -> str:
    if len(texts) > 1:
        raise RecsqlError(f"--{name.replace('_', '-')} is given {len(texts)} times. Give it once.")
    return texts[0]


def _split(name: str, texts: Sequence[str]) -> list[str]:
    """Commas separate the values, and double quotes protect a comma."""
    return [cell for row in csv.reader(texts) for cell in row]


def _flat_list(name: str, value: Any) -> tuple[Any, ...]:
    if isinstance(value, Mapping):
        raise RecsqlError(f"{name} is one list for everyone, such as [1, 2, 3], not a mapping.")
    return listed(value)


def _check_caps(name: str, value: Any) -> tuple[tuple[str, int], ...]:
    is_several = isinstance(value, list | tuple) and not (value and isinstance(value[0], str))
    pairs = list(value.items()) if isinstance(value, Mapping) else value if is_several else [value]
    caps = [checked_value(name, pair, tuple[str, int]) for pair in pairs]
    return tuple((column, check_number(name, limit, int, 1, MAX_N)) for column, limit in caps)


def _parse_caps(name: str, texts: Sequence[str]) -> list[tuple[str, int]]:
    caps = []
    for text in texts:
        if not (pair := re.fullmatch(r"(.+)[=:,](\d+)", text)):
            raise RecsqlError("--max-per is a column and a number, as in category=2.")
        caps.append((pair[1], int(pair[2])))
    return caps


def _look_up_caps(name: str, caps: Sequence[tuple[str, int]], lookup: Lookup) -> Any:
    columns, spelled = list(lookup.engine.columns(lookup.plan.reference("items"))), []
    for wanted, limit in caps:
        if not (found := [column for column in columns if column.lower() == wanted.lower()]):
            raise RecsqlError(f"{name}: items has no column {wanted} ({', '.join(columns)}).")
        spelled.append((wanted if wanted in found else found[0], limit))
    return spelled


def _look_up_expression(name: str, expression: str, lookup: Lookup) -> str:
    """A stored expression must mean the same inside a function, and is tried once."""
    if lookup.table:
        return expression
    expression = sources.qualified(name, expression, lookup.engine, select=False)
    if name == "where":
        lookup.engine.run(
            f"select count(*) from ({rules.matching_items(lookup.plan, expression)}) as t"
        )
    return expression


def _look_up_boost(name: str, expression: str, lookup: Lookup) -> str:
    """Every item's boost is computed once, so that a bad one is an error whoever asks."""
    sources.parsed(name, expression, lookup.plan.dialect, select=False)
    expression = _look_up_expression(name, expression, lookup)
    plan = rules.with_boosts(lookup.plan, [expression], lookup.engine.dialect)
    lookup.engine.run(plan.render("boosts", "max(boost)"))
    return expression


def _check_source(name: str, value: Any) -> Any:
    if isinstance(value, str | os.PathLike):
        return checked_value(name, os.fspath(value), str)
    return sources.pair_frame(name, value)


def _look_up_pairs(name: str, source: Any, lookup: Lookup) -> rules.Pairs:
    engine, kinds = lookup.engine, lookup.scorer.ids
    if sources.is_in_database(source):
        relation = sources.relation(name, source, engine.dialect, engine)
        types = sources.column_types(name, relation, list(kinds), engine)
        return {"relation": relation, "types": types}
    if lookup.table is None:
        raise RecsqlError(
            f"A stored {name} must be a table or a SELECT, so that SQL can read it. "
            "Put these rows in a table first."
        )
    rows = lookup.table(sources.pair_frame(name, source))
    types = {column: ids.SQL_TYPES[kind] for column, kind in kinds.items()}
    return {"relation": rows.sql, "types": types, "is_local": rows.local}


def _columns_in(expression: str, dialect: Dialect) -> list[str]:
    """In a subquery, only a column written `items.name` is taken to be the items'."""
    import sqlglot
    from sqlglot import exp

    try:
        parsed = sqlglot.parse_one(expression, read=dialect.name)
    except sqlglot.errors.SqlglotError:
        return []  # The rule itself reports it.
    return [
        column.name if column.this.quoted else column.name.lower()
        for column in parsed.find_all(exp.Column)
        if isinstance(column.this, exp.Identifier)
        and (column.table.lower() == "items" or not column.find_ancestor(exp.Select))
    ]


def count(highest: int) -> Kind:
    return Kind(lambda name, value: check_number(name, value, int, 0, highest), _only_one)


def _check_text(name: str, value: Any) -> Any:
    return checked_value(name, value, str)


CONDITION = Kind(_check_text, _only_one, _columns_in, _look_up_expression)
FACTOR = Kind(_check_text, _only_one, _columns_in, _look_up_boost)
LIST = Kind(_flat_list, _split)
CAPS = Kind(_check_caps, _parse_caps, lambda caps, _: [cap[0] for cap in caps], _look_up_caps)
PAIRS = Kind(_check_source, _only_one, look_up=_look_up_pairs)
SWITCH = Kind(lambda name, value: checked_value(name, value, bool), None)
