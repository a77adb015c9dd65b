"""The lists that a fit makes and keeps, which answer for as long as nothing changes."""

from recsql.jobs.runner import Runner
from recsql.models.scoring import Scorer
from recsql.plans.plan import step
from recsql.serving import fitting

KEPT_LISTS = step("select * from kept_lists where rank <= :n")


def are_current(runner: Runner, scorer: Scorer) -> bool:
    """Whether no user has changed since the fit, and no item has come or gone."""
    # Where no user has changed, the items that they have are those that the fit counted.
    plan = fitting.against_fit(scorer.plan, scorer)
    plan = plan.bind(gone_items=step("gone_items", mentions="popular_items"))
    changes = ["changed_users", "gone_items", *["newcomers"] * ("newcomers" in plan.nodes)]
    return not any(runner.value(plan, name, "count(*)") for name in changes)
