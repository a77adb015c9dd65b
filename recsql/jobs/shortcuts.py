"""Find the steps of a plan that a job may run its own way: sums over pairs, and top ks."""

from dataclasses import dataclass

from recsql.plans import templates
from recsql.plans.dialects import Raw
from recsql.plans.plan import Plan, Step
from recsql.plans.syntax import Input, PairSum, SumInput, Top


@dataclass(frozen=True)
class Found:
    """A sum over pairs in a plan. The step `joining` joins the relations `left` and `right`.
    `wanted` names the only pairs that are kept, if there is such a relation, and `nearest` is the
    k of a sum over each pair's nearest terms, or else 0."""

    shape: PairSum
    joining: str
    left: str
    right: str
    wanted: str | None
    nearest: int

    @property
    def is_self_join(self) -> bool:
        """Whether one query gives both operands."""
        return (self.left, self.shape.left.query) == (self.right, self.shape.right.query)


def _step(plan: Plan, name: str) -> Step | None:
    node = plan.node(name)
    return node if isinstance(node, Step) else None


def _is_written_join(step: Step) -> bool:
    return step.file in templates.files() and len(step.select().inputs) > 1


def pair_sum(plan: Plan, name: str) -> Found | None:
    """The sum over pairs that a step is marked as. It raises if the step has another shape.

    The step makes the join itself, or reads it through at most a top k and then a filter of pairs.
    Where the plan has put something other than a file's join in that place, such as a table or a
    join that is already cut down to a few pairs, SQL computes the sum, and the result is None.
    """
    summing = joining = _step(plan, name)
    if not (summing and summing.select().is_pair_sum):
        return None

    def below(name: str, step: Step, read: Input) -> str:
        return plan.resolve(plan.target(name, step, read))

    wanted, nearest, k = None, None, 0
    if len(summing.select().inputs) == 1:
        name = below(name, summing, summing.select().inputs[0])
        if (joining := _step(plan, name)) and (kept := top(plan, name)):
            nearest, k = joining.select().source, kept[1]
            name = below(name, joining, joining.select().inputs[0])
        if (joining := _step(plan, name)) and (only := joining.select().pair_filter):
            wanted, name = below(name, joining, only.pairs), below(name, joining, only.rows)
            joining = _step(plan, name)
    if not joining or (joining.file != summing.file and not _is_written_join(joining)):
        return None
    join = None if joining is summing else joining.select().source
    label = f"{summing.part or 'The last SELECT'} in {summing.file}.sql"
    shape = templates.pair_sum(label, summing.select().source, join, nearest)
    left, right = (below(name, joining, each.input) for each in (shape.left, shape.right))
    if shape.given:
        wanted = below(name, joining, shape.given)
    return Found(shape, name, left, right, wanted, k)


def join_columns(shape: PairSum, operand: SumInput) -> tuple[str, ...]:
    """The columns of one operand that the sum joins it by."""
    import sqlglot
    from sqlglot import exp

    select = sqlglot.parse_one(operand.query, "duckdb", into=exp.Select)
    keys = [key.unalias() for key in select.expressions[1 : 1 + shape.n_join_keys]]
    return tuple(key.name for key in keys if isinstance(key, exp.Column))


def top(plan: Plan, name: str) -> tuple[Top, int] | None:
    """The top k that a step is, and its k, if that is known before the query runs."""
    node = _step(plan, name)
    if node and (shape := node.select().top):
        k = {**plan.values, **node.values}[shape.k]
        return (shape, k) if isinstance(k, int) else None
    return None


def with_heaps(plan: Plan, *targets: str) -> Plan:
    """Let each top k behind the targets use sql/jobs/highest.sql, where the engine has heaps."""
    for name in plan.closure(*targets):
        if (found := top(plan, name)) and found[1] <= plan.dialect.max_heap:
            (shape, k), node = found, plan.node(name)
            assert isinstance(node, Step)
            read, kept = node.select().inputs[0], f"{name}_highest"
            words = {"groups": ", ".join(shape.groups), "measure": shape.column, "tie": shape.tie}
            values = {key: Raw(text) for key, text in words.items()} | {"depth": k}
            highest = Step("highest", {"unfiltered": plan.reads(name)[0]}, values)
            plan = plan.instead({name: Step(shape.uncut, {read.alias: kept}, node.values)})
            plan = plan.bind({kept: highest})
    return plan
