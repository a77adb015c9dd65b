"""What is stored, and how stale each fit is."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from recsql.engines.base import Rows
from recsql.errors import RecsqlError
from recsql.jobs.runner import Runner
from recsql.models.declaration import as_text
from recsql.models.scoring import Scorer
from recsql.plans.plan import step
from recsql.serving import fitting, unknown_types
from recsql.state import indexes, relations
from recsql.state.installation import Installation, State

COLUMNS = ["model", "algorithm", "settings", "fitted_at", "stale", "changed_users", "learned"]


@dataclass(frozen=True, repr=False)
class Status:
    """`models` has a dict per stored model. `changed_users` counts users whose rows differ from
    what its last fit saw; it and `stale` are None for a model that answers live. `learned` says
    in words what a fit learned. `unknown_events` lists the types of event that have no weight.
    `missing_indexes` has a statement for each index that the table behind `use` lacks."""

    source: str
    ratings: int
    interactions: int
    users: int
    items: int
    described_items: int
    models: list[dict[str, Any]]
    unknown_events: list[str]
    missing_indexes: list[str]

    def counts(self) -> str:
        return (
            f"{self.ratings:,} ratings and {self.interactions:,} interactions in {self.source}; "
            f"{self.users:,} users, {self.items:,} items, {self.described_items:,} described."
        )

    def summary(self) -> str:
        lines = [self.counts()]
        if self.unknown_events:
            lines.append(unknown_types.describe(self.unknown_events))
        return "\n".join(lines + indexes.advice(self.missing_indexes))

    def rows(self) -> Rows:
        def shown(name: str, value: Any) -> Any:
            if name != "settings":
                return value
            return " ".join(f"{k}={as_text(v)}" for k, v in value.items())

        return Rows(
            COLUMNS, [tuple(shown(*cell) for cell in model.items()) for model in self.models]
        )

    def __repr__(self) -> str:
        def state(model: dict[str, Any]) -> str:
            if not model["fitted_at"]:
                return "not fitted"
            stale = (
                f"stale, {model['changed_users']:,} users changed" if model["stale"] else "current"
            )
            return f"fitted {model['fitted_at']}, {stale}. {model['learned'] or ''}".strip()

        return "\n".join([self.summary(), *(f"{m['model']}: {state(m)}" for m in self.models)])


def status(installation: Installation) -> Status:
    engine, state = installation.engine, installation.state()
    counts = (
        "count(rating), count(*) - count(rating), count(distinct user_id), count(distinct item_id)"
    )
    origin = state.catalog.origin
    source = ".".join(filter(None, origin.ratings.name if origin else [engine.schema, "ratings"]))
    runner = Runner(engine, installation.progress)
    watched = {
        name: _watched(runner, installation.scorer(state, name)) for name in state.catalog.fits
    }
    with engine.snapshot():
        changed = _changed_users(runner, installation, state)
        names = relations.model_names(state.catalog)
        models = [_model(runner, installation, state, name, changed, watched) for name in names]
        totals = engine.run(state.data.render("ratings", counts)).rows[0]
        described = engine.value(state.data.render("items", "count(*)"))
        unknown = unknown_types.find(installation)
    ratings, interactions, users, items = totals
    missing = indexes.missing(engine, origin)
    return Status(source, ratings, interactions, users, items, described, models, unknown, missing)


def _changed_users(runner: Runner, installation: Installation, state: State) -> dict[str, int]:
    """For each fit. One query reads the data once, and needs no table to work in."""
    scorers = [installation.scorer(state, name) for name in state.catalog.fits]
    if not scorers:
        return {}
    plan, inputs = scorers[0].live, {}
    for number, scorer in enumerate(scorers):
        own = fitting.against_fit(scorer.live, scorer)
        plan = plan.nest(scorer.name, own, "changed_users", shared=["fingerprints"])
        inputs[f"fit_{number}"] = f"{scorer.name}/changed_users"
    counts = ", ".join(f"(select count(*) from {fit}) as n_{fit}" for fit in inputs)
    found = runner.rows(plan.bind(counts=step(f"select {counts}", **inputs)), "counts").rows[0]
    return dict(zip(state.catalog.fits, found, strict=True))


def _watched(runner: Runner, scorer: Scorer) -> str | RecsqlError:
    """One model's source that has gone must not hide the state of the others."""
    try:
        return fitting.watched(runner, scorer)
    except RecsqlError as error:
        return error


def _model(
    runner: Runner,
    installation: Installation,
    state: State,
    name: str,
    changed_users: Mapping[str, int],
    watched: Mapping[str, str | RecsqlError],
) -> dict[str, Any]:
    values: list[Any] = [name, *relations.declared(state.catalog, name), None, None, None, None]
    if fit := relations.fit_of(state.catalog, name):
        scorer = installation.scorer(state, name)
        holder = relations.fit_holder(state.catalog, name)
        changed = changed_users[holder]
        moved = (fit.digest, fit.watched) != (scorer.digest, watched[holder])
        values[3:6] = fit.fitted_at, bool(changed or moved or fit.rebuild), changed
        if isinstance(watched[holder], RecsqlError):
            values[6] = str(watched[holder])
        elif scorer.recipe.summary:
            stage, in_words = scorer.recipe.summary
            found = runner.rows(scorer.plan, stage)
            values[6] = in_words([dict(zip(found.columns, row, strict=True)) for row in found.rows])
    return dict(zip(COLUMNS, values, strict=True))
