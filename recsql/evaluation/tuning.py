"""`tune`: search a model's settings on a validation split, and store the best."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from recsql.checks import check_number, listed
from recsql.errors import RecsqlError
from recsql.evaluation.comparison import unfitted
from recsql.evaluation.metrics import HEADLINES
from recsql.evaluation.protocol import Protocol, one_of
from recsql.evaluation.splits import Splitter
from recsql.evaluation.trials import Trial, keep
from recsql.jobs.job import Job
from recsql.jobs.runner import Runner
from recsql.model import Model
from recsql.models.declaration import Algorithm
from recsql.models.scoring import Scorer
from recsql.plans.plan import Source
from recsql.serving import handles
from recsql.state import names
from recsql.state.installation import Installation

ERRORS = ("rmse", "mae")
GOALS = (*ERRORS, "precision", "recall", "ndcg", "map", "mrr", "hit_rate")
TRIALS = 30
_NOISE = 1e-9

Grid = Mapping[str, Sequence[Any]]


@dataclass(frozen=True, eq=False)
class Tuning:
    """The stored winner, its values of the searched settings, and every trial in the order run.

    The first trial has the settings that the search started from.
    """

    model: Model
    settings: dict[str, Any]
    metric: str
    score: float
    trials: pd.DataFrame

    def __repr__(self) -> str:
        settings = ", ".join(f"{name}={value!r}" for name, value in self.settings.items())
        return (
            f"Stored {self.model.name} with {settings}: {self.metric} {self.score:.4f}, "
            f"from {self.trials[self.metric].iloc[0]:.4f}, in {len(self.trials)} trials."
        )


def tune(
    installation: Installation,
    model: Any,
    *,
    name: str | None = None,
    metric: str | None = None,
    grid: Mapping[str, Any] | None = None,
    trials: int = TRIALS,
    **options: Any,
) -> Tuning:
    """Try at most `trials` settings, and store the best under `name`.

    `options` are those of `evaluate` that say what is held out, what is listed and what is a hit.
    """
    start = unfitted(installation, model)
    algorithm, protocol = start.algorithm, Protocol.checked(**options)
    installation.require_writable()
    name = names.check_name(f"{start.name}_tuned" if name is None else name)
    names.require_free(installation.state().catalog, name, algorithm.name)
    metric = HEADLINES[algorithm.task] if metric is None else one_of("metric", metric, GOALS)
    if metric in ERRORS and not start.rates:
        raise RecsqlError(f"{start.name} predicts no ratings, so it has no {metric}. Try ndcg.")
    if algorithm.repeats and not protocol.repeats:
        raise RecsqlError(f"{start.name} suggests repeats. Tune it with repeats=True.")
    budget, values = check_number("trials", trials, int, 1, 10_000), _grid(algorithm, grid)
    with Runner(installation.engine, installation.progress).job() as job:
        search = _Search(installation, job, start, protocol, metric)
        for settings in itertools.islice(search.untried(values, budget), budget):
            search.run(settings)
    winner = search.best.scorer.settings
    return Tuning(
        Model(handles.find(installation, start.name, name, winner)),
        {setting: winner[setting] for setting in values},
        metric,
        search.score,
        pd.DataFrame(search.rows)[[*values, metric, f"{metric}_low", f"{metric}_high", "seconds"]],
    )


def _grid(algorithm: Algorithm, grid: Mapping[str, Any] | None) -> Grid:
    if grid is None:
        grid = {name: each.search for name, each in algorithm.settings.items() if each.search}
        if not grid:
            raise RecsqlError(
                f"{algorithm.name} has no default range to search. Pass a grid for its settings: "
                f"{', '.join(algorithm.settings)}."
            )
    if not isinstance(grid, Mapping) or not grid or not all(map(listed, grid.values())):
        raise RecsqlError(f"grid maps settings to values, as in {{'k': [10, 20]}}, not {grid!r}.")
    return {
        name: [algorithm.check({name: value})[name] for value in listed(values)]
        for name, values in grid.items()
    }


class _Search:
    """Runs trials and remembers the best. The tables that the best and the latest trial computed
    are kept, since the next trial differs in few settings and can reuse most of them."""

    def __init__(
        self, installation: Installation, job: Job, start: Scorer, protocol: Protocol, metric: str
    ) -> None:
        self._installation, self._job, self._protocol, self._metric = (
            installation,
            job,
            protocol,
            metric,
        )
        self._name = start.name
        self._folds = list(Splitter(job, installation.state().catalog, start, protocol).folds())
        self._shared: set[Source] = set(job.tables.values())
        self._tried: list[dict[str, Any]] = []
        self.best = Trial(start, ("rating" if metric in ERRORS else "ranking",))
        self.score = math.nan
        self.rows: list[dict[str, Any]] = []

    def untried(self, grid: Grid, budget: int) -> Iterator[dict[str, Any]]:
        return (settings for settings in self._moves(grid, budget) if settings not in self._tried)

    def _moves(self, grid: Grid, budget: int) -> Iterator[dict[str, Any]]:
        """Every combination if the budget allows, else one setting at a time until none helps."""
        start = dict(self.best.scorer.settings)
        yield start
        if math.prod(map(len, grid.values())) < budget:
            for values in itertools.product(*grid.values()):
                yield start | dict(zip(grid, values, strict=True))
            return
        settled = None
        while settled is not self.best:
            settled = self.best
            for name, choices in grid.items():
                for value in choices:
                    yield {**self.best.scorer.settings, name: value}

    def run(self, settings: dict[str, Any]) -> None:
        handle = handles.find(self._installation, self._name, None, settings)
        scorer = unfitted(self._installation, Model(handle))
        trial = Trial(scorer, self.best.tasks)
        for fold in self._folds:
            trial.run(self._job, fold, self._protocol)
        self._tried.append(settings)
        self.rows.append(settings | trial.estimates(self._job))
        score = self.rows[-1][self._metric]
        gain = self.score - score if self._metric in ERRORS else score - self.score
        if len(self.rows) == 1 or gain > _NOISE:
            self.best, self.score = trial, score
        keep(self._job, self._shared | self.best.steps | trial.steps)
