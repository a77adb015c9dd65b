"""Fit a model: compute its stages in a job, and publish them together."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

from recsql.engines.base import Engine
from recsql.errors import RecsqlError
from recsql.jobs.job import Job
from recsql.jobs.runner import Runner
from recsql.models import own_sources
from recsql.models.scoring import Scorer
from recsql.plans.plan import Plan, union
from recsql.serving import unknown_types
from recsql.state import definitions, relations
from recsql.state.catalog import Catalog, Fit
from recsql.state.installation import Installation

# A live call joins about this many pair rows in a fifth of a second.
_SLOW_PAIRS = 2_000_000
# What requests look a stage's rows up by. A large one is stored in that order.
_LOOKUPS = {"other_item_id": "item_id", "place": "place"}


@dataclass
class Update:
    """A job's queries for the stages to replace, and for the rows to add to other stages.
    The `kept` stages of the old fit stay as they are."""

    job: Job
    watched: str = ""
    replaced: dict[str, Iterable[str]] = field(default_factory=dict)
    added: dict[str, str] = field(default_factory=dict)
    kept: tuple[str, ...] = ()

    def publish(self, engine: Engine, table: Callable[[str], str], stored: Collection[str]) -> None:
        """Run inside a transaction. `table` names a stage's table. The `stored` ones exist."""
        for stage, parts in self.replaced.items():
            self.job.publish(engine, table(stage), parts, exists=stage in stored)
        for stage, query in self.added.items():
            if engine is not self.job.engine:
                rows = engine.stage(self.job.engine.arrow(query))
                query = engine.typed(rows, engine.columns(table(stage)))
            engine.run(f"insert into {table(stage)} {query}")


def has_data(runner: Runner, scorer: Scorer, *, rated: bool | None = None) -> bool:
    if scorer.rates if rated is None else rated:
        return bool(
            runner.rows(scorer.live, "ratings", "1", "where rating is not null limit 1").rows
        )
    return runner.value(scorer.live, "mentions", "1") is not None


def is_slow(runner: Runner, scorer: Scorer) -> bool:
    """Whether the model has data, and so much that it would be slow without a fit."""
    n_pairs = runner.rows(scorer.live, "fit_work").rows[0][0]
    return n_pairs > _SLOW_PAIRS and (scorer.recipe.without_ratings or has_data(runner, scorer))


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
    own_sources.require_readable(runner.engine, scorer.settings)
    return str(runner.value(scorer.live.bind(watch=scorer.recipe.watch), "watch", "sum(hashed)"))


def against_fit(plan: Plan, scorer: Scorer) -> Plan:
    """Binds `changed_users`."""
    return plan.bind(fitted_fingerprints=scorer.tables["fingerprints"])


def _is_current(runner: Runner, scorer: Scorer, old: Fit, hashed: str) -> bool:
    if old.rebuild or (old.digest, old.watched) != (scorer.digest, hashed):
        return False
    return not runner.value(against_fit(scorer.live, scorer), "changed_users", "count(*)")


@contextmanager
def _update(runner: Runner, scorer: Scorer, old: Fit | None) -> Iterator[Update | None]:
    """None if nothing has changed. A fit that outlives its data is brought up to date too."""
    if not (old or scorer.recipe.without_ratings):
        require_data(runner, scorer)
    hashed = watched(runner, scorer)
    if old and _is_current(runner, scorer, old, hashed):
        yield None
        return
    with runner.job() as job:
        update, streamed = Update(job, hashed), scorer.recipe.shortcuts.streamed
        if old and not old.rebuild and (old.digest, old.watched) == (scorer.digest, hashed):
            update.kept = tuple(s for s in scorer.recipe.of_items if s in old.tables)
        fitting = scorer.fitting.instead({stage: scorer.tables[stage] for stage in update.kept})
        stages = [stage for stage in scorer.stages if stage not in update.kept]
        with job.reading(fitting, *stages, first="fingerprints") as plan:
            plan = job.build(plan, [stage for stage in stages if stage not in streamed])
            for stage in ("fingerprints", *stages):
                if stage in streamed:
                    update.replaced[stage] = job.parts(plan, stage)
                elif stage not in scorer.recipe.optional or job.count(plan, stage):
                    update.replaced[stage] = [_in_order(job, plan, stage)]
        yield update


def _in_order(job: Job, plan: Plan, stage: str) -> str:
    """A query for a computed stage, sorted if lookups gain from that."""
    columns = job.engine.columns(plan.reference(stage))
    order = next((key for column, key in _LOOKUPS.items() if column in columns), "")
    if order and job.home.scanned_rows and job.count(plan, stage) <= job.home.scanned_rows:
        order = ""
    return plan.render(stage, order=order)


def _now() -> str:
    return datetime.now(UTC).isoformat(" ", "seconds")


def _record(scorer: Scorer, update: Update, tables: dict[str, str]) -> Fit:
    return Fit(tables, scorer.digest, update.watched, _now())


