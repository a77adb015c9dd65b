"""A handle knows where a model's settings and fitted tables are: stored, or private."""

import threading
import time
import weakref
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, Literal, TypeVar

from recsql import ids
from recsql.engines.base import Engine, Rows
from recsql.errors import DatabaseError, RecsqlError, RetryError, advise
from recsql.jobs.runner import Runner
from recsql.lists import pipeline
from recsql.lists.kinds import Lookup
from recsql.lists.options import OPTIONS, ListOptions
from recsql.models import ALGORITHMS, DEFAULT_PREDICTOR, DEFAULT_RANKER, own_sources
from recsql.models.scoring import Scorer
from recsql.plans.plan import Source
from recsql.serving import answers, fitting, stored_calls
from recsql.state import fit_ids, names, relations, source_tables
from recsql.state.catalog import Fit
from recsql.state.installation import Installation, State

T = TypeVar("T")
Question = Literal["rank", "rerank", "similar", "predict", "explain"]
_SLOW_SECONDS = 0.5


class Handle:
    """A stored model. It follows later changes to the settings under its name."""

    def __init__(self, installation: Installation, name: str) -> None:
        self.installation = installation
        self.name = name

    def current(self, state: State) -> tuple[Runner, Scorer]:
        installation, engine = self.installation, self.installation.engine
        scorer = installation.scorer(state, self.name)
        if not scorer.tables and (stand_in := state.cache.get(("private", self.name))):
            runner, fitted = stand_in.current(state)
            return runner, replace(scorer, tables=fitted.tables) if scorer.list_options else fitted
        granted = stored_calls.is_granted(engine, state, self.name)
        by_functions = granted or (engine.plans_once and bool(scorer.tables))
        return Runner(engine, installation.progress, None, granted, by_functions), scorer

    def fit(self) -> None:
        fitting.fit_stored(self.installation, self.name)

    @property
    def _fits_itself(self) -> bool:
        holder = relations.fit_holder(self.installation.state().catalog, self.name)
        return (
            holder in (DEFAULT_RANKER, DEFAULT_PREDICTOR)
            and self.installation.engine.stores_functions
        )

    def _fit_for_first_use(self, state: State, scorer: Scorer) -> None:
        """The fit is private if it cannot be stored."""
        installation = self.installation
        if not installation.engine.read_only:
            with suppress(DatabaseError):
                self.fit()
                return
        with installation.first_use:
            if ("private", self.name) not in state.cache:
                stand_in = PrivateHandle(installation, scorer.algorithm.name, dict(scorer.settings))
                stand_in.fit()
                state.cache["private", self.name] = stand_in

    def look(self, ask: Callable[..., T], *arguments: Any) -> T:
        """Call `ask(runner, scorer, *arguments)` on the model as it is."""
        return self.installation.attempt(lambda state: ask(*self.current(state), *arguments))

    def answer(self, ask: Callable[..., T], *arguments: Any) -> T:
        """`look`, for a question that needs the model's scores. A default model that would be
        slow is fitted first."""

        def work(state: State) -> T:
            runner, scorer = self.current(state)
            may_fit = not (scorer.tables or runner.granted) and self._fits_itself
            if may_fit and fitting.is_slow(runner, scorer):
                self._fit_for_first_use(state, scorer)
                runner, scorer = self.current(self.installation.state())
            if scorer.needs_fit and own_sources.has_rows(scorer.settings):
                self.fit()  # That is how a private model's DataFrame gets into the engine.
                runner, scorer = self.current(state)
            if scorer.needs_fit:
                raise RecsqlError(f"{self.name} must be fitted first: fit() or `recsql fit`.")
            try:
                return ask(runner, scorer, *arguments)
            except DatabaseError:
                if not (scorer.tables or runner.granted):
                    own_sources.require_readable(runner.engine, scorer.settings)
                raise

        return self.installation.attempt(work)

    def answer_one(self, question: Question, *arguments: Any) -> tuple[Rows, Scorer]:
        """`answer`, for one user or item."""

        def ask(runner: Runner, scorer: Scorer) -> tuple[Rows, Scorer]:
            route = stored_calls if runner.by_functions else answers
            if scorer.tables or runner.granted:
                return getattr(route, question)(runner, scorer, *arguments), scorer
            return self._without_fit(runner, scorer, question, arguments), scorer

        return self.answer(ask)

    def _without_fit(
        self, runner: Runner, scorer: Scorer, question: Question, arguments: Sequence[Any]
    ) -> Rows:
        """One query where that will do, and else a job. It says once if a fit would be quicker."""
        ask, started = getattr(answers, question), time.perf_counter()
        result: Rows | None = None
        may_be_slow = scorer.needs_every_pair(question) and not self._fits_itself
        if runner.engine.shares_steps and not (may_be_slow and fitting.is_slow(runner, scorer)):
            with suppress(RetryError):
                result = ask(runner, scorer, *arguments)
        if result is None:
            with fitting.for_one_call(runner, scorer) as fitted:
                result = ask(*fitted, *arguments)
        seconds, advised = time.perf_counter() - started, self.installation.advised
        if scorer.recipe.stages and seconds > _SLOW_SECONDS and self.name not in advised:
            advised.add(self.name)
            advise(
                f"{self.name} took {seconds:.1f} s because it is not fitted. "
                "fit() or `recsql fit` makes it quick."
            )
        assert result is not None
        return result


