"""The checks that an export makes of its source on every run."""

from recsql.export.options import Options
from recsql.plans.plan import Plan, step, union


def checks(plan: Plan, options: Options) -> Plan:
    """Binds `checks`, which fails when the source is not fit for lists."""
    wanted = {
        "empty_source": True,
        "empty_items": any("where" in lists for lists in options.all_lists),
        "repeated_ratings": options.duplicates == "error",
        "unknown_events": "event" in options.columns(),
    }
    if options.result_columns()[0] == "user_id":
        plan = plan.bind(
            known_events=step("select * from events where user_id is not null"),
            empty_source=step("empty_source", events="known_events"),
        )
    return plan.bind(problems=union([check for check in wanted if wanted[check]], "problem"))
