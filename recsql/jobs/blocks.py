"""Jobs that compute a large relation in blocks, each for one range of ids."""

from collections.abc import Generator, Iterable, Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace

from recsql.errors import RecsqlError
from recsql.jobs import shortcuts
from recsql.jobs.job import Best, Job, Split
from recsql.jobs.ranges import Range, block_starts, ranges
from recsql.jobs.sum_inputs import Operands
from recsql.jobs.sums import Sum, handed_over
from recsql.plans.plan import Plan, Step

_MAX_BLOCK_ROWS = 2**22
_BYTES_PER_BLOCK_ROW = 512
_BYTES_PER_STORED_PAIR = 48  # at worst in scratch and once more, compressed, in the database
_MANY_STEPS = 6
_PAIRS_PER_ROW = 100  # a guess, where SQL makes the sums


@dataclass(frozen=True)
class _Work:
    """How the relation `target` is computed in blocks."""

    plan: Plan
    target: str
    best: Best | None
    #: The relations to cut into blocks, each with its id column and the work that a row causes.
    cuts: Mapping[str, tuple[str, float]]
    #: The sums over pairs that are neither in the hands of a product nor left to SQL yet.
    pending: tuple[str, ...]
    #: The relations to cut by item, before anything else is done.
    slices: tuple[str, ...] = ()
    #: The sums that products compute for each block.
    sums: tuple[Sum, ...] = ()
    operands: Operands = field(default_factory=dict)

    @property
    def innermost(self) -> list[str]:
        """The pending sums that read no other pending sum."""
        pending = set(self.pending)
        return [name for name in self.pending if pending.isdisjoint(self.plan.closure(name)[:-1])]


