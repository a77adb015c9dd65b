"""What each option of a list asks of the pipeline.

An option's function adds to `Rules`, and `pipeline.py` applies what has been collected. So a
rule is written once, for one list or many, for users or similar items, on every engine.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from recsql import ids
from recsql.errors import RecsqlError
from recsql.models.scoring import Scorer
from recsql.plans.dialects import Dialect, Raw
from recsql.plans.plan import Node, Plan, Source, Step, step


@dataclass(frozen=True)
class Argument:
    """An option's value that is an argument of a stored function, and so is not known yet.

    `rows` names the relation that holds it. `is_null` is the SQL that tells whether it was left
    out, or None if it is sure to be given.
    """

    rows: str
    is_null: Raw | None = None


@dataclass
class Rules:
    """`plan` gains the relations that the rules read. `single` is true for a single list."""

    scorer: Scorer
    plan: Plan
    single: bool
    #: Steps that keep those of their `unfiltered` rows whose item may be listed.
    item_tests: list[Step] = field(default_factory=list)
    #: Relations of pairs (user_id, item_id) that must not be listed.
    barred: list[str] = field(default_factory=list)
    #: A relation of items with their groups, and how many of a group a list may hold.
    cap: tuple[str, int] | None = None
    #: The caller's candidates, which are listed even if nobody has them.
    offered: Argument | None = None

    def bind(self, name: str, node: Node) -> str:
        self.plan = self.plan.bind({name: node})
        return name

    def items(self, name: str, value: Argument | Sequence[Any]) -> Argument:
        """The relation of some item ids. An id that cannot be stored names no item."""
        if isinstance(value, Argument):
            return value
        kind = self.scorer.ids["item_id"]
        found = {ids.convert(item, kind) for item in value} - {None}
        rows = [(item,) for item in sorted(found, key=str)]
        table = self.plan.dialect.values({"item_id": ids.SQL_TYPES[kind]}, rows)
        return Argument(self.bind(name, Source(table)))

    def keep_only(self, items: Argument) -> None:
        if items.is_null is None:
            self.item_tests.append(step("only_items", chosen=items.rows))
        else:
            values = {"is_null": items.is_null}
            self.item_tests.append(Step("only_items_if_given", {"chosen": items.rows}, values))


def matching_items(plan: Plan, expression: str) -> str:
    """A query for the ids of the items that pass a `where`."""
    check_expression("where", expression, plan.dialect)
    return f"select item_id from {plan.reference('items')} as items where (\n{expression}\n)"


def item_groups(plan: Plan, column: str) -> str:
    """A query for each item's group. It is a number, since not every type can partition rows."""
    value, items = f"items.{plan.dialect.quote(column)}", plan.reference("items")
    number = f"case when {value} is not null then dense_rank() over (order by {value}) end"
    return f"select item_id, {number} as item_group from {items} as items"


def where(rules: Rules, expression: str | Argument) -> None:
    if isinstance(expression, Argument):
        rules.keep_only(expression)
        return
    found = rules.bind("where/matching", Source(f"({matching_items(rules.plan, expression)})"))
    matching = Step("select item_id from found", {"found": found}, apart=True)
    rules.keep_only(Argument(rules.bind("matching", matching)))


def candidates(rules: Rules, items: Argument | Sequence[Any]) -> None:
    rules.offered = rules.items("offered", items)
    rules.keep_only(rules.offered)


def exclude(rules: Rules, items: Argument | Sequence[Any]) -> None:
    """A single list skips these items as it does the user's own, which costs less than a test
    of the whole catalogue. For many lists, that test is made once."""
    excluded = rules.items("excluded", items).rows
    if rules.single:
        pairs = "select request.user_id, excluded.item_id from request cross join excluded"
        rules.barred.append(rules.bind("excluded_pairs", step(pairs, excluded=excluded)))
    else:
        rules.item_tests.append(step("other_items", chosen=excluded))


def min_ratings(rules: Rules, count: int) -> None:
    if count:
        established = Step("established_items", values={"min_ratings": count})
        rules.keep_only(Argument(rules.bind("established", established)))


def max_per(rules: Rules, cap: tuple[str, int]) -> None:
    column, limit = cap
    rules.cap = rules.bind("item_groups", Source(f"({item_groups(rules.plan, column)})")), limit


@lru_cache
def check_expression(name: str, expression: str, dialect: Dialect) -> None:
    import sqlglot

    try:
        parsed = sqlglot.parse(expression, read=dialect.name)
        tokens = sqlglot.tokenize(expression, read=dialect.name)
    except sqlglot.errors.SqlglotError:
        parsed, tokens = [], []
    ends = any(token.token_type is sqlglot.TokenType.SEMICOLON for token in tokens)
    if ends or len(parsed) != 1 or not isinstance(parsed[0], sqlglot.exp.Condition):
        raise RecsqlError(
            f"{name} must be one SQL expression over the items' columns, such as "
            f"\"genre = 'Comedy'\", not {expression!r}."
        )
