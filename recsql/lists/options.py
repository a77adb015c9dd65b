"""Every option of a list, declared once.

The Python calls, the command line, `evaluate` and `export` all take their options from `OPTIONS`.
"""

import csv
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from recsql.checks import check_number, check_options, checked_value, listed
from recsql.engines.base import Engine
from recsql.errors import RecsqlError
from recsql.lists import rules
from recsql.plans.dialects import Dialect
from recsql.plans.plan import Plan

MAX_N = 1_000_000


def check_n(n: object) -> int:
    return int(check_number("n", n, int, 1, MAX_N))


@dataclass(frozen=True)
class Kind:
    """A kind of value. `check` takes an option's name and value, and gives the value in its one
    shape. `parse` does the same for the texts of the command line, and a switch has none.
    `item_columns` finds the columns of `items` that a value reads."""

    check: Callable[[str, Any], Any]
    parse: Callable[[str, Sequence[str]], Any] | None
    item_columns: Callable[[Any, Dialect], Sequence[str]] | None = None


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


def _check_cap(name: str, value: Any) -> tuple[str, int]:
    column, limit = checked_value(name, value, tuple[str, int])
    return column, check_number(name, limit, int, 1, MAX_N)


def _parse_cap(name: str, texts: Sequence[str]) -> tuple[str, int]:
    if not (pair := re.fullmatch(r"(.+)[=:,](\d+)", _only_one(name, texts))):
        raise RecsqlError("--max-per is a column and a number, as in category=2.")
    return pair[1], int(pair[2])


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


def _count(highest: int) -> Kind:
    return Kind(lambda name, value: check_number(name, value, int, 0, highest), _only_one)


EXPRESSION = Kind(lambda name, value: checked_value(name, value, str), _only_one, _columns_in)
LIST = Kind(_flat_list, _split)
CAP = Kind(_check_cap, _parse_cap, lambda cap, dialect: [cap[0]])
SWITCH = Kind(lambda name, value: checked_value(name, value, bool), None)


@dataclass(frozen=True)
class Option:
    """`calls` are the kinds of list that take it: "rank", "similar" and "audience". `rule` tells
    the pipeline what to do, and the pipeline itself reads an option that has none. An option that
    only `presents` a list does not change what is on it, so `evaluate` does not take it."""

    name: str
    kind: Kind
    help: str
    calls: tuple[str, ...]
    rule: Callable[[rules.Rules, Any], None] | None = None
    presents: bool = False


_OF_ITEMS, _OF_USERS = ("rank", "similar"), ("rank", "audience")
OPTIONS = {
    option.name: option
    for option in (
        Option(
            "where",
            EXPRESSION,
            "SQL over the items' columns: \"genre = 'Comedy'\".",
            _OF_ITEMS,
            rules.where,
        ),
        Option("candidates", LIST, "Only these items: 1,2,3.", _OF_ITEMS, rules.candidates),
        Option("exclude", LIST, "Not these items.", _OF_ITEMS, rules.exclude),
        Option(
            "min_ratings",
            _count(2**31),
            "Only items that this many users have.",
            _OF_ITEMS,
            rules.min_ratings,
        ),
        Option(
            "max_per",
            CAP,
            "At most so many per value of a column: category=2.",
            _OF_ITEMS,
            rules.max_per,
        ),
        Option("include_rated", SWITCH, "The user's own items.", _OF_USERS),
        Option("exclude_events", LIST, "The types that keep an item out. Default: all.", _OF_USERS),
        Option(
            "offset",
            _count(MAX_N),
            "Skip this many places of each list.",
            (*_OF_ITEMS, "audience"),
            presents=True,
        ),
        Option("reasons", SWITCH, "Say why each item is listed.", ("rank",), presents=True),
    )
}


def options_of(call: str) -> list[str]:
    return [name for name, option in OPTIONS.items() if call in option.calls]


class ListOptions(Mapping[str, Any]):
    """The options that one call gives. None stands for an option that is left out."""

    def __init__(self, **values: Any) -> None:
        self._values = {name: value for name, value in values.items() if value is not None}

    @classmethod
    def checked(cls, call: str, given: Mapping[str, Any]) -> Self:
        check_options(given, options_of(call))
        present = {name: value for name, value in given.items() if value is not None}
        return cls(**{name: OPTIONS[name].kind.check(name, v) for name, v in present.items()})

    def __getitem__(self, name: str) -> Any:
        return self._values[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def changed(self, **values: Any) -> "ListOptions":
        return ListOptions(**self._values | values)

    @property
    def offset(self) -> int:
        return int(self.get("offset", 0))

    @property
    def reasons(self) -> bool:
        return bool(self.get("reasons"))

    @property
    def reads_items(self) -> bool:
        """Whether an option reads a column of `items`."""
        return any(OPTIONS[name].kind.item_columns for name in self)

    def item_columns(self, dialect: Dialect) -> list[str]:
        finders = ((OPTIONS[name].kind.item_columns, value) for name, value in self.items())
        return [column for find, value in finders if find for column in find(value, dialect)]

    def on(self, engine: Engine, plan: Plan) -> "ListOptions":
        """The same options, with the column of `max_per` spelled as `items` spells it."""
        if "max_per" not in self:
            return self
        (wanted, limit), columns = self["max_per"], list(engine.columns(plan.reference("items")))
        found = [column for column in columns if column.lower() == wanted.lower()]
        if not found:
            raise RecsqlError(f"max_per: items has no column {wanted} ({', '.join(columns)}).")
        return self.changed(max_per=(wanted if wanted in found else found[0], limit))
