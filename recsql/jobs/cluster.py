"""Jobs on Spark, which divides the work itself but cannot tell how much a join will make."""

from collections.abc import Sequence

from recsql.jobs import sampling, shortcuts
from recsql.jobs.job import Best, Job, Split
from recsql.plans.plan import Computed, Plan, Source, Step

# A table of up to this many rows, some tens of megabytes, may be sent to every executor.
_MAX_BROADCAST_ROWS = 2_000_000
# With more pairs, a task's sums outgrow the processor's cache. With fewer, starting the task costs
# more than its work.
_PAIRS_PER_TASK = 700_000
_MAX_TASKS = 2_000
_BROADCAST = "broadcast(hinted)"


class ClusterJob(Job):
    """A sum over pairs makes a hundred times the rows that it reads. Left to itself, Spark sizes
    its tasks by the rows that are read, and shuffles nearly all the rows that are made.

    So this job divides the left operand by its id and broadcasts the right one. Each task then
    holds all pairs of its ids, and neither the sum nor the top k after it needs a shuffle. If the
    right operand is too large for that, both are divided by their join keys.
    """

    def compute(self, plan: Plan, name: str, split: Split | None = None) -> Plan:
        name = plan.resolve(name)
        if isinstance(plan.node(name), Step):
            plan = self.ahead(plan, name)
            for part in plan.closure(name):
                if (found := shortcuts.pair_sum(plan, part)) and not found.shape.is_dense:
                    plan = self._divided(plan, found)
            if split and split.best:
                plan = self._with_items_broadcast(plan, name, split.best)
        return super().compute(plan, name, split)

    def materialize(self, plan: Plan, name: str) -> Plan:
        name = plan.resolve(name)
        if isinstance(node := plan.node(name), Computed) and node.takes_sample:
            return plan.bind({name: sampling.learned(self, plan, name)})
        return super().materialize(plan, name)

    def copied(self, plan: Plan, name: str) -> Plan:
        """Rows that are only picked from one of the job's own tables cannot change."""
        nodes = [plan.node(each) for each in plan.closure(name)]
        picks_rows = all(node.select().plain for node in nodes if isinstance(node, Step))
        sources = {node for node in nodes if isinstance(node, Source)}
        if picks_rows and sources <= set(self.tables.values()):
            return plan
        return super().copied(plan, name)

    def _divided(self, plan: Plan, found: shortcuts.Found) -> Plan:
        if any(_is_hinted(plan, operand) for operand in (found.left, found.right)):
            return plan
        plan = self.build(plan, [found.left, found.right])
        sides = (found.shape.left, found.shape.right)
        keys = [shortcuts.join_columns(found.shape, side) for side in sides]
        sizes = f"count(*), approx_count_distinct(struct({', '.join(keys[1])}))"
        ((n_right, n_keys),) = self.engine.run(plan.render(found.right, sizes)).rows
        n_pairs = self.count(plan, found.left) * n_right // max(n_keys, 1)
        if (n_tasks := min(n_pairs // _PAIRS_PER_TASK, _MAX_TASKS)) < 2:
            return plan
        hints = [_divided_by([sides[0].id], n_tasks), _BROADCAST]
        if n_right > _MAX_BROADCAST_ROWS:
            hints = [_divided_by(columns, n_tasks) for columns in keys]
        for side, operand, hint in zip(sides, (found.left, found.right), hints, strict=True):
            plan = plan.with_input(found.joining, side.input.alias, _hinted(plan, operand, hint))
        return plan

    def _with_items_broadcast(self, plan: Plan, target: str, best: Best) -> Plan:
        """Broadcast the tables about items, so that a user's scores are filtered and cut in the
        task that summed them."""
        plan = self.build(plan, filter(None, [best.among, best.scales]))
        for name in plan.closure(target):
            if not isinstance(node := plan.node(name), Source) or _is_hinted(plan, name):
                continue
            is_about_items = sampling.is_about_items(self.engine.columns(node.sql))
            if is_about_items and self.count(plan, name) <= _MAX_BROADCAST_ROWS:
                plan = plan.bind({name: _hinted(plan, name, _BROADCAST)})
        return plan


def _divided_by(columns: Sequence[str], n_tasks: int) -> str:
    return f"repartition({', '.join([str(n_tasks), *columns])})"


def _hinted(plan: Plan, name: str, hint: str) -> Source:
    return Source(f"(select /*+ {hint} */ * from {plan.reference(name)} as hinted)")


def _is_hinted(plan: Plan, name: str) -> bool:
    node = plan.node(name)
    return isinstance(node, Source) and node.sql.startswith("(select /*+")