def _table_names(
    installation: Installation, catalog: Catalog, model: str, stages: Iterable[str]
) -> dict[str, str]:
    """A fit that this name once shared may have stayed with another, under the old table names."""
    others = [fit for name, fit in catalog.fits.items() if name != model]
    taken = {table for fit in others for table in fit.tables.values()}
    owner = model
    while installation.table_name(catalog, owner, "fingerprints") in taken:
        owner += "_"
    return {stage: installation.table_name(catalog, owner, stage) for stage in stages}


def _confirm(installation: Installation, name: str) -> None:
    """A fit that would come out the same today counts as made today."""
    with installation.change() as catalog:
        catalog.fits[name].fitted_at = _now()
        definitions.define_status(installation, catalog)


def fit_stored(installation: Installation, name: str) -> None:
    engine = installation.engine
    installation.require_writable()
    unknown_types.warn(installation)
    with engine.exclusive():
        state = installation.state()
        name = relations.fit_holder(state.catalog, name)
        scorer, old = installation.scorer(state, name), state.catalog.fits.get(name)
        with _update(Runner(engine, installation.progress), scorer, old) as update:
            if update is None:
                _confirm(installation, name)
                return
            with installation.progress("Storing", None), installation.change(fits=True) as catalog:
                tables = _table_names(installation, catalog, name, [*update.kept, *update.replaced])
                installation.claim(catalog, dict.fromkeys(tables.values(), "table"))
                update.publish(
                    engine, lambda s: engine.name([tables[s]]), old.tables if old else ()
                )
                catalog.fits[name] = _record(scorer, update, tables)
                catalog.fits[name].views = old.views if old else []
                if not old or old.tables != tables or old.digest != scorer.digest:
                    definitions.define_functions(
                        installation, catalog, *relations.same_model(catalog, name)
                    )
                else:
                    definitions.define_status(installation, catalog)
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
        names = old.tables if old else {}
        tables = {
            s: names.get(s) or engine.scratch_name() for s in (*update.kept, *update.replaced)
        }
        with engine.fit_transaction():
            update.publish(engine, tables.__getitem__, old.tables if old else ())
    return _record(scorer, update, tables)


@contextmanager
def for_one_call(runner: Runner, scorer: Scorer) -> Iterator[tuple[Runner, Scorer]]:
    """An unfitted model with its stages computed by a job, for as long as the context lasts."""
    with runner.job() as job, job.reading(scorer.live, *scorer.stages) as plan:
        plan = job.build(plan, scorer.stages)
        tables = {name: job.source(plan.reference(name)) for name in scorer.stages}
        local = None if job.engine is job.home else job.engine
        yield replace(runner, local=local), replace(scorer, tables=tables)


@contextmanager
def new_rows(runner: Runner, scorer: Scorer) -> Iterator[Update]:
    """The rows that link a fit to the items which were described since, if there are any."""
    added = scorer.recipe.new_items if scorer.tables else {}
    with runner.job() as job:
        update = Update(job)
        if added:
            plan = scorer.plan.bind(new_rows=union(list(added.values()), "item_id"))
            orders = [s for s in scorer.stages if s.rpartition("/")[2] == "fallback_items"]
            with job.reading(plan, "new_rows", *orders) as plan:
                plan = job.build(plan, added.values())
                if job.count(plan, "new_rows"):
                    update.added = {stage: plan.render(rows) for stage, rows in added.items()}
            for stage in orders if update.added else ():
                update.replaced[stage] = [_reordered(job, scorer, plan, stage)]
        yield update


def _reordered(job: Job, scorer: Scorer, plan: Plan, stage: str) -> str:
    """A query for a stored order of items, with the new items in their places."""
    plan = plan.bind({stage: scorer.live.node(stage)})
    for extended, rows in scorer.recipe.new_items.items():
        old = f"{extended}_before"
        plan = plan.bind({old: plan.node(extended), extended: union([old, rows])})
    with job.reading(plan, stage) as plan:
        return _in_order(job, job.compute(plan, stage), stage)


def link_new_items(installation: Installation) -> None:
    """Give the items that were described since each fit their links, so that no request has to."""
    engine = installation.engine
    with engine.exclusive():
        state = installation.state()
        for name in state.catalog.fits:
            scorer = installation.scorer(state, name)
            if not scorer.recipe.new_items:
                continue
            with new_rows(Runner(engine, installation.progress), scorer) as update:
                tables = {stage: table.sql for stage, table in scorer.tables.items()}
                with engine.fit_transaction():
                    update.publish(engine, tables.__getitem__, tables)
    for handle in list(installation.private):
        handle.link_new_items()


def forget(engine: Engine, tables: Mapping[str, str], user: str) -> bool:
    """Delete a user, given as a literal, from a fit's tables. Returns whether it knew them."""
    deleted = [
        engine.run(f"delete from {table} where user_id = {user} returning 1").rows
        for table in tables.values()
        if "user_id" in engine.columns(table)
    ]
    return any(deleted)