class PrivateHandle(Handle):
    """A model that stores nothing. Its fit lives in scratch tables, in this process."""

    def __init__(
        self,
        installation: Installation,
        algorithm: str,
        settings: dict[str, Any],
        list_options: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__(installation, algorithm)
        self._settings, self._list_options = settings, list_options
        self._fitting = threading.RLock()
        self._integer_ids: set[str] = set()
        self._fitted: tuple[Engine | None, Fit, int] | None = None
        self._cached: tuple[State, object, Runner, Scorer] | None = None

    def _valid_fit(self, state: State) -> tuple[Engine | None, Fit | None]:
        """The fit, and the embedded engine that holds it if the data is on a server."""
        if any(state.catalog.ids[column] == "text" for column in self._integer_ids):
            self._widen(state)
        fitted = self._fitted
        return fitted[:2] if fitted and fitted[2] == state.catalog.epoch else (None, None)

    def _widen(self, state: State) -> None:
        """Follow ids that have become text since the fit, in this process or another."""
        with self._fitting:
            widened = {c for c in self._integer_ids if state.catalog.ids[c] == "text"}
            if widened and self._fitted and self._fitted[2] == state.catalog.epoch:
                local, fit, epoch = self._fitted
                fit_ids.widen(local or self.installation.engine, fit.tables.values(), widened)
                self._fitted = local, replace(fit, rebuild=True), epoch
            self._integer_ids = self._integer_ids - widened

    def current(self, state: State) -> tuple[Runner, Scorer]:
        stored_calls.is_granted(self.installation.engine, state, None)
        local, fit = self._valid_fit(state)
        cached = self._cached
        if cached is None or cached[0] is not state or cached[1] is not fit:
            scorer = relations.scorer(
                state.catalog,
                state.data,
                self.name,
                self.name,
                self._settings,
                None,
                self._list_options,
            )
            if fit:
                tables = {stage: Source(table, bool(local)) for stage, table in fit.tables.items()}
                scorer = replace(scorer, tables=tables)
            runner = Runner(self.installation.engine, self.installation.progress, local)
            cached = self._cached = state, fit, runner, scorer
        return cached[2], cached[3]

    @property
    def _fits_itself(self) -> bool:
        return False

    def check(self) -> None:
        """Refuse settings that this data cannot honour."""
        runner, scorer = self.current(self.installation.state())
        assert scorer.plan
        for setting in scorer.column_settings:
            have = {column.lower() for column in runner.engine.columns(scorer.facts.items)}
            if missing := [column for column in setting if column.lower() not in have]:
                raise RecsqlError(
                    f"items has no column {missing[0]} ({', '.join(sorted(have))}). "
                    "Load the items first, or name another."
                )
        if self._settings.get("half_life") is not None:
            rows, timed = runner.rows(scorer.live, "mentions", "count(*), count(rated_at)").rows[0]
            if rows and not timed:
                raise RecsqlError("half_life needs times, and this data has none. Pass time=.")

    def fit(self) -> None:
        installation = self.installation
        with self._fitting:
            while installation.garbage:
                installation.garbage.pop()()
            state = installation.state()
            (local, old), (runner, scorer) = self._valid_fit(state), self.current(state)
            local = local if old else installation.engine.local(always=True)
            fit = fitting.fit_private(replace(runner, local=local), scorer, old)
            self._fitted = local, fit, state.catalog.epoch
            self._integer_ids = {c for c, kind in state.catalog.ids.items() if kind == "integer"}
            if old is None:
                installation.private.add(self)
                engine = installation.engine
                discard = local.close if local else lambda: engine.discard(fit.tables)
                # A finalizer can run in the middle of a query, so it only leaves a note.
                weakref.finalize(self, installation.garbage.append, discard)

    def link_new_items(self) -> None:
        with self._fitting:
            runner, scorer = self.current(self.installation.state())
            engine = runner.local or runner.engine
            with fitting.new_rows(runner, scorer) as update, engine.fit_transaction():
                update.publish(engine, lambda stage: scorer.tables[stage].sql, scorer.tables)

    def forget(self, user: str) -> None:
        """`user` is a literal of the stored kind."""
        with self._fitting:
            local, fit = self._valid_fit(self.installation.state())
            engine = local or self.installation.engine
            if fit and self._fitted and fitting.forget(engine, fit.tables, user):
                self._fitted = local, replace(fit, rebuild=True), self._fitted[2]


def find(
    installation: Installation,
    known: str,
    name: str | None = None,
    given: Mapping[str, Any] = {},
) -> Handle:
    """A stored model; with settings, a private one; with `name`, one stored under that name.
    `given` holds settings, and options for the model's lists."""
    known, catalog = known.lower(), installation.state().catalog
    algorithm, stored = relations.declared(catalog, known)
    if name is None and not given and known in relations.model_names(catalog):
        return Handle(installation, known)
    settings = {key: value for key, value in given.items() if key not in OPTIONS}
    chosen = source_tables.looked_up(installation, stored | ALGORITHMS[algorithm].check(settings))
    inherited = relations.list_options(catalog, known)
    private = PrivateHandle(installation, algorithm, chosen, inherited)
    private.check()
    options = {key: value for key, value in given.items() if key in OPTIONS}
    if name is None:
        if options:
            raise RecsqlError(
                f"{next(iter(options))} is an option of a list. Pass it to rank, or store it "
                "with name=."
            )
        return private
    name = names.check_name(name)
    if options and known == name:  # A name's own options are replaced, not added to.
        inherited = {}
    options = private.look(_storable, inherited, options)
    names.store(installation, name, algorithm, chosen, options)
    return Handle(installation, name)


def _storable(
    runner: Runner, scorer: Scorer, inherited: Mapping[str, Any], given: Mapping[str, Any]
) -> dict[str, Any]:
    """Options for a named list, checked now so that they cannot fail on a page later."""
    checked = ListOptions.checked("rank", given)
    if "offset" in checked:
        raise RecsqlError("offset belongs to one call, so a named list cannot store it.")
    options = {**inherited, **checked.looked_up(Lookup(runner.engine, scorer, scorer.data, None))}
    for name in options.keys() & {"candidates", "exclude", "exclude_events"}:
        options[name] = [ids.as_text(each) for each in options[name]]
    pipeline.user_lists(replace(scorer, list_options=options), 1, ListOptions(reasons=False))
    return options
