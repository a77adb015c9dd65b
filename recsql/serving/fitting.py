"""Fit a model: compute its stages, or only what changed, and publish them together."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

from recsql.engines.base import Engine
from recsql.errors import RecsqlError
from recsql.jobs.job import Job
from recsql.jobs.runner import Runner
from recsql.models.filters import Filters
from recsql.models.scoring import EVERYONE, KEPT_LENGTH, Scorer
from recsql.plans.plan import Plan, step
from recsql.serving import refits
from recsql.serving.bulk import make_lists
from recsql.state import definitions
from recsql.state.catalog import Fit
from recsql.state.installation import Installation

# A pair costs about this much more in a refit, which sums in SQL, than in a rebuild.
_REFIT_COST = 64
_MAX_REFIT_PAIRS = 30_000_000
# A live call joins about this many pair rows in a fifth of a second.
_SLOW_PAIRS = 2_000_000
_WITH_PRINTS = step(
    "select lists.*, fingerprints.fingerprint from lists "
    "inner join fingerprints on lists.user_id = fingerprints.user_id"
)


@dataclass
class Update:
    """What a fit found: its job's queries for each table to replace, and rows to swap in others."""

    job: Job
    watched: str
    queries: dict[str, Iterable[str]] = field(default_factory=dict)
    swaps: dict[str, refits.Swap] = field(default_factory=dict)


def has_data(runner: Runner, scorer: Scorer, *, rated: bool | None = None) -> bool:
    if scorer.rates if rated is None else rated:
        return bool(
            runner.rows(scorer.live, "ratings", "1", "where rating is not null limit 1").rows
        )
    return runner.value(scorer.live, "mentions", "1") is not None


def is_slow(runner: Runner, scorer: Scorer) -> bool:
    """Whether the model has data, and so much that it would be slow without a fit."""
    n_pairs = runner.rows(scorer.live, "fit_work").rows[0][0]
    return n_pairs > _SLOW_PAIRS and has_data(runner, scorer)


def require_data(runner: Runner, scorer: Scorer) -> None:
    """Say why a model has nothing to work on, if that is so."""
    if not has_data(runner, scorer):
        require_ratings(runner, scorer)
        raise RecsqlError("There are no ratings yet. Add some with load, use or rate.")


def require_ratings(runner: Runner, scorer: Scorer) -> None:
    """Refuse to predict ratings where there are only interactions."""
    if scorer.rates and not has_data(runner, scorer) and has_data(runner, scorer, rated=False):
        raise RecsqlError(
            f"{scorer.name} predicts ratings, and this data has only interactions. Use a ranking "
            "model, such as auto, rp3beta, cooccurrence, ease, als, buy_again or popular."
        )


def watched(runner: Runner, scorer: Scorer) -> str:
    """A hash of the model's inputs other than the users' rows."""
    if scorer.recipe.watch is None:
        return ""
    return str(runner.value(scorer.live.bind(watch=scorer.recipe.watch), "watch", "sum(hashed)"))


def against_fit(plan: Plan, scorer: Scorer) -> Plan:
    """Binds `changed_users`."""
    return plan.bind(fitted_fingerprints=scorer.tables["fingerprints"])


@contextmanager
def _update(runner: Runner, scorer: Scorer, old: Fit | None) -> Iterator[Update | None]:
    """None if nothing has changed. A fit that outlives its data is brought up to date too."""
    if not (old or scorer.recipe.without_ratings):
        require_data(runner, scorer)
    hashed = watched(runner, scorer)
    if old and (old.digest, old.watched) == (scorer.digest, hashed) and not old.rebuild:
        with runner.job(in_place=True) as job:
            update = Update(job, hashed)
            if _refit(update, scorer):
                yield update if update.queries else None
                return
    with runner.job() as job:
        yield _rebuild(Update(job, hashed), scorer)


def _refit(update: Update, scorer: Scorer) -> bool:
    """Swap the changed users' share, if there are any. False if a rebuild is the better way."""
    job = update.job
    targets = ["changed_users", *scorer.stages * scorer.recipe.additive]
    with job.reading(against_fit(scorer.fitting, scorer), *targets, first="fingerprints") as plan:
        plan = job.materialize(plan, "changed_users")
        users, pairs = job.engine.run(plan.render("changed_users", "count(*), sum(n_pairs)")).rows[
            0
        ]
        if not users:
            return True
        if not (scorer.recipe.additive and job.engine.edits_rows):
            return False
        whole = job.engine.value(plan.render("fingerprints", "sum(n_rows * n_rows)")) or 0
        if pairs > min(whole / _REFIT_COST, _MAX_REFIT_PAIRS):
            return False
        plan = job.compute(plan, "rating_scale")
        update.swaps = refits.swaps(job, scorer, plan)
        names = ["fingerprints", *(stage for stage in scorer.stages if stage not in update.swaps)]
        plan = job.build(plan, names)
    update.queries = {name: [plan.render(name)] for name in names}
    return True


