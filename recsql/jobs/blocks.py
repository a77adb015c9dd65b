"""Jobs that compute a large relation for one range of ids at a time."""

from collections.abc import Generator, Iterable, Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

from recsql.errors import RecsqlError
from recsql.jobs import shortcuts
from recsql.jobs.job import Best, Job, Split
from recsql.jobs.sums import Operands, Sum, between, handed_over
from recsql.plans.dialects import Raw
from recsql.plans.plan import Plan, Step

_MAX_BLOCK_ROWS = 2**22
_BYTES_PER_BLOCK_ROW = 512
_BYTES_PER_STORED_PAIR = 48  # at worst in scratch and once more, compressed, in the database
_MANY_STEPS = 6
_PAIRS_PER_ROW = 100  # a guess, where SQL makes the sums


@dataclass(frozen=True)
class _Work:
    """How a target is computed in blocks. `cuts` has, for each relation that is cut, its id column
    and the joined rows that a row causes. `pending` are the sums over pairs that no block has read
    yet, and `sums` those of them that are in the hands of a product. The `slices` are cut first,
    by item."""

    plan: Plan
    target: str
    best: Best | None
    cuts: Mapping[str, tuple[str, float]]
    pending: tuple[str, ...]
    slices: tuple[str, ...] = ()
    sums: tuple[Sum, ...] = ()
    operands: Operands = field(default_factory=dict)

    @property
    def innermost(self) -> list[str]:
        return [s for s in self.pending if not {*self.plan.closure(s)[:-1]} & {*self.pending}]


