"""The histories that a caller supplies for many users, in place of their stored ones."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from recsql.errors import RecsqlError
from recsql.jobs.job import Job
from recsql.models.scoring import Scorer
from recsql.plans.plan import Plan, step
from recsql.serving import answers, frames
from recsql.state import event_types, relations

_EVENT_COLUMNS = {"event", "quantity", "rated_at", "basket_id"}


@dataclass(frozen=True)
class Visitors:
    """`rows` has `user_id` and `item_id` as they were given. It holds a `value` for each or, if
    there are `event_weights`, a file's columns."""

    users: list[Any]
    rows: pd.DataFrame
    event_weights: Mapping[str, float] | None = None

    @property
    def every_id(self) -> list[Any]:
        """The visitors, and then each row's user."""
        return [*self.users, *self.rows["user_id"]]

    def known_to(self, scorer: Scorer) -> Scorer:
        """A file may have types of event that the stored data lacks."""
        types = [*scorer.facts.action_phrases, *(self.event_weights or ())]
        meanings, phrases = event_types.meanings(types), event_types.action_phrases(types)
        return replace(
            scorer, facts=replace(scorer.facts, event_meanings=meanings, action_phrases=phrases)
        )

    def bound(self, job: Job, scorer: Scorer, plan: Plan, users: pa.Array) -> Plan:
        """`users` is `every_id` in the stored kind. Other users keep their stored history."""
        count = len(self.users)
        others = pa.Table.from_pandas(self.rows.drop(columns=["user_id", "item_id"]))
        columns = {name: others[name] for name in others.column_names} | {
            "user_id": users[count:],
            "item_id": frames.id_column(self.rows["item_id"], scorer.ids["item_id"])[0],
            "turn" if self.event_weights is None else "seq": np.arange(1, len(self.rows) + 1),
        }
        supplied = frames.staged(job, scorer, pa.table(columns))
        plan = plan.bind(
            supplied=supplied,
            visitors=frames.staged(job, scorer, pa.table({"user_id": users[:count]})),
            stored_history=step("history"),
            history="mixed_history",
        )
        if self.event_weights is None:
            return plan
        events = relations.events_of(supplied, self.event_weights, plan.dialect)
        plan = plan.nest("file", Plan(plan.dialect, events), "user_events")
        return plan.bind(
            file_user_events="file/user_events", supplied_history="supplied_user_events"
        )


def _is_file(history: Any) -> bool:
    paths = history if isinstance(history, list) else [history]
    return bool(paths) and all(isinstance(path, str | os.PathLike) for path in paths)


def _from_events(source: Any, event_weights: Mapping[str, float]) -> Visitors:
    """Guests have nobody to make a list for."""
    from recsql.reading import read_ratings

    rows = read_ratings(source).rows
    frame = rows.filter(rows["user_id"].is_valid()).to_pandas(types_mapper=pd.ArrowDtype)
    weights = event_types.weigh(frame["event"].dropna().unique(), event_weights)
    return Visitors(frame["user_id"].unique().tolist(), frame, weights)


def read(scorer: Scorer, history: Any, event_weights: Mapping[str, float]) -> Visitors:
    """`history` is files, a DataFrame, or a mapping of users to what `rank` takes."""
    columns = set(history.columns) if isinstance(history, pd.DataFrame) else set()
    if _is_file(history) or columns & _EVENT_COLUMNS:
        return _from_events(history, event_weights)
    if {"user_id", "item_id"} <= columns:
        ratings = history.get("rating", [None] * len(history))
        by_user: dict[Any, dict[Any, Any]] = {}
        for user, item, rating in zip(history["user_id"], history["item_id"], ratings, strict=True):
            by_user.setdefault(user, {})[item] = None if pd.isna(rating) else rating
        history = by_user
    nested = isinstance(history, Mapping) and all(
        isinstance(own, Mapping | list | tuple | set) for own in history.values()
    )
    if not nested:
        raise RecsqlError(
            "For many users, history maps each user to their items and ratings, or is a file or "
            "a DataFrame with user_id, item_id and rating."
        )
    rows = [(u, *row) for u, own in history.items() for row in answers.history_rows(scorer, own)]
    frame = pd.DataFrame(rows, columns=["user_id", "item_id", "value"], dtype=object)
    return Visitors(list(history), frame.astype({"value": float}))