def _rebuild(update: Update, scorer: Scorer) -> Update:
    job, names = update.job, ["fingerprints", *scorer.stages]
    sums = [name for name in names if name.endswith("pair_sums")]
    plan = replace(scorer, tables={}).lists(KEPT_LENGTH, Filters(), scorer.fitting)
    plan = plan.bind(EVERYONE, kept_lists=_WITH_PRINTS)
    with job.reading(plan, *scorer.stages, first="fingerprints") as plan:
        plan = job.build(plan, [name for name in scorer.stages if name not in sums])
        for name in names:
            # Pairs are looked up by item. The sums of all pairs are made in that order.
            if name in sums:
                update.queries[name] = job.parts(plan, name)
            else:
                pairs = "other_item_id" in job.engine.columns(plan.reference(name))
                order = "item_id" * (pairs and _is_large(job, plan, name))
                update.queries[name] = [plan.render(name, order=order)]
        if scorer.recipe.keeps_lists and job.engine.shares_memory:
            plan = make_lists(job, scorer, plan)
            order = "user_id, rank" * _is_large(job, plan, "lists")
            update.queries["kept_lists"] = [plan.render("kept_lists", order=order)]
    return update


def _is_large(job: Job, plan: Plan, name: str) -> bool:
    """Whether lookups gain from storing a relation in order."""
    return not job.home.scanned_rows or job.count(plan, name) > job.home.scanned_rows


def _publish(engine: Engine, update: Update, old: Fit | None, name: Callable[[str], str]) -> None:
    """Run inside a transaction. `name` gives each stage's table."""
    for stage, parts in update.queries.items():
        update.job.publish(engine, name(stage), parts, exists=bool(old and stage in old.tables))
    for stage, swap in update.swaps.items():
        swap.apply(engine, name(stage))


def _record(scorer: Scorer, update: Update, tables: dict[str, str]) -> Fit:
    return Fit(tables, scorer.digest, update.watched, datetime.now(UTC).isoformat(" ", "seconds"))


def fit_stored(installation: Installation, name: str) -> None:
    engine = installation.engine
    installation.require_writable()
    with engine.exclusive():
        state = installation.state()
        scorer, old = installation.scorer(state, name), state.catalog.fits.get(name)
        with _update(Runner(engine, installation.progress), scorer, old) as update:
            if update is None:
                return
            with installation.progress("Storing", None), installation.change(fits=True) as catalog:
                tables = dict(old.tables) if old and update.swaps else {}
                tables |= {s: installation.table_name(catalog, name, s) for s in update.queries}
                installation.claim(catalog, dict.fromkeys(tables.values(), "table"))
                _publish(engine, update, old, lambda stage: engine.name([tables[stage]]))
                catalog.fits[name] = _record(scorer, update, tables)
                catalog.fits[name].views = old.views if old else []
                if not old or old.tables != tables or old.digest != scorer.digest:
                    definitions.define_functions(installation, catalog, name)
        if old and (unused := set(old.tables.values()) - set(tables.values())):
            with installation.change() as catalog:
                for table in unused:
                    installation.release(catalog, table)


def fit_private(runner: Runner, scorer: Scorer, old: Fit | None) -> Fit:
    """The fit's tables are scratch tables, of the runner's local engine if it has one."""
    engine = runner.local or runner.engine
    with _update(runner, scorer, old) as update:
        if update is None:
            assert old
            return old
        tables = {stage: engine.scratch_name() for stage in update.queries}
        tables |= old.tables if old else {}
        with engine.fit_transaction():
            _publish(engine, update, old, tables.__getitem__)
    return _record(scorer, update, tables)


def forget(engine: Engine, tables: Mapping[str, str], user: str) -> bool:
    """Delete a user, given as a literal, from a fit's tables. Returns whether it knew them."""
    deleted = [
        engine.run(f"delete from {table} where user_id = {user} returning 1").rows
        for table in tables.values()
        if "user_id" in engine.columns(table)
    ]
    return any(deleted)