class BlockJob(Job):
    def compute(self, plan: Plan, name: str, split: Split | None = None) -> Plan:
        split = split or Split("Fitting")
        work = self._planned(plan, plan.resolve(name), split)
        if isinstance(work, Plan):
            return work
        if (key := work.plan.render(work.target)) not in self.tables:
            self._fill(key, self._blocks(*self._divided(work), split.label))
        return work.plan.instead({work.target: self.tables[key]})

    def parts(self, plan: Plan, name: str) -> Iterable[str]:
        """A sum that a product makes comes block by block, with no scratch table: the product
        holds all its inputs. Any other relation is computed now."""
        name = plan.resolve(name)
        work = self._planned(plan, name, Split("Fitting"))
        if isinstance(work, Plan):
            return [work.render(name)]
        work, ranges = self._divided(work)
        blocks = self._cleanup.enter_context(closing(self._blocks(work, ranges, "Fitting")))
        if self.engine is self.home and [each.name for each in work.sums] == [name]:
            return blocks
        self._fill(key := work.plan.render(name), blocks)
        return [f"select * from {self.tables[key].sql}"]

    def _planned(self, plan: Plan, name: str, split: Split) -> "Plan | _Work":
        """Compute what comes before a relation's blocks, or all of it if it needs none."""
        if not isinstance(node := plan.node(name), Step):
            return self.materialize(plan, name)
        reached = plan.closure(name)
        cuts = {plan.resolve(r): ("user_id", rows) for r, rows in split.cuts.items()}
        cuts = {cut: how for cut, how in cuts.items() if cut in reached}
        plan = self.ahead(plan, name)
        for cut in cuts:
            plan = plan if self._is_light(plan, cut) else self.compute(plan, cut)
        sums = [part for part in plan.closure(name) if shortcuts.pair_sum(plan, part)]
        under = {part: {*plan.closure(part)[:-1]} for part in sums}
        outermost = {*sums}.difference(*under.values()) if node.blockwise else {name}
        pending = [part for part in sums if part in outermost or under[part] & cuts.keys()]
        for part in sums:
            plan = plan if part in pending else self.compute(plan, part)
        if not cuts and not pending:
            return self.materialize(self.share(plan, name, ()), name)
        slices = split.slices if pending and self.engine.shares_memory else ()
        work = _Work(plan, name, split.best, cuts, tuple(pending), tuple(map(plan.resolve, slices)))
        for part in work.innermost:
            plan = self._with_sides(plan, part, work)
        return replace(work, plan=plan)

    def _with_sides(self, plan: Plan, name: str, work: _Work) -> Plan:
        """Keep an input of a sum that takes many steps, since another sum may read it too."""
        found = shortcuts.pair_sum(plan, name)
        assert found
        read_once = found.is_self_join and found.left not in plan.closure(work.target, stop=[name])
        plan = self.share(plan, found.left if read_once else name, ())
        for side in (found.left, found.right):
            under = plan.closure(side)
            n_steps = sum(isinstance(plan.node(each), Step) for each in under)
            if n_steps >= _MANY_STEPS and not {*under}.intersection(work.cuts):
                plan = self.materialize(plan, side)
        return plan

    @staticmethod
    def _is_light(plan: Plan, name: str) -> bool:
        nodes = map(plan.node, plan.closure(name))
        return all(node.select().plain for node in nodes if isinstance(node, Step))

    def _fill(self, key: str, queries: Generator[str, None, None]) -> None:
        with closing(queries):
            self.tables[key] = self.source(self.engine.scratch(next(queries)))
            self.append(self.tables[key].sql, queries)
        self.engine.analyze(self.tables[key].sql)

    def _blocks(
        self, work: _Work, ranges: list[tuple[Any, Any]], label: str
    ) -> Generator[str, None, None]:
        results = (name for each in work.sums for name in each.results)
        plan = self.share(work.plan, work.target, {*work.slices, *work.cuts, *results})
        work = replace(work, plan=plan, operands={})
        with self.progress(label, len(ranges)) as advance:
            for bounds in ranges:
                yield from self._queries(work, *bounds)
                advance()

    def _divided(self, work: _Work) -> tuple[_Work, list[tuple[Any, Any]]]:
        """Hand over the innermost sums, and find the range of ids of each block."""
        plan, names, memory = work.plan, work.innermost, self.engine.memory()
        budget = min(memory // _BYTES_PER_BLOCK_ROW, _MAX_BLOCK_ROWS) if memory else _MAX_BLOCK_ROWS
        if work.slices:
            return work, _ranges(self._starts(plan, work.slices[0], "item_id", 1, budget))
        bests = {name: work.best or _own_best(plan, work.target, name) for name in names}
        sums = handed_over(self.engine, plan, bests, work.operands, in_block=bool(work.sums))
        left_to_sql = [name for name in names if name not in [each.name for each in sums]]
        if left_to_sql and not work.cuts:
            work = _cut_at_join(work, left_to_sql[0])
        for each in sums:
            work = replace(work, plan=each.rewired(work.plan))
        work = replace(work, sums=tuple(sums))
        starts = {start for each in work.sums for start in each.product.starts(budget)}
        if names and not left_to_sql:
            if names == [work.target] and not work.cuts:
                self._check_disk(work.sums[0].product.n_pairs)
            work = replace(work, pending=tuple(s for s in work.pending if s not in names))
        else:
            work = replace(work, pending=())
            for cut, how in work.cuts.items():
                starts.update(self._starts(work.plan, cut, *how, budget))
        return work, _ranges(starts)

    def _queries(self, work: _Work, first: Any, end: Any) -> Generator[str, None, None]:
        """The target's rows for a range of ids. A sum that reads another divides it further."""
        with ExitStack() as lent:
            block = work.plan
            columns = {cut: column for cut, (column, _) in work.cuts.items()}
            for cut, column in (dict.fromkeys(work.slices, "item_id") or columns).items():
                block = _within(block, cut, column, first, end)
            for each in work.sums:
                block = lent.enter_context(each.lent(block, first, end))
            if work.pending:
                inner, ranges = self._divided(replace(work, plan=block, slices=()))
                for bounds in ranges:
                    yield from self._queries(inner, *bounds)
            elif any(each.best for each in work.sums):
                yield block.render(work.target)
            else:
                yield shortcuts.with_heaps(block, work.target).render(work.target)

    def _starts(self, plan: Plan, name: str, column: str, cost: float, budget: int) -> list[Any]:
        cut = Step("select :column as id from whole", {"whole": name}, {"column": Raw(column)})
        plan = plan.bind(cut=cut).set(block_rows=max(budget / cost, 1.0))
        return [start for (start,) in self.engine.run(plan.render("block_starts")).rows]

    def _check_disk(self, n_pairs: float) -> None:
        needed, free = n_pairs * _BYTES_PER_STORED_PAIR, self.engine.free_disk()
        if free is not None and needed > free + (self.engine.memory() or 0) / 32:
            raise RecsqlError(
                f"This model keeps every item pair: about {n_pairs:,.0f} of them, or "
                f"{needed / 1e9:.1f} GB, and {free / 1e9:.1f} GB are free on the disk. "
                "Use residual_knn or rp3beta, which keep k neighbours per item."
            )


def _ranges(starts: Iterable[Any]) -> list[tuple[Any, Any]]:
    return list(pairwise([None, *sorted(starts)[1:], None]))


def _own_best(plan: Plan, target: str, name: str) -> Best | None:
    """The top k that is all the target is."""
    top, found = shortcuts.top(plan, target), shortcuts.pair_sum(plan, name)
    if top and found and top[0].groups == (found.shape.left.output,):
        return Best(plan.reads(target)[0], top[0].column, top[1])
    return None


def _cut_at_join(work: _Work, name: str) -> _Work:
    """Where SQL makes a sum, its first input is cut."""
    found = shortcuts.pair_sum(work.plan, name)
    assert found
    side = found.shape.left
    plan = work.plan.rewired(found.joining, side.input.alias, "select * from unfiltered")
    cuts = {f"{found.joining}_{side.input.alias}": (side.id, _PAIRS_PER_ROW)}
    return replace(work, plan=plan, cuts=cuts)


def _within(plan: Plan, name: str, column: str, first: Any, end: Any) -> Plan:
    """Cut a relation down to a range of ids."""
    if not (test := between(plan, column, first, end)):
        return plan
    plan = plan.through(name, "select * from unfiltered where :test")
    node = plan.node(name)
    assert isinstance(node, Step)
    return plan.bind({name: replace(node, values={"test": Raw(test)})})
