"""A handle knows where a model's settings and fitted tables are: stored, or private."""

import threading
import time
import weakref
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

from recsql.engines.base import Engine
from recsql.errors import RecsqlError, advise
from recsql.jobs.job import Job
from recsql.models.scoring import Scorer
from recsql.plans.plan import Source
from recsql.serving import fitting
from recsql.state import relations
from recsql.state.catalog import Fit
from recsql.state.installation import Installation, State

T = TypeVar("T")
_SLOW_SECONDS = 0.5


def _staged(job: Job, scorer: Scorer) -> Scorer:
    """An unfitted model with its stages computed for one call."""
    names = [stage.name for stage in scorer.stages]
    plan = job.build(job.steady(scorer.live, *names), scorer.stages)
    return replace(scorer, tables={name: Source(plan.reference(name)) for name in names})


class Handle:
    """A stored model. It follows later changes to the settings under its name."""

    def __init__(self, installation: Installation, name: str) -> None:
        self.installation = installation
        self.name = name

    def current(self, state: State) -> tuple[Engine, Scorer]:
        return self.installation.engine, self.installation.scorer(state, self.name)

    def fit(self) -> None:
        fitting.fit_stored(self.installation, self.name)

    def answer(self, ask: Callable[..., T], *arguments: Any) -> T:
        """Call `ask(engine, scorer, *arguments)`."""

        def work(state: State) -> T:
            engine, scorer = self.current(state)
            if scorer.needs_fit:
                raise RecsqlError(f"{self.name} must be fitted first: fit() or `recsql fit`.")
            if engine.shares_steps or scorer.tables:
                return ask(engine, scorer, *arguments)
            with Job(engine, self.installation.progress) as job:
                return ask(engine, _staged(job, scorer), *arguments)

        return self.installation.attempt(work)

    def quick_answer(self, ask: Callable[..., T], *arguments: Any) -> T:
        """`answer`, for a call that should be quick. It says once if a fit would make it so."""

        def timed(engine: Engine, scorer: Scorer) -> T:
            started = time.perf_counter()
            result = ask(engine, scorer, *arguments)
            seconds = time.perf_counter() - started
            helps = scorer.recipe.stages and not scorer.tables
            if helps and seconds > _SLOW_SECONDS and self.name not in self.installation.advised:
                self.installation.advised.add(self.name)
                advise(
                    f"{self.name} took {seconds:.1f} s because it is not fitted. "
                    "fit() or `recsql fit` gives the same answers sooner."
                )
            return result

        return self.answer(timed)


class PrivateHandle(Handle):
    """A model that stores nothing. Its fit lives in scratch tables."""

    def __init__(
        self, installation: Installation, algorithm: str, settings: dict[str, Any]
    ) -> None:
        super().__init__(installation, algorithm)
        self._settings = settings
        self._fitting = threading.Lock()
        self._fitted: tuple[Engine, Fit, int] | None = None
        self._cached: tuple[State, object, Engine, Scorer] | None = None

    def _valid_fit(self, state: State) -> tuple[Engine, Fit | None]:
        fitted = self._fitted
        if fitted and fitted[2] == state.catalog.epoch:
            return fitted[0], fitted[1]
        return self.installation.engine, None

    def current(self, state: State) -> tuple[Engine, Scorer]:
        engine, fit = self._valid_fit(state)
        cached = self._cached
        if cached is None or cached[0] is not state or cached[1] is not fit:
            scorer = relations.scorer(
                state.catalog,
                state.data,
                self.name,
                self.name,
                self._settings,
                fit.tables if fit else {},
            )
            cached = self._cached = state, fit, engine, scorer.checked_against(fit)
        return cached[2], cached[3]

    def check(self) -> None:
        """Refuse settings that this data cannot honour."""
        engine, scorer = self.current(self.installation.state())
        if self._settings.get("half_life") is not None:
            rows, timed = engine.run(
                scorer.data.render("ratings", "count(*), count(rated_at)")
            ).rows[0]
            if rows and not timed:
                raise RecsqlError("half_life needs times, and this data has none. Pass time=.")

    def fit(self) -> None:
        installation = self.installation
        with self._fitting:
            while installation.garbage:
                installation.garbage.pop()()
            state = installation.state()
            engine, old = self._valid_fit(state)
            engine = engine if old else engine.private()
            fit = fitting.fit_private(engine, installation.progress, self.current(state)[1], old)
            self._fitted = engine, fit, state.catalog.epoch
            if old is None:
                installation.private.add(self)
                # A finalizer can run in the middle of a query, so it only leaves a note.
                weakref.finalize(
                    self, installation.garbage.append, lambda: engine.discard(fit.tables)
                )

    def forget(self, user: str) -> None:
        """`user` is a literal of the stored kind."""
        with self._fitting:
            engine, fit = self._valid_fit(self.installation.state())
            if fit and self._fitted and fitting.forget(engine, fit.tables, user):
                self._fitted = engine, replace(fit, rebuild=True), self._fitted[2]
