"""The `Model` that users hold."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

from recsql import ids
from recsql.checks import public
from recsql.engines.base import Rows
from recsql.errors import RecsqlError
from recsql.jobs.runner import Runner
from recsql.models import scoring
from recsql.models.filters import Filters, check_n
from recsql.models.scoring import Scorer
from recsql.serving import answers
from recsql.serving.handles import Handle
from recsql.state import list_tables

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Prediction:
    """`source` is "model", or names the fallback that gave the score."""

    user_id: Any
    item_id: Any
    score: float | None
    raw_score: float | None
    support: int
    source: str


@public
class Model:
    """An algorithm with its settings. Get one from `Database.model`."""

    def __init__(self, handle: Handle) -> None:
        self.handle = handle

    @property
    def _scorer(self) -> Scorer:
        return self.handle.current(self.handle.installation.state())[1]

    @property
    def name(self) -> str:
        return self.handle.name

    @property
    def algorithm(self) -> str:
        return self._scorer.algorithm.name

    @property
    def settings(self) -> dict[str, Any]:
        return dict(self._scorer.settings)

    @property
    def fitted(self) -> bool:
        return bool(self._scorer.tables)

    def __repr__(self) -> str:
        settings = "".join(f", {name}={value!r}" for name, value in self.settings.items())
        return f"Model({self.name!r}{settings})"

    def fit(self) -> Self:
        """Store the expensive steps as tables, or bring them up to date."""
        self.handle.fit()
        return self

    def predict(self, user: Any, item: Any, *, history: Any = None) -> Prediction:
        result = self.handle.quick_answer(answers.predict, "scored_side", user, item, history)
        return Prediction(*result.rows[0])

    def predict_many(self, pairs: Any = None) -> "pd.DataFrame":
        """The rows of `pairs`, in order, with scores. Without pairs, every unrated cell."""
        from recsql.serving import batch

        return self.handle.answer(batch.predict_many, pairs)

    def rank(
        self,
        user: Any = None,
        n: int = 10,
        *,
        history: Any = None,
        where: str | None = None,
        candidates: Any = None,
        exclude: Any = None,
        min_ratings: int | None = None,
        include_rated: bool | None = None,
        max_per: tuple[str, int] | None = None,
    ) -> "pd.DataFrame":
        """The n best items for a user or a `history`. `where` is SQL, and must be your own."""
        filters = Filters(where, candidates, exclude, min_ratings, include_rated, max_per)
        return self._frame(answers.rank, "own_side", user, n, history, filters)

    def rank_all(
        self,
        n: int = 10,
        *,
        users: Any = None,
        into: str | os.PathLike[str] | None = None,
        to: Any = None,
        history: Any = None,
        where: str | None = None,
        candidates: Any = None,
        exclude: Any = None,
        min_ratings: int | None = None,
        include_rated: bool | None = None,
        max_per: tuple[str, int] | None = None,
    ) -> Any:
        """Lists for everyone, as a DataFrame; or, with `into`, the number of rows written.

        With `to`, a SQLAlchemy URL or engine, `into` is a table of that database.
        """
        from recsql.serving import batch

        users = None if users is None else ids.several(users)
        destination = None
        if into is not None or to is not None:
            only = users
            if users is None and history is not None:
                only = tuple(batch.histories(self._scorer, history)[0])
            destination = self._destination(into, to, only=only, needs_ratings=history is None)
        filters = Filters(where, candidates, exclude, min_ratings, include_rated, max_per)
        asked = (check_n(n), users, history, filters)

        def run(runner: Runner, scorer: Scorer) -> Any:
            with batch.rank_all(runner, scorer, *asked) as lists:
                if destination is None:
                    return lists.frame(runner, scorer)
                if lists.strangers:
                    stranger = next(iter(lists.strangers.values()))
                    raise RecsqlError(f"User {stranger!r} does not fit the user_id of {into}.")
                types = scoring.column_types(scorer)
                types = {column: types[column] for column in lists.columns}
                return destination.write(lists.rows(), types, scorer.name)

        return self.handle.answer(run)

    def similar(self, item: Any, n: int = 10) -> "pd.DataFrame":
        return self._frame(answers.similar, "similar_side", item, n, Filters())

    def explain(self, user: Any, item: Any, *, history: Any = None) -> "pd.DataFrame":
        """The terms behind a score. Their contributions add up to `raw_score`."""
        return self._frame(answers.explain, "scored_side", user, item, history)

    def _destination(self, into: object, to: Any, **options: Any) -> list_tables.Destination:
        if to is None:
            return list_tables.Destination(self.handle.installation, into, **options)
        from recsql.state.remote_tables import RemoteDestination

        return RemoteDestination(self.handle.installation, into, to, **options)

    def _frame(self, ask: Callable[..., Rows], side: str, *arguments: Any) -> "pd.DataFrame":
        from recsql.serving import frames

        def as_frame(runner: Runner, scorer: Scorer) -> "pd.DataFrame":
            return frames.from_rows(ask(runner, scorer, *arguments), scorer)

        return self.handle.quick_answer(as_frame, side)
