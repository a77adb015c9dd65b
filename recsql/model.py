"""The `Model` that users hold."""

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, Self

from recsql.checks import public
from recsql.engines.base import Rows
from recsql.lists.kinds import LIST
from recsql.lists.options import ListOptions, check_n
from recsql.models import own_sources
from recsql.models.scoring import Scorer
from recsql.serving import answers
from recsql.serving.handles import Handle, Question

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
    def list_options(self) -> dict[str, Any]:
        """The options that this model applies to each of its lists."""
        return dict(self._scorer.list_options)

    @property
    def fitted(self) -> bool:
        return bool(self._scorer.tables)

    def __repr__(self) -> str:
        shown = own_sources.mapped(self.settings, lambda source: source["as given"])
        settings = "".join(f", {name}={value!r}" for name, value in shown.items())
        return f"Model({self.name!r}{settings})"

    def fit(self) -> Self:
        """Store the expensive steps as tables, or bring them up to date."""
        self.handle.fit()
        return self

    def predict(self, user: Any, item: Any, *, history: Any = None) -> Prediction:
        result, _ = self.handle.answer_one("predict", user, item, history)
        return Prediction(*result.rows[0])

    def predict_many(self, pairs: Any = None) -> "pd.DataFrame":
        """The rows of `pairs`, in order, with scores. Without pairs, every unrated cell."""
        from recsql.serving import batch

        return self.handle.answer(batch.predict_many, pairs)

    def rank(
        self, user: Any = None, n: int = 10, *, history: Any = None, **options: Any
    ) -> "pd.DataFrame":
        """The n best items for a user or a `history`.

        `options` are where, candidates, exclude, reasons and the others in docs/python.md.
        `where` is SQL, and must be your own.
        """
        return self._ask("rank", user, check_n(n), history, ListOptions.checked("rank", options))

    def rank_all(
        self,
        n: int = 10,
        *,
        users: Any = None,
        into: str | os.PathLike[str] | None = None,
        to: Any = None,
        history: Any = None,
        keep_history: bool = False,
        history_days: float | None = None,
        control: float | None = None,
        **options: Any,
    ) -> Any:
        """Lists for everyone, as a DataFrame; or, with `into`, the number of rows written.

        With `to`, a SQLAlchemy URL or engine, `into` is a table of that database. `options` are
        those of `rank`.
        """
        from recsql.serving import delivery

        return delivery.rank_all(
            self.handle,
            n,
            users,
            history,
            ListOptions.checked("rank", options),
            into,
            to,
            keep_history=keep_history,
            history_days=history_days,
            control=control,
        )

    def rerank(self, user: Any, items: Any, *, history: Any = None) -> "pd.DataFrame":
        """Exactly these items, such as the results of a search, in the user's order."""
        return self._ask("rerank", user, LIST.check("items", items), history)

    def similar(
        self, item: Any, n: int = 10, *, for_user: Any = None, **options: Any
    ) -> "pd.DataFrame":
        """The n items most like one. With `for_user`, they are in that user's order and leave
        out the user's own. `options` are those of `rank` that choose among items."""
        chosen = ListOptions.checked("similar", options)
        return self._ask("similar", item, check_n(n), for_user, chosen)

    def similar_all(
        self,
        n: int = 10,
        *,
        into: str | os.PathLike[str] | None = None,
        to: Any = None,
        **options: Any,
    ) -> Any:
        """`similar` for every item. `into` and `to` are as for `rank_all`."""
        from recsql.serving import delivery

        chosen = ListOptions.checked("similar", options)
        return delivery.similar_all(self.handle, n, chosen, into, to)

    def audience(self, item: Any, n: int = 10, **options: Any) -> "pd.DataFrame":
        """The n users who score highest for an item that they lack. `options` are include_rated,
        exclude_events and offset."""
        from recsql.serving import batch

        return self.handle.answer(batch.audience, item, n, ListOptions.checked("audience", options))

    def explain(
        self, user: Any, item: Any, *, history: Any = None, include_rated: bool = False
    ) -> "pd.DataFrame":
        """The terms behind a score. Their contributions add up to `raw_score`: with
        `include_rated`, to that in a list which may hold the user's own items."""
        return self._ask("explain", user, item, history, include_rated)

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
        self, call: Literal["rank", "rerank", "similar", "explain"], *asked: Any, **options: Any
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

    def _ask(self, question: Question, *arguments: Any) -> "pd.DataFrame":
        from recsql.serving import frames

        return frames.from_rows(*self.handle.answer_one(question, *arguments))


class _PlainModel(Model):
    def _ask(self, question: Question, *arguments: Any) -> Any:
        return self.handle.answer_one(question, *arguments)[0]
