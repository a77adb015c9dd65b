"""Fit a model: compute its stages, or only what changed, and publish them together."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

from recsql.data import install
from recsql.engines.base import Engine
from recsql.errors import RecsqlError
from recsql.jobs.blocks import open_job
from recsql.jobs.job import Job
from recsql.models.filters import Filters
from recsql.models.scoring import ALL_USERS, KEPT_LENGTH, Scorer
from recsql.plans.halves import with_upper_half
from recsql.plans.plan import Plan
from recsql.progress import Progress
from recsql.serving import refits
from recsql.serving.bulk import make_lists
from recsql.state import definitions
from recsql.state.catalog import Fit
from recsql.state.installation import Installation

# A pair costs about this much more in a refit, which has no codes or blocks, than in a rebuild.
_REFIT_COST = 8
_MAX_REFIT_PAIRS = 30_000_000
# A live call joins about this many pair rows in a fifth of a second.
_SLOW_PAIRS = 2_000_000


@dataclass
class Update:
    """What a fit found: a query for each table to replace, and rows to swap in others."""

    watched: str
    queries: dict[str, str] = field(default_factory=dict)
    swaps: dict[str, refits.Swap] = field(default_factory=dict)


def has_data(engine: Engine, scorer: Scorer, relation: str | None = None) -> bool:
    relation = relation or ("rated" if scorer.rates else "ratings")
    return bool(engine.run(scorer.live.render(relation, "1") + " limit 1").rows)


def is_worthwhile(engine: Engine, scorer: Scorer) -> bool:
    """Whether the model has a fit to keep current, or would be slow without one."""
    slow = engine.value(scorer.live.render("fit_work")) > _SLOW_PAIRS
    return (slow or bool(scorer.tables)) and has_data(engine, scorer)


def require_data(engine: Engine, scorer: Scorer, *, allow_empty: bool = False) -> None:
    """Say why a model has nothing to work on, if that is so."""
    if has_data(engine, scorer):
        return
    if not has_data(engine, scorer, "ratings"):
        if allow_empty:
            return
        raise RecsqlError("There are no ratings yet. Add some with load, use or rate.")
    raise RecsqlError(
        f"{scorer.name} predicts ratings, and this data has only interactions. Use a ranking "
        "model: rp3beta, cooccurrence, ease, buy_again or popular."
    )


def watched(engine: Engine, scorer: Scorer) -> str:
    """A hash of the model's inputs other than ratings."""
    if scorer.recipe.watch is None:
        return ""
    return str(
        engine.value(scorer.live.bind(watch=scorer.recipe.watch).render("watch", "sum(hashed)"))
    )


def against_fit(plan: Plan, scorer: Scorer) -> Plan:
    """Binds `changed_users`."""
    return plan.bind(fitted_fingerprints=scorer.tables["fingerprints"])


def _update(job: Job, scorer: Scorer, previous: Fit | None) -> Update | None:
    engine = job.engine
    stages = [stage.name for stage in scorer.stages]
    with engine.snapshot():
        if not scorer.recipe.without_ratings:
            require_data(engine, scorer)
        plan = replace(scorer, tables={}).lists(KEPT_LENGTH, Filters())
        plan = job.steady(plan.bind(request=ALL_USERS, history="ratings"), "ratings")
        plan = job.materialize(plan, "fingerprints")
        fingerprints = plan.reference("fingerprints")
        update = Update(watched(engine, scorer), {"fingerprints": plan.render("fingerprints")})
        if previous and (previous.digest, previous.watched) == (scorer.digest, update.watched):
            plan = job.materialize(against_fit(plan, scorer), "changed_users")
            users, pairs = engine.run(plan.render("refit_work", "n_users, n_pairs")).rows[0]
            if not users and not previous.rebuild:
                return None
            budget = min(engine.value(plan.render("fit_work")) / _REFIT_COST, _MAX_REFIT_PAIRS)
            additive = scorer.recipe.additive and engine.transactional and not previous.rebuild
            if additive and pairs <= budget:
                update.swaps = refits.swaps(job, scorer, plan)
                for name in stages:
                    if name not in ("sums", "rated"):
                        plan = job.materialize(plan, name)
                        update.queries[name] = plan.render(name)
                return update
        plan = job.prepare(plan, *stages)
    plan = job.build(plan, scorer.stages)
    for name in stages:
        if name == "sums":
            plan, name = with_upper_half(plan, name), "upper_half"
        order = " order by other_id, id" if name == "weights" else ""
        update.queries[name] = f"select * from {job.decoded(plan, name).sql} as t{order}"
    if scorer.recipe.keeps_lists and engine.plans_slowly:
        lists = job.decoded(make_lists(job, scorer, plan), "lists").sql
        update.queries["kept_lists"] = (
            f"select lists.*, prints.fingerprint from {lists} as lists "
            f"join {fingerprints} as prints using (user_id) order by user_id, rank"
        )
    return update


def _publish(
    engine: Engine, scorer: Scorer, update: Update, old: Fit | None, name: Callable[[str], str]
) -> None:
    """Run inside a transaction. `name` gives each step's table."""
    for stage, query in update.queries.items():
        engine.publish(name(stage), query, exists=bool(old and stage in old.tables))
    for stage, swap in update.swaps.items():
        swap.apply(engine, name(stage))


def _record(scorer: Scorer, update: Update, tables: dict[str, str]) -> Fit:
    return Fit(tables, scorer.digest, update.watched, datetime.now(UTC).isoformat(" ", "seconds"))


def fit_stored(installation: Installation, name: str) -> None:
    engine = installation.engine
    installation.require_writable()
    with engine.exclusive(), open_job(engine, installation.progress) as job:
        install.repair(installation)
        state = installation.state()
        scorer, old = installation.scorer(state, name), state.catalog.fits.get(name)
        if (update := _update(job, scorer, old)) is None:
            return
        with installation.progress("Storing", None), installation.change() as catalog:
            tables = dict(old.tables) if old and update.swaps else {}
            tables |= {s: installation.table_name(catalog, name, s) for s in update.queries}
            installation.claim(catalog, dict.fromkeys(tables.values(), "table"))
            _publish(engine, scorer, update, old, lambda stage: engine.name([tables[stage]]))
            catalog.fits[name] = _record(scorer, update, tables)
            if not old or old.tables != tables or old.digest != scorer.digest:
                definitions.define_functions(installation, catalog, name)
        if old and (unused := set(old.tables.values()) - set(tables.values())):
            with installation.change() as catalog:
                for table in unused:
                    installation.release(catalog, table)


def fit_private(engine: Engine, progress: Progress, scorer: Scorer, old: Fit | None) -> Fit:
    """The fit's tables are scratch tables of `engine`."""
    with open_job(engine, progress) as job:
        if (update := _update(job, scorer, old)) is None:
            assert old
            return old
        tables = {stage: engine.scratch_name() for stage in update.queries}
        tables |= old.tables if old else {}
        with engine.transaction():
            _publish(engine, scorer, update, old, tables.__getitem__)
    return _record(scorer, update, tables)


def forget(engine: Engine, tables: Mapping[str, str], user: str) -> bool:
    """Delete a user, given as a literal, from a fit's tables. Returns whether it knew them."""
    deleted = [
        engine.run(f"delete from {table} where user_id = {user} returning 1").rows
        for table in tables.values()
        if "user_id" in engine.columns(table)
    ]
    return any(deleted)
