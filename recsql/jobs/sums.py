"""Hand a plan's sums over pairs to products, and let the plan read their results."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from recsql.engines.base import Engine
from recsql.jobs import shortcuts
from recsql.jobs.job import Best
from recsql.jobs.shortcuts import Found
from recsql.plans.dialects import Raw
from recsql.plans.plan import Plan, Source, Step

if TYPE_CHECKING:
    import pyarrow as pa

    from recsql.jobs.products.operands import Array, Operand
    from recsql.jobs.products.product import Product

# SQL finishes a sum that reads and joins fewer rows than these before the kernels are imported.
SMALL_INPUT, SMALL_JOIN = 50_000, 500_000
_BYTES_PER_OPERAND_ROW = 40
Operands = dict[str, "Operand"]
"""Operands by the query that gave their rows."""


@dataclass(frozen=True)
class Sum:
    """The step `name` of `plan`, which `product` computes. With `best`, it gives only those."""

    engine: Engine
    plan: Plan
    name: str
    found: Found
    product: "Product"
    best: Best | None = None

    @property
    def results(self) -> tuple[str, str]:
        """The names under which a plan reads the pairs that meet, and those that do not."""
        return f"{self.name}_sums", f"{self.name}_unmet"

    def rewired(self, plan: Plan) -> Plan:
        """A plan in which the step reads the product's results, which `lent` then binds."""
        plan = _finishing(plan, self.name, self.found)
        plan = plan.bind(dict.fromkeys(self.results, Source("not_yet_computed")))
        if not self.best:
            return plan
        if self.best.offsets:
            step, shape = plan.resolve(self.best.step), self.found.shape
            plan = plan.through(step, "with_unmet_pairs", unmet=self.results[1])
            node = plan.node(step)
            assert isinstance(node, Step)
            names = {"id": Raw(shape.left.output), "other_id": Raw(shape.right.output)}
            plan = plan.bind({step: replace(node, values=names)})
        return plan.bind(self.best.instead)

    @contextmanager
    def lent(self, plan: Plan, first: Any, end: Any) -> Iterator[Plan]:
        """A `rewired` plan with the results for the ids from `first` to before `end`."""
        with ExitStack() as stack:
            views = [stack.enter_context(self.engine.lent(t)) for t in self._tables(first, end)]
            yield plan.bind(dict(zip(self.results, map(self._typed, views), strict=False)))

    def _tables(self, first: Any, end: Any) -> Sequence["pa.Table"]:
        from recsql.jobs.products.best import BestPairs

        if not (self.best and isinstance(self.product, BestPairs)):
            return [self.product.table(first, end)]
        test = between(self.plan, self.found.shape.left.output, first, end)

        def block_of(relation: str | None) -> "pa.Table | None":
            if relation is None:
                return None
            ids = _ids(self.found)
            query = f"select {ids} from ({self.plan.render(relation)}) as pairs({ids})"
            return self.engine.arrow(f"{query} where {test}" if test else query)

        return self.product.tables(
            first, end, block_of(self.best.without), block_of(self.best.only)
        )

    def _typed(self, table: str) -> Source:
        """Arrow holds a UUID as text."""
        shape, product = self.found.shape, self.product
        columns = {"id": (shape.left, product.left), "other_id": (shape.right, product.right)}
        uuids = [
            f"cast({column} as uuid) as {column}"
            for column, (declared, operand) in columns.items()
            if operand.ids.is_text and declared.id.removeprefix("other_") in self.plan.not_text
        ]
        return Source(f"(select * replace ({', '.join(uuids)}) from {table})" if uuids else table)


def handed_over(
    engine: Engine, plan: Plan, bests: dict[str, Best | None], kept: Operands, *, in_block: bool
) -> list[Sum]:
    """A product for each of the named sums, unless SQL must or may as well compute it: the engine
    is in another process, the inputs outgrow memory, or all the sums are small.

    `kept` carries operands from one block of a job to the next. The inputs of a sum `in_block`
    are known to fit in memory.
    """
    if not engine.shares_memory:
        return []
    found = {name: shape for name in bests if (shape := shortcuts.pair_sum(plan, name))}
    for query in kept.keys() - {q for each in found.values() for q in _queries(plan, each)}:
        del kept[query]
    read = {}
    for name, best in bests.items():
        if best and (found[name].wanted or not _is_row_by_row(plan, name, best.step)):
            best = None
        if operands := _operands(engine, plan, found[name], best, kept, in_block):
            read[name] = best, operands
    if not in_block and all(_is_small(*operands) for _, operands in read.values()):
        return []
    return [_sum(engine, plan, name, found[name], *read[name]) for name in read]


def between(plan: Plan, column: str, first: Any, end: Any) -> str:
    """A test for the ids from `first` to before `end`, which is empty if both are None. Text is
    compared by its bytes, as Python orders it."""
    if column not in plan.not_text:
        column += plan.dialect.byte_order
    tests = []
    for operator, bound in ((">=", first), ("<", end)):
        if bound is not None:
            value = bound if isinstance(bound, int) else str(bound)
            tests.append(f"{column} {operator} {plan.dialect.literal(value)}")
    return " and ".join(tests)


def _ids(found: Found) -> str:
    return f"{found.shape.left.output}, {found.shape.right.output}"


