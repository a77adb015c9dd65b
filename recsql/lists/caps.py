"""Keep a list to its caps."""

from collections.abc import Sequence
from dataclasses import replace

from recsql.lists.rules import Cap
from recsql.plans.dialects import Raw
from recsql.plans.plan import Plan, Source, Step, step, union

_UNSETTLED = Source("(select * from rounds where is_settled = 0)")


def capped(plan: Plan, name: str, rows: str, caps: Sequence[Cap]) -> Plan:
    """Binds a name to those of some candidates that the caps leave."""
    if not caps:
        return plan.bind({name: rows})
    if len(caps) == 1:
        within = Step("capped", {"grouped": f"{name}_grouped"}, {"max_per": caps[0].limit})
        return plan.bind({f"{name}_grouped": _grouped(caps[0], rows), name: within})
    ranked = f"{name}_ranked"
    plan = plan.bind({ranked: Step("raw_lists", {"finalists": rows}, {"n": 2**31})})
    for number, cap in enumerate(caps):
        values = {"cap": number, "max_per": cap.limit}
        plan = plan.bind(
            {
                f"cap_{number}_grouped": _grouped(cap, ranked),
                f"cap_{number}": Step("cap_rows", {"grouped": f"cap_{number}_grouped"}, values),
            }
        )
    plan = _settled(plan.bind(cap_round_0=union([f"cap_{number}" for number in range(len(caps))])))
    return plan.bind({name: step("only_allowed", unfiltered=rows, allowed_pairs="within_caps")})


def _grouped(cap: Cap, rows: str) -> Step:
    return replace(cap.grouping, inputs={**cap.grouping.inputs, "unfiltered": rows})


def _settled(plan: Plan) -> Plan:
    """Binds `within_caps` by repeating cap_round.sql. Each round settles at least one place, so
    an engine that cannot repeat it until nothing changes runs it once for each place."""
    n = plan.values["n"]
    if plan.dialect.recurses:
        one_round = Plan(plan.dialect, {"remaining": _UNSETTLED}, {"n": n}, nested=True)
        values = {"next_round": Raw(f"({one_round.render('cap_round')})")}
        return plan.bind(within_caps=Step("settled_rounds", {"first_round": "cap_round_0"}, values))
    rounds = {
        f"cap_round_{number + 1}": step("cap_round", remaining=f"cap_round_{number}")
        for number in range(n)
    }
    return plan.bind(rounds, within_caps=f"cap_round_{n}")
