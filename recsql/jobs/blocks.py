"""Jobs that work in blocks of bounded size, side by side."""

from dataclasses import replace
from functools import partial

from recsql.engines.base import Engine
from recsql.errors import RecsqlError, RetryError
from recsql.jobs.codes import CodedJob
from recsql.jobs.cutting import Block, Cutter
from recsql.jobs.job import Job, Split
from recsql.plans.halves import from_upper_half, with_upper_half
from recsql.plans.plan import Plan, Source, Step
from recsql.progress import Progress

# Each top k, its form with a heap, and the relation in which that form expects keys.
_HEAPED = {
    "nearest_matches": ("heaped_matches", "weights"),
    "best_weights": ("heaped_weights", "keyed_weights"),
}
_BYTES_PER_PAIR = 48  # in scratch and once more, compressed, in the database
_USUAL_MEMORY = 2**32
_PARTNERS = "right_vectors"

Cuts = dict[str, str]


def open_job(engine: Engine, progress: Progress) -> Job:
    return (BlockJob if engine.works_in_blocks else Job)(engine, progress)


class BlockJob(CodedJob):
    def order(self, plan: Plan, name: str) -> str:
        """Fed in the order of what they are grouped by, the groups stay in cache."""
        orders = {"right_vectors": "id", "neighbour_values": "item_id"}
        return next((order for n, order in orders.items() if name == plan.resolve(n)), "")

    def halve(self, plan: Plan, name: str, kind: str, *, pruned: bool = True) -> Plan | None:
        if plan.resolve("left_vectors") != plan.resolve("right_vectors"):
            return None
        name, cuts = plan.resolve(name), {"left_vectors": "id", _PARTNERS: "id"}
        plan = self.materialize(self.share(plan, "right_vectors", ()), "right_vectors")
        cutter = self._cutter(plan, Split("", cuts, {}, kind), cuts)
        if not pruned:
            self._check_disk(cutter)
        elif not cutter.can_hold_half:
            return None
        half = self.share(with_upper_half(plan, name), "upper_half", list(cuts))
        n_sums = len(self.engine.columns(f"({half.render('sums')})")) - 2
        blocks, dense = cutter.half_pairs(n_sums)
        half = half.set(sum_first=dense)
        table = self._in_blocks(half, "upper_half", "Comparing", cuts, blocks, dense)
        return from_upper_half(half, name, table)

    def compute(self, plan: Plan, name: str, split: Split | None = None) -> Plan:
        name = plan.resolve(name)
        reached = plan.closure(name)
        cuts = {r: column for r, column in (split.cuts if split else {}).items() if r in reached}
        if split is None or not cuts or isinstance(plan.node(name), Source):
            return super().compute(plan, name)
        stored = {r: Source(f"({plan.render(r)})") for r in cuts if plan.is_stored(r)}
        plan = self.share(plan.bind(stored), name, list(cuts))
        if table := self.tables.get(plan.render(name)):
            return plan.bind({name: table})
        cutter = self._cutter(plan, split, cuts)
        if name == plan.resolve("sums"):
            self._check_disk(cutter)
        blocks = (cutter.rows(keyed="candidates" in cuts), False) if split.cost else cutter.pairs()
        return plan.bind({name: self._in_blocks(plan, name, split.label, cuts, *blocks)})

    def _in_blocks(
        self, plan: Plan, name: str, label: str, cuts: Cuts, blocks: list[Block], dense: bool
    ) -> Source:
        query = plan.render(name)
        if query not in self.tables:
            table = self.tables[query] = Source(self.engine.scratch(f"{query} limit 0"))
            plans = [_packed(plan, name), plan] if plan.dialect.max_heap else [plan]
            tasks = [partial(self._insert, table, plans, name, cuts, block) for block in blocks]
            with self.progress(label, len(tasks)) as advance:
                for _ in self.engine.run_blocks(tasks, dense=dense):
                    advance()
            self.engine.analyze(table.sql)
        return self.tables[query]

    def _insert(
        self, table: Source, plans: list[Plan], name: str, cuts: Cuts, block: Block
    ) -> None:
        """A block that runs out of memory, or whose scores overflow a packed key, is tried again
        with the next plan, whose sorts can spill, and then in halves."""
        try:
            query = _within(plans[0], cuts, block).render(name)
            self.engine.run(f"insert into {table.sql} {query}")
        except RetryError:
            middle = (block.first + block.last) // 2
            if plans[1:]:
                self._insert(table, plans[1:], name, cuts, block)
            elif block.first < block.last:
                self._insert(table, plans, name, cuts, replace(block, last=middle))
                self._insert(table, plans, name, cuts, replace(block, first=middle + 1))
            else:
                raise

    def _cutter(self, plan: Plan, split: Split, cuts: Cuts) -> Cutter:
        if split.cost:
            counts = " union all ".join(
                f"select {cuts[r]} as code, count(*) * {float(cost):f} as n_rows "
                f"from {plan.reference(r)} as t where {cuts[r]} is not null group by {cuts[r]}"
                for r, cost in split.cost.items()
                if r in cuts
            )
            query = f"select code, sum(n_rows) from ({counts}) as t group by code order by code"
        else:
            query = plan.render("pair_work", "code, n_rows", "code")
        work = [(code, float(rows)) for code, rows in self.engine.run(query).rows]
        width = max(self._sizes.values()) if split.cost else self._sizes[split.across]
        memory = self.engine.memory() or _USUAL_MEMORY
        return Cutter(work, width, self.engine.workers(), memory, self._n_ratings)

    def _check_disk(self, cutter: Cutter) -> None:
        needed, free = cutter.n_pairs * _BYTES_PER_PAIR, self.engine.free_disk()
        if free is not None and needed > free + cutter.memory / 2:
            raise RecsqlError(
                f"This model keeps every item pair: about {cutter.n_pairs:,.0f} of them, or "
                f"{needed / 1e9:.1f} GB, and {free / 1e9:.1f} GB are free on the disk. "
                "Use residual_knn or rp3beta, which keep k neighbours per item."
            )


def _packed(plan: Plan, target: str) -> Plan:
    """The same steps, with each top k found by one integer key."""
    quicker: dict[str, Step] = {}
    for name in plan.closure(target):
        node = plan.node(name)
        if not isinstance(node, Step) or node.file not in _HEAPED:
            continue
        if {**plan.values, **node.values}["k"] <= plan.dialect.max_heap:
            heaped, keyed = _HEAPED[node.file]
            quicker[name] = Step(heaped, values=node.values)
            quicker[keyed] = Step("keyed_weights", node.inputs)
    return replace(plan, packed=True).bind(quicker)


def _within(plan: Plan, cuts: Cuts, block: Block) -> Plan:
    def cut(name: str, column: str) -> Source:
        first, last = block.first, block.last
        test = f"{column} between {first} and {last}"
        if block.partners and name == _PARTNERS:
            test = "id between {} and {}".format(*block.partners)
        elif block.partners:
            # DuckDB guesses that any filter keeps a fifth of the rows. One more, which it cannot
            # see through, marks this as the smaller side: the one to build a hash table on.
            test += " and sin(id + axis) < 2"
        return Source(f"(select * from {plan.reference(name)} as t where {test})")

    return plan.bind({name: cut(name, column) for name, column in cuts.items()})
