"""A relation of pairs in which one order gives the other is computed, and stored, in one."""

from recsql.plans.plan import Plan, Source, inline


def with_upper_half(plan: Plan, name: str) -> Plan:
    """Binds `upper_half`."""
    return plan.bind(symmetric_pairs=plan.node(plan.resolve(name))).set(sum_first=False)


def from_upper_half(plan: Plan, name: str, half: Source | None = None) -> Plan:
    """Read the relation from its upper half: a table, or else a step.

    The mirrored half has no filter, since PostgreSQL could not use an index through one.
    """
    name = plan.resolve(name)
    plan = plan.bind(upper_half=half) if half else with_upper_half(plan, name)
    return plan.bind({name: inline(f"both_{name}")})