def _is_small(left: "Operand", right: "Operand") -> bool:
    return len(left) + len(right) < SMALL_INPUT and left.joined_rows(right).sum() < SMALL_JOIN


def _is_row_by_row(plan: Plan, name: str, step: str) -> bool:
    """Whether a step is the named sum, or computes one row from each of its rows."""
    while (step := plan.resolve(step)) != name:
        node = plan.node(step)
        if not (isinstance(node, Step) and node.select().row_by_row):
            return False
        (step,) = plan.reads(step)
    return True


def _queries(plan: Plan, found: Found) -> tuple[str, str]:
    """The queries for the rows of the two operands. They are the same in a self-join."""
    node = plan.node(found.joining)
    assert isinstance(node, Step)
    left, right = (
        plan.bind(sum_input=Step(each.query, {"operand": read}, node.values)).render("sum_input")
        for each, read in ((found.shape.left, found.left), (found.shape.right, found.right))
    )
    return left, right


def _operands(
    engine: Engine,
    plan: Plan,
    found: Found,
    best: Best | None,
    kept: Operands,
    in_block: bool,
) -> "tuple[Operand, Operand] | None":
    """None if they do not fit in memory."""
    import pyarrow as pa
    import pyarrow.compute as pc

    from recsql.jobs.products.operands import Numbering, Operand

    def first_column(relation: str) -> "pa.ChunkedArray":
        return engine.arrow(f"select #1 from ({plan.render(relation)})").column(0)

    def numbering(is_right: bool, ids: "pa.ChunkedArray") -> Numbering:
        """With the ids that `offsets` adds, and without those that it or `among` leaves out."""
        assert best
        if best.offsets and is_right:
            ids = first_column(best.offsets[1])
        elif best.offsets:
            more = first_column(best.offsets[0]).cast(ids.type)
            ids = pa.chunked_array([*ids.chunks, *more.chunks], ids.type)
        if best.among and is_right:
            ids = ids.filter(pc.is_in(ids, first_column(best.among).cast(ids.type)))
        return Numbering(ids)

    room, operands = (engine.memory() or 0) // _BYTES_PER_OPERAND_ROW, []
    is_renumbered = bool(best and (best.among or best.offsets))
    for is_right, query in zip((False, True), _queries(plan, found), strict=True):
        if is_renumbered or (operand := kept.get(query)) is None:
            # A limit would keep DuckDB from reading in parallel.
            rows = engine.arrow(query if in_block else f"{query} limit {room}")
            if len(rows) >= room and not in_block:
                return None
            if is_renumbered:
                operand = Operand(
                    rows, found.shape.n_join_keys, numbering(is_right, rows.column(0))
                )
            else:
                operand = kept[query] = Operand(rows, found.shape.n_join_keys)
        operands.append(operand)
        if (room := room - len(operand)) <= 0 and not in_block:
            return None
    return operands[0], operands[1]


def _sum(
    engine: Engine,
    plan: Plan,
    name: str,
    found: Found,
    best: Best | None,
    operands: "tuple[Operand, Operand]",
) -> Sum:
    from recsql.jobs.products.best import BestPairs, Ranking
    from recsql.jobs.products.product import GivenPairs, Product

    def rows(relation: str) -> "pa.Table":
        return engine.arrow(plan.render(relation))

    inputs = found.shape, *operands, engine.workers(), found.nearest
    if found.wanted:
        pairs = engine.arrow(plan.render(found.wanted, _ids(found)))
        return Sum(engine, plan, name, found, GivenPairs(*inputs, pairs))
    if not best:
        return Sum(engine, plan, name, found, Product(*inputs))
    plain = found.shape.columns.get(best.column) if plan.resolve(best.step) == name else None
    counts = best.only and f"select #1, count(*) from ({plan.render(best.only)}) group by 1"
    ranking = Ranking(
        best.k,
        partial(_evaluated, engine, plan, name, found, best) if plain is None else plain,
        (rows(best.offsets[0]), rows(best.offsets[1])) if best.offsets else None,
        rows(best.scales) if best.scales else None,
        engine.arrow(counts) if counts else None,
    )
    return Sum(engine, plan, name, found, BestPairs(*inputs, ranking), best)


def _finishing(plan: Plan, name: str, found: Found) -> Plan:
    """Let the step compute its columns from sums that are bound to `name_sums`."""
    node = plan.node(name)
    assert isinstance(node, Step)
    return plan.instead({name: Step(found.shape.finish, {"sums": f"{name}_sums"}, node.values)})


def _evaluated(
    engine: Engine, plan: Plan, name: str, found: Found, best: Best, sums: "dict[str, Array]"
) -> "Array":
    """Let SQL compute the column to rank by, where that is a formula of several sums. Each row's
    position passes through the formula in place of its id, so the rows may return in any order."""
    import numpy as np
    import pyarrow as pa

    positions = np.arange(len(sums["s0"]), dtype=np.int32)
    with engine.lent(pa.table({"id": positions, "other_id": positions} | sums)) as view:
        plan = _finishing(plan, name, found).bind({f"{name}_sums": Source(view)})
        columns = f"{found.shape.left.output}, cast({best.column} as double)"
        rows = engine.arrow(plan.render(best.step, columns))
    values = np.empty(len(positions))
    values[rows.column(0).to_numpy()] = rows.column(1).to_numpy()
    return values
