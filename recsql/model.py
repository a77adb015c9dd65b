"""The `Model` that users hold."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, Self

from recsql.checks import public
from recsql.engines.base import Rows
from recsql.models.filters import Filters
from recsql.models.scoring import Scorer
from recsql.serving import answers
from recsql.serving.handles import Handle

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
        result = self.handle.quick_answer(_as_rows, answers.predict, user, item, history)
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
        exclude_events: Any = None,
        offset: int = 0,
        reasons: bool = False,
    ) -> "pd.DataFrame":
        """The n best items for a user or a `history`. `where` is SQL, and must be your own."""
        return self._ask(answers.rank, user, n, history, Filters.among(locals()))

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
        exclude_events: Any = None,
        offset: int = 0,
        reasons: bool = False,
    ) -> Any:
        """Lists for everyone, as a DataFrame; or, with `into`, the number of rows written.

        With `to`, a SQLAlchemy URL or engine, `into` is a table of that database.
        """
        from recsql.serving import delivery

        return delivery.rank_all(self.handle, n, users, history, Filters.among(locals()), into, to)

    def similar(
        self,
        item: Any,
        n: int = 10,
        *,
        where: str | None = None,
        candidates: Any = None,
        exclude: Any = None,
        min_ratings: int | None = None,
        max_per: tuple[str, int] | None = None,
        offset: int = 0,
    ) -> "pd.DataFrame":
        """The n items most like one, of those that pass the filters."""
        return self._ask(answers.similar, item, n, Filters.among(locals()))

    def similar_all(
        self,
        n: int = 10,
        *,
        into: str | os.PathLike[str] | None = None,
        to: Any = None,
        where: str | None = None,
        candidates: Any = None,
        exclude: Any = None,
        min_ratings: int | None = None,
        max_per: tuple[str, int] | None = None,
        offset: int = 0,
    ) -> Any:
        """`similar` for every item. `into` and `to` are as for `rank_all`."""
        from recsql.serving import delivery

        return delivery.similar_all(self.handle, n, Filters.among(locals()), into, to)

    def audience(
        self,
        item: Any,
        n: int = 10,
        *,
        include_rated: bool | None = None,
        exclude_events: Any = None,
        offset: int = 0,
    ) -> "pd.DataFrame":
        """The n users who score highest for an item that they lack."""
        from recsql.serving import batch

        return self.handle.answer(batch.audience, item, n, Filters.among(locals()))

    def explain(
        self, user: Any, item: Any, *, history: Any = None, include_rated: bool = False
    ) -> "pd.DataFrame":
        """The terms behind a score. Their contributions add up to `raw_score`: with
        `include_rated`, to that in a list which may hold the user's own items."""
        return self._ask(answers.explain, user, item, history, include_rated)

    def sql(
        self,
        call: Literal["predict", "rank", "similar"],
        *,
        user: Any = None,
        item: Any = None,
        n: int = 10,
    ) -> str:
        """The SELECT behind a call, as commented text. Without an id, it is for every one."""
        from recsql.serving import printing

        catalog, given = self.handle.installation.state().catalog, {"user": user, "item": item}
        return self.handle.look(printing.select, catalog, call, given, n)

    def rows(
        self, call: Literal["rank", "similar", "explain"], *asked: Any, **options: Any
    ) -> Rows:
        """That call's answer as plain `columns` and `rows`, without importing pandas."""
        found: Rows = getattr(_PlainModel(self.handle), call)(*asked, **options)
        return found

    def knows(self, *, user: Any = None, item: Any = None) -> bool:
        """Whether the user and the item, where given, have any rating or event."""
        given = ((f"{noun}_id", id) for noun, id in (("user", user), ("item", item)))
        return all(
            self.handle.look(answers.is_known, *each) for each in given if each[1] is not None
        )

    def _ask(self, question: Callable[..., Rows], *arguments: Any) -> "pd.DataFrame":
        from recsql.serving import frames

        return self.handle.quick_answer(frames.from_rows, question, *arguments)


class _PlainModel(Model):
    def _ask(self, question: Callable[..., Rows], *arguments: Any) -> Any:
        return self.handle.quick_answer(_as_rows, question, *arguments)


def _as_rows(rows: Rows, scorer: Scorer) -> Rows:
    return rows
