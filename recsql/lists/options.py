"""Every option of a list, declared once.

The Python calls, the command line, `evaluate` and `export` all take their options from `OPTIONS`.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Self

from recsql.checks import check_number, check_options
from recsql.lists import kinds, rules
from recsql.lists.kinds import MAX_N, Kind, Lookup
from recsql.models.scoring import Scorer
from recsql.plans.dialects import Dialect


def check_n(n: object) -> int:
    return int(check_number("n", n, int, 1, MAX_N))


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


_OF_ITEMS, _OF_USERS, _RANK = ("rank", "similar"), ("rank", "audience"), ("rank",)
_PAIRS = "a table, SELECT or file of user_id and item_id"
_DECLARED = (
    Option(
        "where",
        kinds.CONDITION,
        'SQL over the items\' columns: "price < 20".',
        _OF_ITEMS,
        rules.where,
    ),
    Option("candidates", kinds.LIST, "Only these items: 1,2,3.", _OF_ITEMS, rules.candidates),
    Option("exclude", kinds.LIST, "Not these items.", _OF_ITEMS, rules.exclude),
    Option(
        "min_ratings",
        kinds.count(2**31),
        "Only items that this many users have.",
        _OF_ITEMS,
        rules.min_ratings,
    ),
    Option("allow", kinds.PAIRS, f"Only the pairs in {_PAIRS}.", _RANK, rules.allow),
    Option("deny", kinds.PAIRS, f"Never the pairs in {_PAIRS}.", _RANK, rules.deny),
    Option(
        "boost",
        kinds.FACTOR,
        "SQL over the items' columns, to multiply scores by.",
        _RANK,
        rules.boost,
    ),
    Option(
        "max_per",
        kinds.CAPS,
        "At most so many per value of a column: category=2. Repeatable.",
        _OF_ITEMS,
        rules.max_per,
    ),
    Option(
        "max_repeats",
        kinds.count(MAX_N),
        "At most this many of the user's own items.",
        _RANK,
        rules.max_repeats,
    ),
    Option("include_rated", kinds.SWITCH, "The user's own items.", _OF_USERS),
    Option(
        "exclude_events", kinds.LIST, "The types that keep an item out. Default: all.", _OF_USERS
    ),
    Option(
        "offset",
        kinds.count(MAX_N),
        "Skip this many places of each list.",
        (*_OF_ITEMS, "audience"),
        presents=True,
    ),
    Option("reasons", kinds.SWITCH, "Say why each item is listed.", _RANK, presents=True),
)
OPTIONS = {option.name: option for option in _DECLARED}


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

    def looked_up(self, lookup: Lookup) -> "ListOptions":
        """The same options, checked against the database."""
        values = dict(self)
        for name, value in self.items():
            if look_up := OPTIONS[name].kind.look_up:
                values[name] = look_up(name, value, lookup)
        return ListOptions(**values)

    def over(self, scorer: Scorer) -> "ListOptions":
        """These options, and for any that they leave out the one that a named list has stored.
        The rules of both apply, so this is for the options that have no rule."""
        return ListOptions(**{**scorer.list_options, **self})
