"""The checks that an export makes of its source on every run."""

from collections.abc import Callable

from recsql.export.options import Options
from recsql.plans.plan import Plan, step


def checked(plan: Plan, options: Options, record: Callable[[Plan, str], Plan]) -> Plan:
    """Make `events` fail when the source is not fit for lists. `record` gives a step a table."""
    wanted = {
        "empty_source": True,
        "empty_items": "where" in options.lists,
        "repeated_ratings": options.duplicates == "error",
        "unknown_events": "event" in options.columns(),
    }
    if options.result_columns()[0] == "user_id":
        plan = plan.bind(
            known_events=step("select * from events where user_id is not null"),
            empty_source=step("empty_source", events="known_events"),
        )
    selects = [f"select problem from {check}" for check, applies in wanted.items() if applies]
    plan = record(plan.bind(problems=step(" union all ".join(selects))), "checks")
    return plan.bind(unchecked_events=plan.node("events"), events=step("checked_events"))
