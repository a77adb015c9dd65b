"""What each option of a list asks of the pipeline.

An option's function adds to `Rules`, and `pipeline.py` applies what has been collected. So a
rule is written once, for one list or many, for users or similar items, on every engine.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from recsql import ids
from recsql.errors import RecsqlError
from recsql.models import sources
from recsql.models.scoring import Scorer
from recsql.plans.dialects import DUCKDB, ByDialect, Dialect, Raw
from recsql.plans.layout import unused
from recsql.plans.plan import Node, Plan, Source, Step, step

Pairs = str | Mapping[str, Any]
"""A table's name or a SELECT. Once it has been looked up, it is a mapping of its `relation` and
the `types` of its columns."""


@dataclass(frozen=True)
class Argument:
    """An option's value that is an argument of a stored function, and so is not known yet.

    `rows` names the relation that holds it. `is_null` is the SQL that tells whether it was left
    out, or None if it is sure to be given.
    """

    rows: str
    is_null: Raw | None = None


@dataclass(frozen=True)
class Cap:
    """At most `limit` of a group. `grouping` adds an item_group to its `unfiltered` rows."""

    grouping: Step
    limit: int


@dataclass
class Rules:
    """`plan` gains the relations that the rules read."""

    scorer: Scorer
    plan: Plan
    #: There is one list to make, and not many.
    single: bool
    #: The lists are of similar items, so the column user_id holds an item.
    of_items: bool = False
    #: Steps that keep those of their `unfiltered` rows whose item may be listed.
    item_tests: list[Step] = field(default_factory=list)
    #: The same for steps that judge a row by both of its ids.
    pair_tests: list[Step] = field(default_factory=list)
    #: Relations of pairs (user_id, item_id) that must not be listed.
    barred: list[str] = field(default_factory=list)
    #: Relations of pairs, all of which a listed pair must be in.
    allowed: list[str] = field(default_factory=list)
    caps: list[Cap] = field(default_factory=list)
    #: Expressions over `items`, by which positive scores are multiplied.
    boosts: list[str] = field(default_factory=list)
    #: The caller's candidates, which are listed even if nobody has them.
    offered: Argument | None = None

    def bind(self, name: str, node: Node) -> str:
        """Bind a node under a name like this one that is still free, and return that name."""
        name = unused(name, set(self.plan.nodes))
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
    if mentions_this(expression, plan.dialect):
        raise RecsqlError("this.column is for the where of similar and similar_all.")
    return f"select item_id from {plan.reference('items')} as items where (\n{expression}\n)"


def item_groups(plan: Plan, column: str) -> str:
    """A query for each item's group. It is a number, since not every type can partition rows."""
    value, items = f"items.{plan.dialect.quote(column)}", plan.reference("items")
    number = f"case when {value} is not null then dense_rank() over (order by {value}) end"
    return f"select item_id, {number} as item_group from {items} as items"


def with_boosts(plan: Plan, expressions: Sequence[str], dialect: Dialect) -> Plan:
    """Binds `boosts` to the product of some expressions over `items`. `dialect` is that of the
    engine which holds the items, where a job may run on another."""
    factors = [dialect.cast(Raw(f"(\n{expression}\n)"), "double") for expression in expressions]
    select = (
        f"select item_id, {' * '.join(factors)} as factor from {plan.reference('items')} as items"
    )
    boosts = Step("boosts", {"factors": "boost/factors"}, apart=True)
    return plan.bind({"boost/factors": Source(f"({select})")}, boosts=boosts)


def pair_rows(name: str, source: Pairs, scorer: Scorer) -> tuple[Source, Step]:
    """A caller's pairs, and a step that reads them as `source` with ids of the stored kinds."""
    if isinstance(source, str):  # An export knows no types.
        relation = sources.relation(name, source, scorer.data.dialect)
        columns = list(scorer.ids)
    else:
        relation = source["relation"]
        columns = [
            f"{sources.as_id(column, source['types'][column], kind)} as {column}"
            for column, kind in scorer.ids.items()
        ]
    is_local = not isinstance(source, str) and source.get("is_local", False)
    rows = Source(f"(select user_id, item_id from {relation} as pairs)", is_local)
    return rows, step(f"select {', '.join(columns)} from source")


