"""Hand a plan's sum over pairs to a product, and let the plan read the result."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from recsql.engines.base import Engine
from recsql.jobs import shortcuts
from recsql.jobs.job import Best
from recsql.jobs.shortcuts import Found
from recsql.plans.plan import Plan, Source, Step

if TYPE_CHECKING:
    import pyarrow as pa

    from recsql.jobs.products import Product, Side

Steady = dict[str, "Side | None"]
"""The inputs that are the same in each block of a job, each with its `Side` once it is read."""
_BYTES_PER_SIDE_ROW = 40


@dataclass(frozen=True)
class Sum:
    """The step `name`, which `product` computes. It sees to `best`, and is `thinned` if it gives
    little more than the k best."""

    name: str
    found: Found
    product: "Product"
    best: Best | None = None
    thinned: bool = False

    def _placed(self, plan: Plan, sums: str, padding: str = "") -> Plan:
        node, shape = plan.node(self.name), self.found.shape
        assert isinstance(node, Step)
        finish = Step(shape.finish, {"sums": f"{self.name}_sums"}, node.values)
        plan = plan.instead({self.name: finish})
        plan = plan.bind({f"{self.name}_sums": Source(self._typed(plan, sums))})
        if not self.best:
            return plan
        keys = f"id as {shape.left.output}, other_id as {shape.right.output}"
        pads = Source(f"(select {keys} from {self._typed(plan, padding)})")
        plan = plan.bind(self.best.spared, padding=pads)
        return plan.bind(self.best.uncut) if self.thinned else plan

    @contextmanager
    def lent(self, engine: Engine, plan: Plan, first: Any, end: Any) -> Iterator[Plan]:
        """A plan in which the step reads the product's sums for a range of ids."""
        with ExitStack() as stack:
            tables = self.product.tables(first, end)
            yield self._placed(plan, *(stack.enter_context(engine.lent(rows)) for rows in tables))

    def _typed(self, plan: Plan, table: str) -> str:
        """Arrow holds a UUID as text."""
        shape, product = self.found.shape, self.product
        sides = {"id": (shape.left, product.ids), "other_id": (shape.right, product.others)}
        uuids = [
            f"cast({column} as uuid) as {column}"
            for column, (side, labels) in sides.items()
            if labels.are_text and side.key.removeprefix("other_") in plan.not_text
        ]
        return f"(select * replace ({', '.join(uuids)}) from {table})" if uuids else table


def handed_over(
    engine: Engine, plan: Plan, name: str, best: Best | None, steady: Steady, *, bounded: bool
) -> Sum | None:
    """None if SQL must make the sum: the engine is elsewhere, or the inputs outgrow memory.
    `bounded` inputs are those of one block. They get no limit, which would cost parallelism."""
    found = shortcuts.pair_sum(plan, name)
    if not (found and engine.shares_memory):
        return None
    if not (sides := _sides(engine, plan, found, steady if found.wanted else {}, bounded)):
        return None
    from recsql.jobs.products import (
        BestPairs,
        GivenPairs,
        Inputs,
        PaddedPairs,
        Product,
        VariedPairs,
    )

    shape = found.shape
    key, other = shape.left.output, shape.right.output

    def rows(relation: str, *columns: str, order: str = "") -> "pa.Table":
        return engine.arrow(plan.render(relation, ", ".join(columns), order))

    if found.wanted or not (best and _gives(plan, name, best.step)):
        inputs = Inputs(shape, sides[0], sides[1], engine.workers(), found.nearest)
        if found.wanted:
            return Sum(name, found, GivenPairs(inputs, rows(found.wanted, key, other)))
        return Sum(name, found, Product(inputs))
    among = rows(best.among, other) if best.among else None
    without = rows(best.without, key, other) if best.without else None
    inputs = Inputs(shape, sides[0], sides[1], engine.workers(), found.nearest, among, without)
    is_sum = plan.resolve(best.step) == name and not found.nearest
    column = shape.columns.get(best.column) if is_sum else None
    order = rows(best.padding[1], other, "merit", order="place") if best.padding else None
    product: Product
    if best.padding and order is not None and not best.quota:
        product = PaddedPairs(inputs, rows(best.padding[0], key), order, column, best.k)
    elif column is None:
        product = Product(inputs)
    elif best.quota:
        groups, per = rows(best.quota[0], "*"), best.quota[1]
        product = VariedPairs(inputs, groups, per, order, column, best.k)
    else:
        product = BestPairs(inputs, column, best.k)
    return Sum(name, found, product, best, column is not None)


def _sides(
    engine: Engine, plan: Plan, found: Found, steady: Steady, bounded: bool
) -> "list[pa.Table | Side] | None":
    from recsql.jobs.products import Side

    shape, node = found.shape, plan.node(found.joining)
    assert isinstance(node, Step)
    plan = plan.bind(
        left=Step(shape.left.query, {"side": found.left}, node.values),
        right=Step(shape.right.query, {"side": found.right}, node.values),
    )
    room = (engine.memory() or 0) // _BYTES_PER_SIDE_ROW
    relations = {"left": found.left} | ({} if found.is_self_join else {"right": found.right})
    kept = next((name for name, relation in relations.items() if relation in steady), None)
    sides: list[pa.Table | Side] = []
    for name, relation in relations.items():
        if name == kept and (side := steady[relation]):
            sides.append(side)
            continue
        rows = engine.arrow(plan.render(name) + f" limit {room}" * (not bounded))
        room -= len(rows) * (1 + found.is_self_join)
        if room <= 0 and not bounded:
            return None
        if name == kept:
            rows = steady[relation] = Side.of(rows)
        sides.append(rows)
    return [sides[0], sides[-1]]


def _gives(plan: Plan, name: str, step: str) -> bool:
    """Whether a step has exactly one row for each of a sum's."""
    while (step := plan.resolve(step)) != name:
        node = plan.node(step)
        if not (isinstance(node, Step) and node.select().plain and len(plan.reads(step)) == 1):
            return False
        if {"where", "limit"} & {*node.select().source.split()}:
            return False
        (step,) = plan.reads(step)
    return True
