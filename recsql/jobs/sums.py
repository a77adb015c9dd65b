"""Hand a plan's sums over pairs to products, and let the plan read their results."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

from recsql.jobs import shortcuts, sum_inputs
from recsql.jobs.job import Best, Job
from recsql.jobs.ranges import EVERY_ID, Range, block_starts
from recsql.jobs.shortcuts import Found
from recsql.jobs.sum_inputs import Operands, Reader, rows_in
from recsql.plans.dialects import Raw
from recsql.plans.plan import Plan, Source, Step

if TYPE_CHECKING:
    import pyarrow as pa

    from recsql.jobs.products.best import Ranking
    from recsql.jobs.products.nearest import NearestVectors
    from recsql.jobs.products.operands import Array
    from recsql.jobs.products.product import Product

# SQL finishes a sum that reads and joins fewer rows than these before the kernels are imported.
SMALL_INPUT, SMALL_JOIN = 50_000, 500_000
_BLOCK_JOINED_ROWS = 2**30  # between two reports of progress


@dataclass(frozen=True)
class Sum:
    """The step `name` of `plan`, computed by products of the operands that `left` and `right`
    read. With `best`, it gives only those pairs."""

    job: Job
    plan: Plan
    name: str
    found: Found
    best: Best | None
    left: Reader
    right: Reader

    @property
    def is_small(self) -> bool:
        left: Any = self.left.whole
        right = self.right.whole
        if left is None or right is None or len(left) + len(right) >= SMALL_INPUT:
            return False
        return bool(left.n_joined_rows(right) < SMALL_JOIN)

    @property
    def results(self) -> tuple[str, str]:
        """The names under which a plan reads the pairs that meet, and those that do not."""
        return f"{self.name}_sums", f"{self.name}_unmet"

    def blocks(self, n_rows: int) -> tuple[list[Any], float]:
        """The first id of each block of about that many pairs, and about how many pairs there are
        besides given ones."""
        import numpy as np

        from recsql.jobs.products.product import edges

        starts, total = [ids.first for ids in self.left.ranges[1:]], 0.0
        if self.found.wanted:
            column = self.found.shape.left.output
            starts += block_starts(self.job.engine, self.plan, self.found.wanted, column, n_rows)
            return starts, total
        for ids in self.left.ranges:
            n_pairs: Any = 0
            for product in self._products(ids):
                if self.best:  # Each part of the right operand gives about as many as the first.
                    n_pairs = product.n_pairs * len(self.right.ranges)
                    break
                n_pairs = n_pairs + product.n_pairs
            shares = n_pairs / n_rows
            if self.right.whole is not None:  # If not, each block costs a pass over all of it.
                shares = np.maximum(shares, product.joined_rows / _BLOCK_JOINED_ROWS)
            starts += product.left.ids.ids.take(edges(shares)[:-1]).to_pylist()
            total += float(n_pairs.sum())
        return starts, total

    def rewired(self, plan: Plan) -> Plan:
        """A plan in which the step reads the results, which `lent` then binds for each block."""
        plan = self._finishing(plan).bind(dict.fromkeys(self.results, Source("not_yet_computed")))
        if not self.best:
            return plan
        if self.best.offsets:
            step, shape = plan.resolve(self.best.step), self.found.shape
            plan = plan.through(step, "with_unmet_pairs", unmet=self.results[1])
            node = plan.node(step)
            assert isinstance(node, Step)
            names = {"first": Raw(shape.left.output), "second": Raw(shape.right.output)}
            plan = plan.bind({step: replace(node, values=names)})
        return plan.bind(self.best.instead)

    @contextmanager
    def lent(self, plan: Plan, ids: Range) -> Iterator[Plan]:
        """A `rewired` plan with the results for a range of ids."""
        import pyarrow as pa

        without, only = (self.best.without, self.best.only) if self.best else (None, None)
        pairs = [rows_in(self.job, self.plan, r, 2, ids) if r else None for r in (without, only)]
        products = self._products(ids)
        if self.found.wanted:
            wanted = self._given_pairs(self.found.wanted, ids)
            parts = [[cast("Product", product).given(wanted)] for product in products]
        else:
            parts = [product.tables(ids.first, ids.end, *pairs) for product in products]
        if self.left.whole is None or self.right.whole is None:
            sum_inputs.release_freed_memory()
        with ExitStack() as stack:
            for name, tables in zip(self.results, zip(*parts, strict=True), strict=False):
                rows = pa.concat_tables(tables)
                view = stack.enter_context(self.job.engine.lent(rows))
                plan = plan.bind({name: self._typed(view, rows)})
            yield plan

    def _given_pairs(self, relation: str, ids: Range) -> "pa.Table":
        first, second = self.found.shape.left.output, self.found.shape.right.output
        pairs = self.plan.render(relation, f"{first}, {second}")
        return self.job.engine.arrow(f"{pairs} where {ids.test(self.plan, first)}")

    def _finishing(self, plan: Plan) -> Plan:
        """Let the step compute its columns from the sums in the first of `results`."""
        node = plan.node(self.name)
        assert isinstance(node, Step)
        finish = Step(self.found.shape.finish, {"sums": self.results[0]}, node.values)
        return plan.instead({self.name: finish})

    def _typed(self, view: str, rows: "pa.Table") -> Source:
        """Arrow holds a UUID as text."""
        columns = {"id": self.found.shape.left, "other_id": self.found.shape.right}
        uuids = [
            f"cast({column} as uuid) as {column}"
            for column, read in columns.items()
            if "string" in str(rows[column].type)
            and read.id.removeprefix("other_") in self.plan.not_text
        ]
        return Source(f"(select * replace ({', '.join(uuids)}) from {view})" if uuids else view)

    def _products(self, ids: Range) -> Iterator["Product | NearestVectors"]:
        """The products that between them have the pairs of a range of ids: one for each part of
        the right operand. The best pairs of each part include the best of all."""
        if self.left.whole is not None and self.right.whole is not None:
            yield self._whole_product
            return
        left = self.left.read(ids)
        for others in self.right.ranges:
            yield self._product(left, self.right.read(others))

    @cached_property
    def _whole_product(self) -> "Product | NearestVectors":
        return self._product(self.left.read(EVERY_ID), self.right.read(EVERY_ID))

    def _product(self, left: Any, right: Any) -> "Product | NearestVectors":
        """The operands are `Vectors` if the shape is dense, and otherwise `Operand`s."""
        from recsql.jobs.products.best import BestPairs
        from recsql.jobs.products.product import Product

        if self.found.shape.is_dense:
            from recsql.jobs.products.nearest import NearestVectors

            assert self.best
            return NearestVectors(left, right, self.job.engine.workers(), self.best.k)
        inputs = self.found.shape, left, right, self.job.engine.workers(), self.found.nearest
        return BestPairs(*inputs, self._ranking) if self.best else Product(*inputs)

    @cached_property
    def _ranking(self) -> "Ranking":
        from recsql.jobs.products.best import Ranking

        def rows(relation: str, n_columns: int) -> "pa.Table":
            return rows_in(self.job, self.plan, relation, n_columns, EVERY_ID)

        best, plan = self.best, self.plan
        assert best
        is_the_sum = plan.resolve(best.step) == self.name
        column = self.found.shape.columns.get(best.column) if is_the_sum else None
        counts = best.only and f"select #1, count(*) from ({plan.render(best.only)}) group by 1"
        return Ranking(
            k=best.k,
            value=column if column is not None else _Formula(self, best),
            offsets=(rows(best.offsets[0], 1), rows(best.offsets[1], 2)) if best.offsets else None,
            scales=rows(best.scales, 2) if best.scales else None,
            n_allowed=self.job.engine.arrow(counts) if counts else None,
        )


class _Formula:
    """Lets SQL compute the column to rank by, where that is more than one of the sums."""

    def __init__(self, total: Sum, best: Best) -> None:
        self._engine, self._plan = total.job.engine, total._finishing(total.plan)
        self._sums, self._step = total.results[0], best.step
        self._columns = f"{total.found.shape.left.output}, cast({best.column} as double)"

    def __call__(self, sums: "dict[str, Array]") -> "Array":
        """Each row's position passes through the formula in place of its id, so the rows may
        come back in any order."""
        import numpy as np
        import pyarrow as pa

        positions = np.arange(len(sums["s0"]), dtype=np.int32)
        with self._engine.lent(pa.table({"id": positions, "other_id": positions} | sums)) as view:
            plan = self._plan.bind({self._sums: Source(view)})
            rows = self._engine.arrow(plan.render(self._step, self._columns))
        values = np.empty(len(positions))
        values[rows.column(0).to_numpy()] = rows.column(1).to_numpy()
        return values


def handed_over(
    job: Job, plan: Plan, bests: Mapping[str, Best | None], kept: Operands, *, in_block: bool
) -> list[Sum]:
    """A `Sum` for each of the named steps, or else none, if SQL must or may as well compute them:
    the engine is in another process, all of them are small, or more than a plain top k is read
    of a dense one.

    `kept` carries operands from one block of a job to the next. A sum `in_block` reads one block
    of another sum's results.
    """
    if not job.engine.shares_memory:
        return []
    sums = []
    for name, best in bests.items():
        found = shortcuts.pair_sum(plan, name)
        assert found
        if best and (found.wanted or not _is_row_by_row(plan, name, best.step)):
            best = None
        if found.shape.is_dense and not (best and best == Best(name, best.column, best.k)):
            return []
        sums.append(Sum(job, plan, name, found, best, *sum_inputs.readers(job, plan, found, best)))
    for query in kept.keys() - {r.query for each in sums for r in (each.left, each.right)}:
        del kept[query]
    for each in sums:
        sum_inputs.load(each.left, each.right, kept, left_fits=in_block)
    return sums if in_block or not all(each.is_small for each in sums) else []


def _is_row_by_row(plan: Plan, name: str, step: str) -> bool:
    """Whether a step is the named sum, or computes one row from each of its rows."""
    while (step := plan.resolve(step)) != name:
        node = plan.node(step)
        if not (isinstance(node, Step) and node.select().row_by_row):
            return False
        (step,) = plan.reads(step)
    return True
