"""A sum over pairs as PostgreSQL computes it soonest: for one id at a time.

In one pass it would sort or hash many millions of rows on the disk. The sums of one id fit in the
processor's cache, and the operands' indexes find that id's rows.
"""

from dataclasses import replace

from recsql.jobs import shortcuts
from recsql.jobs.shortcuts import Found
from recsql.plans import layout
from recsql.plans.dialects import Raw
from recsql.plans.plan import Plan, Source, Step


def found_in(plan: Plan, name: str) -> Found | None:
    """The sum that a step is, if it joins two operands and keeps all of their pairs."""
    found = shortcuts.pair_sum(plan, name)
    return found if found and not (found.wanted or found.shape.is_dense) else None


def by_id(plan: Plan, name: str, found: Found) -> Plan:
    """The same sum in a lateral subquery. Both operands must be tables. A top k of the sums
    goes into the subquery too, where it sorts few rows."""
    if name != (whole := name.rpartition(".")[0] or name) and plan.reads(whole) == [name]:
        owner = plan.node(whole)
        name = whole if isinstance(owner, Step) and owner.blockwise else name
    left, table = found.shape.left, plan.reference(found.left)
    own_rows = Source(f"(select * from {table} where {left.id} = ids.id)")
    inner = replace(plan.with_input(found.joining, left.input.alias, own_rows), nested=True)
    sums = inner.ctes(name)[1]
    rest = (
        f"sums.* from (select distinct {left.id} as id from {table} order by id) as ids "
        f"cross join lateral {sums} as sums"
    )
    node = plan.node(name)
    assert isinstance(node, Step)
    commented = layout.comment(layout.about(node) or "Summed for one id at a time.")
    values = {**node.values, "rest": Raw(rest)}
    return plan.instead({name: Step(f"{commented}select :rest", values=values)})
