"""Find the steps of a plan that an engine may run its own way."""

from dataclasses import dataclass

from recsql.plans import templates
from recsql.plans.dialects import Raw
from recsql.plans.plan import Plan, Step
from recsql.plans.syntax import PairSum, Top


@dataclass(frozen=True)
class Found:
    """A sum over pairs. `joining` is the step that joins the relations `left` and `right`, and
    `wanted` names the only pairs that are kept, if there is such a relation. `nearest` is the k
    of a shape that has one."""

    shape: PairSum
    joining: str
    left: str
    right: str
    wanted: str | None
    nearest: int

    @property
    def is_self_join(self) -> bool:
        """Whether one query gives both sides."""
        return (self.left, self.shape.left.query) == (self.right, self.shape.right.query)


def _step(plan: Plan, name: str) -> Step | None:
    node = plan.node(name)
    return node if isinstance(node, Step) else None


def pair_sum(plan: Plan, name: str) -> Found | None:
    summing = joining = _step(plan, name)
    if not summing or "group by" not in summing.select().source:
        return None
    wanted, nearest, k = None, None, 0
    if len(plan.reads(name)) == 1:
        joining = _step(plan, name := plan.resolve(plan.reads(name)[0]))
        if joining and (kept := top(plan, name)):
            nearest, k = joining.select().source, kept[1]
            joining = _step(plan, name := plan.resolve(plan.reads(name)[0]))
        if joining and joining.file == "only_pairs":
            wanted, name = map(plan.resolve, plan.reads(name))
            joining = _step(plan, name)
    if not joining or len(plan.reads(name)) not in (2, 3):
        return None
    terms = None if joining is summing else joining.select().source
    if not (shape := templates.pair_sum(summing.select().source, terms, nearest)):
        return None
    left, right = (plan.target(name, joining, side.input) for side in (shape.left, shape.right))
    if shape.given:
        wanted = plan.resolve(plan.target(name, joining, shape.given))
    return Found(shape, name, plan.resolve(left), plan.resolve(right), wanted, k)


def top(plan: Plan, name: str) -> tuple[Top, int] | None:
    """A top k, and its k if that is known before the query runs."""
    node = _step(plan, name)
    if node and (shape := templates.top(node.select().source)):
        k = {**plan.values, **node.values}[shape.k]
        return (shape, k) if isinstance(k, int) else None
    return None


def with_heaps(plan: Plan, *targets: str) -> Plan:
    """Let heaps find each top k."""
    for name in plan.closure(*targets):
        if (found := top(plan, name)) and found[1] <= plan.dialect.max_heap:
            (shape, k), node = found, plan.node(name)
            assert isinstance(node, Step)
            read, kept = node.select().inputs[0], f"{name}_highest"
            words = {"groups": ", ".join(shape.groups), "measure": shape.column, "tie": shape.tie}
            values = {key: Raw(text) for key, text in words.items()} | {"depth": k}
            highest = Step("highest", {"unfiltered": plan.reads(name)[0]}, values)
            plan = plan.instead({name: Step(shape.rest, {read.alias: kept}, node.values)})
            plan = plan.bind({kept: highest})
    return plan
