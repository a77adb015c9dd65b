"""Add a load's interactions to the counts in `ratings` and to the event log.

A line is the sum of the rows with the same user, item, basket, time and type. The load's lines
are compared with the stored lines of the same users and items, and those are then replaced by
the lines that survive. The rules are in sql/store/, starting at matching_lines.sql.
"""

import hashlib
from dataclasses import dataclass

from recsql.data import store
from recsql.engines.base import Engine, unique
from recsql.errors import RecsqlError
from recsql.jobs.job import Job
from recsql.plans.plan import Plan, Source, step
from recsql.progress import silent
from recsql.state.catalog import Catalog

_REMEMBERED_DIGESTS = 200  # Each load adds one or two.


@dataclass(frozen=True)
class Counted:
    """The result of `merge`: how many new lines have no user, and whether the same load had been
    stored before."""

    guest_lines: int = 0
    repeated: bool = False


class _Work(Job):
    """A job whose scratch tables are temporary tables, so that one transaction can write both
    them and the stored tables."""

    def table(self, sql: str) -> Source:
        name = unique("recsql_lines")
        self.engine.run(f"create temporary table {name} as {sql}")
        self.engine.analyze(name)
        return self.tables.setdefault(name, Source(name))


def merge(engine: Engine, catalog: Catalog, plan: Plan, counts: str | None, label: str) -> Counted:
    """Store the interactions that `plan` binds as `events`.

    `label` names the load's files. With `counts="add"`, two different files with equal rows are
    both added, while the same file loaded twice is added once.
    """
    with _Work(engine, silent) as job:
        return _merge(job, catalog, plan, counts, label)


def _merge(job: Job, catalog: Catalog, plan: Plan, counts: str | None, label: str) -> Counted:
    engine = job.engine
    plan = job.materialize(plan.bind(loaded_lines=step("summed_lines")), "loaded_lines")
    plan = job.materialize(plan, "old_lines")
    rows = engine.value(plan.render("load_digest"))
    same, added = (_digest(rows, name) for name in ("", f"added from {label}"))
    repeated = False
    if store.has_rows(engine, plan, "old_lines"):
        plan = job.materialize(plan, "matching_lines")
        plan = job.materialize(plan, "judged_lines")
        repeated = counts != "replace" and (added if counts else same) in catalog.load_digests
        if not (counts or repeated):
            _refuse_doubt(job, plan)
        plan = plan.set(counts="keep" if repeated else counts or "replace")
        plan = plan.bind(lines=step("summed_lines", events="surviving_lines"))
        plan = job.materialize(plan, "lines")
        store.run(engine, plan, "delete_old_lines")
    else:
        plan = plan.bind(lines="loaded_lines")
    if rows is not None and not repeated:
        earlier = [] if counts == "replace" else catalog.load_digests
        digests = dict.fromkeys([*earlier, same, *([added] if counts == "add" else [])])
        catalog.load_digests = list(digests)[-_REMEMBERED_DIGESTS:]
    _write(job, plan)
    guests = "count(*) - count(user_id)"
    new, old = (engine.value(plan.render(name, guests)) for name in ("lines", "old_lines"))
    return Counted(max(new - old, 0), repeated)


def _digest(*parts: object) -> str:
    return hashlib.sha256(" ".join(map(ascii, map(str, parts))).encode()).hexdigest()[:12]


def _refuse_doubt(job: Job, plan: Plan) -> None:
    first = plan.render("doubtful_counts", order="user_id, item_id") + " limit 1"
    for user, item, old, new in job.engine.run(first).rows:
        owner = "A guest" if user is None else f"User {user}"
        raise RecsqlError(
            f"{owner} has a count of {old:g} for item {item}, and this load has {new:g}, with no "
            'time or basket to tell them apart. Pass counts="add" (--counts add) if these are '
            'further interactions, or counts="replace" if they are running totals or corrections.'
        )


def _write(job: Job, plan: Plan) -> None:
    engine = job.engine
    returns = (engine.value(plan.render("lines", "min(quantity)")) or 0) < 0
    plan = plan.bind(
        new_lines=step("returned_units", usable_events="lines") if returns else "lines"
    )
    plan = job.materialize(plan, "new_lines")
    store.merge_pairs(engine, plan.bind(incoming=store.query(plan, "count_changes")))
    store.run(engine, plan, "log_lines")
    engine.analyze(engine.name(["recsql_events"]))
    if returns:
        store.run(engine, plan, "delete_returned_pairs")
        sent_back = plan.bind(sent_back=step("select * from new_lines where returned > 0"))
        store.run(engine, plan.bind(incoming=store.query(sent_back, "sent_back")), "redate_pairs")