class BlockJob(Job):
    """A job whose memory does not grow with the number of pairs. It takes three steps: `_planned`
    computes what all blocks need, `_divided` finds the blocks, and `_queries` gives the SQL of one.
    """

    def compute(self, plan: Plan, name: str, split: Split | None = None) -> Plan:
        split = split or Split("Fitting")
        work = self._planned(plan, plan.resolve(name), split)
        if isinstance(work, Plan):
            return work
        if (key := work.plan.render(work.target)) not in self.tables:
            self._fill(key, self._blocks(*self._divided(work), split.label))
        return work.plan.instead({work.target: self.tables[key]})

    def parts(self, plan: Plan, name: str) -> Iterable[str]:
        """A sum that a product computes comes block by block, with no scratch table, since the
        product has all that it needs. Any other relation is computed now."""
        name = plan.resolve(name)
        planned = self._planned(plan, name, Split("Fitting"))
        if isinstance(planned, Plan):
            return [planned.render(name)]
        work, blocks = self._divided(planned)
        queries = self._cleanup.enter_context(closing(self._blocks(work, blocks, "Fitting")))
        if self.engine is self.home and [each.name for each in work.sums] == [name]:
            return queries
        self._fill(key := planned.plan.render(name), queries)
        return [f"select * from {self.tables[key].sql}"]

    def _planned(self, plan: Plan, name: str, split: Split) -> "Plan | _Work":
        """Compute what comes before a relation's blocks, or all of it if it needs none."""
        if not isinstance(node := plan.node(name), Step):
            return self.materialize(plan, name)
        reached = plan.closure(name)
        cuts = {plan.resolve(cut): ("user_id", rows) for cut, rows in split.cuts.items()}
        cuts = {cut: how for cut, how in cuts.items() if cut in reached}
        plan = self.ahead(plan, name)
        for cut in cuts:
            if not _is_cheap(plan, cut):
                plan = self.compute(plan, cut)
        # A sum is computed block by block if it is the target, if it depends on what is cut, or
        # if it is the last one under a blockwise step. Any other is computed whole, now.
        sums = [part for part in plan.closure(name) if shortcuts.pair_sum(plan, part)]
        under = {part: set(plan.closure(part)[:-1]) for part in sums}
        outermost = set(sums).difference(*under.values()) if node.blockwise else {name}
        pending = [part for part in sums if part in outermost or under[part] & cuts.keys()]
        for part in sums:
            if part not in pending:
                plan = self.compute(plan, part)
        if not cuts and not pending:
            return self.materialize(self.share(plan, name, ()), name)
        slices = split.slices if pending and self.engine.shares_memory else ()
        work = _Work(plan, name, split.best, cuts, tuple(pending), tuple(map(plan.resolve, slices)))
        for part in work.innermost:
            plan = self._with_inputs_ready(plan, part, work)
        return replace(work, plan=plan)

    def _with_inputs_ready(self, plan: Plan, name: str, work: _Work) -> Plan:
        """Store what the two inputs of a sum share. Also store an input that takes many steps,
        since another sum may read it too."""
        found = shortcuts.pair_sum(plan, name)
        assert found
        read_once = found.is_self_join and found.left not in plan.closure(work.target, stop=[name])
        plan = self.share(plan, found.left if read_once else name, ())
        for relation in (found.left, found.right):
            under = plan.closure(relation)
            n_steps = sum(isinstance(plan.node(each), Step) for each in under)
            if n_steps >= _MANY_STEPS and work.cuts.keys().isdisjoint(under):
                plan = self.materialize(plan, relation)
        return plan

    def _divided(self, work: _Work) -> tuple[_Work, list[Range]]:
        """Hand the innermost sums to products, if they take them, and find each block's ids."""
        engine, plan, names = self.engine, work.plan, work.innermost
        n_rows = _MAX_BLOCK_ROWS
        if memory := engine.memory():
            n_rows = min(memory // _BYTES_PER_BLOCK_ROW, n_rows)
        if work.slices:
            return work, ranges(block_starts(engine, plan, work.slices[0], "item_id", n_rows))
        bests = {name: work.best or _own_best(plan, work.target, name) for name in names}
        starts = []
        if sums := handed_over(self, plan, bests, work.operands, in_block=bool(work.sums)):
            for each in sums:
                own_starts, n_pairs = each.blocks(n_rows)
                starts += own_starts
                plan = each.rewired(plan)
                if each.name == work.target and not work.cuts:
                    self._check_disk(n_pairs)
            pending = tuple(name for name in work.pending if name not in names)
            return replace(work, plan=plan, sums=tuple(sums), pending=pending), ranges(starts)
        work = replace(work if work.cuts else _cut_at_join(work, names[0]), sums=(), pending=())
        for cut, (column, cost) in work.cuts.items():
            starts += block_starts(engine, work.plan, cut, column, n_rows / cost)
        return work, ranges(starts)

    def _blocks(self, work: _Work, blocks: list[Range], label: str) -> Generator[str, None, None]:
        """The queries of all blocks. Each must be run before the next is taken."""
        results = (name for each in work.sums for name in each.results)
        plan = self.share(work.plan, work.target, {*work.slices, *work.cuts, *results})
        work = replace(work, plan=plan, operands={})
        with self.progress(label, len(blocks)) as advance:
            for ids in blocks:
                yield from self._queries(work, ids)
                advance()

    def _queries(self, work: _Work, ids: Range) -> Generator[str, None, None]:
        """The target's rows for a range of ids. A sum that reads another divides it further."""
        with ExitStack() as lent:
            block = work.plan
            columns = {cut: column for cut, (column, _) in work.cuts.items()}
            for cut, column in (dict.fromkeys(work.slices, "item_id") or columns).items():
                block = ids.cut(block, cut, column)
            for each in work.sums:
                block = lent.enter_context(each.lent(block, ids))
            if work.pending:
                inner, blocks = self._divided(replace(work, plan=block, slices=()))
                for inner_ids in blocks:
                    yield from self._queries(inner, inner_ids)
            elif any(each.best for each in work.sums):
                yield block.render(work.target)
            else:
                yield shortcuts.with_heaps(block, work.target).render(work.target)

    def _fill(self, key: str, queries: Generator[str, None, None]) -> None:
        with closing(queries):
            self.tables[key] = self.source(self.engine.scratch(next(queries)))
            self.append(self.tables[key].sql, queries)
        self.engine.analyze(self.tables[key].sql)

    def _check_disk(self, n_pairs: float) -> None:
        needed, free = n_pairs * _BYTES_PER_STORED_PAIR, self.engine.free_disk()
        if free is not None and needed > free + (self.engine.memory() or 0) / 32:
            raise RecsqlError(
                f"This model keeps every item pair: about {n_pairs:,.0f} of them, or "
                f"{needed / 1e9:.1f} GB, and {free / 1e9:.1f} GB are free on the disk. "
                "Use residual_knn or rp3beta, which keep k neighbours per item."
            )


def _is_cheap(plan: Plan, name: str) -> bool:
    """Whether a relation only picks rows and columns of a table."""
    nodes = map(plan.node, plan.closure(name))
    return all(node.select().plain for node in nodes if isinstance(node, Step))


def _own_best(plan: Plan, target: str, name: str) -> Best | None:
    """What is read of a sum, if the target is a top k for each of the sum's first ids."""
    top, found = shortcuts.top(plan, target), shortcuts.pair_sum(plan, name)
    if not (top and found and top[0].groups == (found.shape.left.output,)):
        return None
    if found.shape.is_dense and top[0].tie != found.shape.right.output:
        return None  # A dense product settles ties itself.
    return Best(plan.resolve(plan.reads(target)[0]), top[0].column, top[1])


def _cut_at_join(work: _Work, name: str) -> _Work:
    """Where SQL computes a sum and nothing else is cut, cut the sum's first input."""
    found = shortcuts.pair_sum(work.plan, name)
    assert found
    first = found.shape.left
    plan = work.plan.rewired(found.joining, first.input.alias, "select * from unfiltered")
    cuts = {f"{found.joining}_{first.input.alias}": (first.id, _PAIRS_PER_ROW)}
    return replace(work, plan=plan, cuts=cuts)
