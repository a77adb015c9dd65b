"""Learn weights from a sample of the users, in a DuckDB on Spark's driver.

Learning takes some two hundred statements, and Spark is slow to start each one.
"""

from collections.abc import Collection
from contextlib import closing

from recsql.engines.embedded import open_embedded
from recsql.jobs.embedded import EmbeddedJob
from recsql.jobs.job import Job
from recsql.plans.plan import Plan, Source, Step, step

# With too few events per item, the sample's links would look less useful than the real ones are.
_MIN_EVENTS, _EVENTS_PER_ITEM = 250_000, 10
# The most events in a sample. A larger table about items is cut down to the sample's items.
_MAX_ROWS = 2_000_000
_SAMPLED_ITEMS = step("select distinct item_id from user_events")


def learned(job: Job, plan: Plan, name: str) -> Source:
    """Compute a step that has `takes_sample`. Small data is copied whole, so its weights are the
    same as on any other engine."""
    plan = _sampled(job, plan, name)
    for part in plan.closure(name):
        # A caller's SQL is written for the job's own engine.
        if isinstance(node := plan.node(part), Step) and node.apart:
            plan = job.compute(plan, part)
    with (
        closing(open_embedded(None, job.engine.tracer)) as engine,
        EmbeddedJob(job.engine, engine, job.progress) as local,
        local.reading(plan, name) as copied,
    ):
        return job.stage(engine.arrow(local.compute(copied, name).render(name)))


def is_about_items(columns: Collection[str]) -> bool:
    return "item_id" in columns and "user_id" not in columns


def _sampled(job: Job, plan: Plan, target: str) -> Plan:
    """Cut the tables behind the target down to some users, and to the items that they have."""
    tables = [name for name in plan.closure(target) if isinstance(plan.node(name), Source)]
    columns = {name: job.engine.columns(plan.reference(name)) for name in tables}
    n_events = max(_MIN_EVENTS, min(_EVENTS_PER_ITEM * job.count(plan, "popular_items"), _MAX_ROWS))
    if job.count(plan, "user_events") > n_events:
        users = Step("learning_users", values={"max_rows": n_events})
        plan = job.compute(plan.bind(learning_users=users), "learning_users")
        for name in tables:
            if "user_id" in columns[name]:
                plan = _only(job, plan, name, "only_users", "learning_users")
    plan = plan.bind(learning_items=_SAMPLED_ITEMS)
    for name in tables:
        if is_about_items(columns[name]) and job.count(plan, name) > _MAX_ROWS:
            plan = _only(job, plan, name, "only_items", "learning_items")
    return plan


def _only(job: Job, plan: Plan, name: str, file: str, chosen: str) -> Plan:
    return job.materialize(plan.through(name, file, chosen=chosen), name)