@lru_cache
def mentions_this(expression: str, dialect: Dialect) -> bool:
    from sqlglot import exp

    tree = sources.parsed("where", expression, dialect, select=False)
    return any(column.table.lower() == "this" for column in tree.find_all(exp.Column))


def where(rules: Rules, expression: str | Argument) -> None:
    if isinstance(expression, Argument):
        rules.keep_only(expression)
    elif rules.of_items and mentions_this(expression, rules.plan.dialect):
        rules.pair_tests.append(_matching_pairs(rules, expression))
    else:
        found = rules.bind("where/matching", Source(f"({matching_items(rules.plan, expression)})"))
        matching = Step("select item_id from found", {"found": found}, apart=True)
        rules.keep_only(Argument(rules.bind("matching", matching)))


def _matching_pairs(rules: Rules, expression: str) -> Step:
    """A bare column is one of the listed item's. The test may run in an embedded DuckDB."""
    from sqlglot import exp

    dialect = rules.plan.dialect
    tree = sources.parsed("where", expression, dialect, select=False).copy()
    read = {"item_id": "item_id"}
    for column in tree.find_all(exp.Column):
        if not column.table and not column.find_ancestor(exp.Select):
            column.set("table", exp.to_identifier("items"))
        if column.table.lower() in ("items", "this"):
            read.setdefault(column.name.lower(), column.this.sql(dialect.name))
    items = f"(select {', '.join(read.values())} from {rules.plan.reference('items')} as items)"
    condition = ByDialect({each.name: f"({tree.sql(each.name)})" for each in (DUCKDB, dialect)})
    inputs = {"item_rows": rules.bind("item_rows", Source(items))}
    return Step("matching_pairs", inputs, {"condition": condition})


def candidates(rules: Rules, items: Argument | Sequence[Any]) -> None:
    offered = rules.items("offered", items)
    rules.offered = rules.offered or offered
    rules.keep_only(offered)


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


def _own_pairs(rules: Rules, name: str, source: Pairs) -> str:
    rows, typed = pair_rows(name, source, rules.scorer)
    pairs = Step(typed.file, {"source": rules.bind(f"{name}/source", rows)}, apart=True)
    if not rules.single:
        return rules.bind(f"{name}_pairs", pairs)
    # An equality reaches the tables under the caller's SELECT, where a join may not.
    theirs = "select * from pairs where user_id = (select request.user_id from request)"
    return rules.bind(f"{name}_pairs", step(theirs, pairs=rules.bind(f"{name}_rows", pairs)))


def allow(rules: Rules, source: Pairs) -> None:
    rules.allowed.append(_own_pairs(rules, "allow", source))


def deny(rules: Rules, source: Pairs) -> None:
    rules.barred.append(_own_pairs(rules, "deny", source))


def boost(rules: Rules, expression: str) -> None:
    if rules.scorer.rates:
        raise RecsqlError(
            f"boost multiplies a ranker's scores, and {rules.scorer.name} predicts ratings. "
            "Use a ranking model, such as auto."
        )
    sources.parsed("boost", expression, rules.plan.dialect, select=False)
    rules.boosts.append(expression)


def max_per(rules: Rules, caps: Sequence[tuple[str, int]]) -> None:
    for column, limit in caps:
        groups = rules.bind("item_groups", Source(f"({item_groups(rules.plan, column)})"))
        rules.caps.append(Cap(step("grouped_by_item", item_groups=groups), limit))


def max_repeats(rules: Rules, limit: int) -> None:
    rules.caps.append(Cap(step("grouped_by_ownership"), limit))
