"""Jobs on Spark, which divides the work itself but cannot tell how much a join will make."""

from recsql.jobs import shortcuts
from recsql.jobs.job import Job, Split
from recsql.plans.plan import Plan, Source, Step

# An operand of up to this many rows, some tens of megabytes, is sent to every executor.
_MAX_BROADCAST_ROWS = 2_000_000
# A task with this many rows of the left operand has sums that fit in the processor's cache.
_ROWS_PER_TASK = 8_000
_MAX_TASKS = 2_000


class ClusterJob(Job):
    """A sum over pairs makes a hundred times the rows that it reads. Left to itself, Spark sizes
    its tasks by the rows that are read, and shuffles nearly all the rows that are made.

    So this job divides the left operand by its id and broadcasts the right one. Each task then
    holds all pairs of its ids, and neither the sum nor the top k after it needs a shuffle.
    """

    def compute(self, plan: Plan, name: str, split: Split | None = None) -> Plan:
        name = plan.resolve(name)
        if isinstance(plan.node(name), Step):
            plan = self.ahead(plan, name)
            for part in plan.closure(name):
                if (found := shortcuts.pair_sum(plan, part)) and not found.shape.is_dense:
                    plan = self._divided(plan, found)
        return super().compute(plan, name, split)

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
        n_tasks = min(self.count(plan, found.left) // _ROWS_PER_TASK, _MAX_TASKS)
        if n_tasks < 2 or self.count(plan, found.right) > _MAX_BROADCAST_ROWS:
            return plan
        left, right = found.shape.left, found.shape.right
        hints = {
            left.input.alias: (found.left, f"repartition({n_tasks}, {left.id})"),
            right.input.alias: (found.right, "broadcast(operand)"),
        }
        for alias, (operand, hint) in hints.items():
            rows = Source(f"(select /*+ {hint} */ * from {plan.reference(operand)} as operand)")
            plan = plan.rewired(found.joining, alias, "select * from unfiltered")
            plan = plan.bind({f"{found.joining}_{alias}": rows})
        return plan


def _is_hinted(plan: Plan, name: str) -> bool:
    node = plan.node(name)
    return isinstance(node, Source) and node.sql.startswith("(select /*+")
