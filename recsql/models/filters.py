"""What may appear in a list."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from functools import lru_cache
from typing import Any, Self

from recsql import ids
from recsql.checks import check_number, listed
from recsql.engines.base import Engine
from recsql.errors import RecsqlError
from recsql.models.declaration import Data
from recsql.plans.dialects import Dialect
from recsql.plans.plan import Node, Nodes, Plan, Source, Step, step

MAX_N = 1_000_000
Test = tuple[str, str]
"""A file that keeps some of its `unfiltered` rows, and the relation that it reads as `chosen`."""


def check_n(n: object) -> int:
    return int(check_number("n", n, int, 1, MAX_N))


@dataclass
class Filters:
    """`rank`'s options, checked and in one shape each. The last two change no list's order."""

    where: str | None = None
    candidates: Any = None
    exclude: Any = None
    min_ratings: int | None = None
    include_rated: bool | None = None
    max_per: Any = None
    exclude_events: Any = None
    offset: int = field(default=0, compare=False)
    reasons: bool = field(default=False, compare=False)

    def __post_init__(self) -> None:
        self.offset = check_number("offset", self.offset, int, 0, MAX_N)
        self.exclude_events = None if self.exclude_events is None else listed(self.exclude_events)
        self.candidates = None if self.candidates is None else listed(self.candidates)
        self.exclude = None if self.exclude is None else listed(self.exclude)
        if self.min_ratings is not None:
            self.min_ratings = check_number("min_ratings", self.min_ratings, int, 0, 2**31)
        if self.max_per is not None:
            pair = listed(self.max_per)
            if len(pair) != 2 or not isinstance(pair[0], str):
                raise RecsqlError('max_per is a column of items and a number: ("category", 2).')
            self.max_per = pair[0], check_number("max_per", pair[1], int, 1, MAX_N)

    @classmethod
    def among(cls, options: Mapping[str, Any]) -> Self:
        """The filters among a call's arguments."""
        return cls(**{f.name: options[f.name] for f in fields(cls) if f.name in options})

    @property
    def offers(self) -> bool:
        """Whether `tests` binds `offered`."""
        return self.candidates is not None

    def depth(self, n: object) -> object:
        """How long a list must be for n items to follow the offset."""
        return n + self.offset if isinstance(n, int) else n

    def barred(self, facts: Data) -> list[str]:
        """The types of event that keep an item out, as the data spells them."""
        types: set[str] = set()
        for name in self.exclude_events:
            if not (meant := facts.event_meanings.get(str(name).strip().lower())):
                raise RecsqlError(
                    f"There is no event of type {name!r}. "
                    f"The types in the data: {', '.join(facts.deeds) or 'none'}."
                )
            types.update(meant)
        return sorted(types)

    def barring(self, facts: Data) -> Node:
        return Source(facts.dialect.values({"event": "varchar"}, [*zip(self.barred(facts))]))

    def on(self, engine: Engine, plan: Plan) -> "Filters":
        """The same filters, with max_per's column spelled as `items` spells it."""
        if not self.max_per:
            return self
        wanted, columns = self.max_per[0], list(engine.columns(plan.reference("items")))
        found = [column for column in columns if column.lower() == wanted.lower()]
        if not found:
            raise RecsqlError(f"max_per: items has no column {wanted} ({', '.join(columns)}).")
        return replace(self, max_per=(wanted if wanted in found else found[0], self.max_per[1]))

    def tests(self, plan: Plan, kind: ids.Kind) -> tuple[Plan, list[Test]]:
        """What an item must pass, and the plan with the relations that those tests read."""

        def given(values: tuple[Any, ...]) -> Source:
            found = {ids.convert(value, kind) for value in values} - {None}
            rows = [(item,) for item in sorted(found, key=str)]
            return Source(plan.dialect.values({"item_id": ids.SQL_TYPES[kind]}, rows))

        chosen: Nodes = {}
        if self.where is not None:
            _check_expression(str(self.where), plan.dialect)
            items = plan.reference("items")
            select = f"select item_id from {items} as items where (\n{self.where}\n)"
            # As a step of its own, it cannot mistake a column of its reader's for an item's.
            plan = plan.bind({"where/matching": Source(f"({select})")})
            chosen["matching"] = step("select item_id from found", found="where/matching")
        if self.candidates is not None:
            chosen["offered"] = given(self.candidates)
        if self.min_ratings:
            chosen["established"] = Step("established_items", values=vars(self))
        if self.exclude:
            chosen["excluded"] = given(self.exclude)
        return plan.bind(chosen), [
            ("other_items" if name == "excluded" else "only_items", name) for name in chosen
        ]

    def order(self, name: str, allowed: str, whole: str) -> Nodes:
        """Binds a name to the `allowed` items of the `whole` order, numbered again."""
        return {name: step("item_order", merits=allowed)}

    def groups(self, plan: Plan) -> Source:
        """Groups go by number, since not every engine can partition by any type."""
        column, items = f"items.{plan.dialect.quote(self.max_per[0])}", plan.reference("items")
        number = f"case when {column} is not null then dense_rank() over (order by {column}) end"
        return Source(f"(select item_id, {number} as item_group from {items} as items)")


def filtered(plan: Plan, name: str, rows: str, tests: list[Test]) -> Plan:
    """Binds a name to the rows whose item passes the tests."""
    for file, chosen in tests:
        passed = f"{name}_{chosen}"
        plan = plan.bind({passed: step(file, unfiltered=rows, chosen=chosen)})
        rows = passed
    return plan.bind({name: rows})


@lru_cache
def _check_expression(where: str, dialect: Dialect) -> None:
    import sqlglot

    try:
        parsed = sqlglot.parse(where, read=dialect.name)
        semicolons = [t for t in sqlglot.tokenize(where, read=dialect.name) if t.text == ";"]
    except sqlglot.errors.SqlglotError:
        parsed, semicolons = [], []
    ends = any(token.token_type is sqlglot.TokenType.SEMICOLON for token in semicolons)
    if ends or len(parsed) != 1 or not isinstance(parsed[0], sqlglot.exp.Condition):
        raise RecsqlError(
            f"where must be one SQL expression over the items' columns, such as "
            f"\"genre = 'Comedy'\", not {where!r}."
        )
