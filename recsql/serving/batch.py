"""predict_many and rank_all: from the caller's frames to a job, and back."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from recsql import ids
from recsql.checks import listed
from recsql.engines.base import Engine
from recsql.errors import RecsqlError
from recsql.jobs.blocks import open_job
from recsql.jobs.job import Job
from recsql.models import scoring
from recsql.models.filters import Filters
from recsql.models.scoring import Scorer
from recsql.plans.dialects import Raw
from recsql.plans.plan import Plan, Source, step
from recsql.progress import Progress
from recsql.serving import answers, fitting, frames
from recsql.serving.bulk import make_lists, score_pairs

MAX_CELLS = 10_000_000
_FEW_PAIRS = 200
_SCORES = scoring.PREDICTION[2:]
_UNRATED = step(
    "select people.user_id, things.item_id from (select distinct user_id from ratings) as people "
    "cross join (select distinct item_id from ratings) as things where not exists (select 1 from "
    "rated where rated.user_id = people.user_id and rated.item_id = things.item_id)"
)


def staged(job: Job, scorer: Scorer, rows: pa.Table) -> Source:
    """Rows in a scratch table, with their id columns in the stored types."""
    dialect = job.engine.dialect
    columns = [
        f"{dialect.cast(Raw(c), ids.SQL_TYPES[scorer.ids[c]])} as {c}" if c in scorer.ids else c
        for c in rows.column_names
    ]
    return Source(f"(select {', '.join(columns)} from {job.stage(rows).sql} as t)")


def _unrated_cells(engine: Engine, scorer: Scorer) -> pd.DataFrame:
    sizes = scorer.live.render("ratings", "count(distinct user_id), count(distinct item_id)")
    users, items = engine.run(sizes).rows[0]
    if users * items > MAX_CELLS:
        raise RecsqlError(
            f"The whole matrix has {users * items:,} cells, and predict_many fills at most "
            f"{MAX_CELLS:,}. Pass the pairs that you need, or use rank_all."
        )
    query = scorer.live.bind(unrated=_UNRATED).render("unrated")
    cells = frames.from_arrow(engine.arrow(query), scorer)
    return cells.sort_values(["user_id", "item_id"], ignore_index=True)


def _pairs_frame(pairs: Any) -> pd.DataFrame:
    if isinstance(pairs, pa.Table):
        pairs = pairs.to_pandas()
    elif isinstance(pairs, list) and all(
        isinstance(p, tuple | list) and len(p) == 2 for p in pairs
    ):
        pairs = pd.DataFrame(pairs, columns=["user_id", "item_id"], dtype=object).infer_objects()
    if not isinstance(pairs, pd.DataFrame) or not {"user_id", "item_id"} <= set(pairs.columns):
        raise RecsqlError(
            "pairs is a DataFrame with user_id and item_id, or a list of (user, item)."
        )
    return pairs


def predict_many(engine: Engine, scorer: Scorer, pairs: Any, progress: Progress) -> pd.DataFrame:
    given = _unrated_cells(engine, scorer) if pairs is None else _pairs_frame(pairs)
    asked = {name: frames.id_column(given[name], kind)[0] for name, kind in scorer.ids.items()}
    rows = pa.table(asked | {"seq": np.arange(len(given))})
    plan, columns = scorer.predictions().bind(scoring.MANY_PAIRS), ", ".join(_SCORES)
    if scorer.rates and len(given):
        fitting.require_data(engine, scorer)
    if len(given) <= _FEW_PAIRS:
        few = [(row["user_id"], row["item_id"], row["seq"]) for row in rows.to_pylist()]
        plan = plan.bind(asked=answers.id_rows(scorer, few, "user_id", "item_id", seq="bigint"))
        result = engine.arrow(plan.render("predictions", columns, "seq"))
    else:
        with open_job(engine, progress) as job:
            plan = plan.bind(asked=staged(job, scorer, rows))
            with engine.snapshot():
                plan = job.prepare(plan, "predictions", "popular_items")
            result = engine.arrow(
                score_pairs(job, scorer, plan).render("predictions", columns, "seq")
            )
    scores = frames.from_arrow(result, scorer).set_index(given.index)
    return given.assign(**{name: scores[name].array for name in _SCORES})


@dataclass(frozen=True)
class Lists:
    """`plan` binds `titled`. `strangers` leads from stand-in ids back to the caller's."""

    plan: Plan
    strangers: Mapping[ids.Id, Any]

    def frame(self, engine: Engine, scorer: Scorer) -> pd.DataFrame:
        title = ["title"] if answers.has_items(engine, self.plan) else []
        order = "user_id" + ("" if "user_id" in self.plan.not_text else engine.dialect.byte_order)
        columns = ", ".join(["user_id", *scoring.LIST, *title])
        lists = frames.from_arrow(
            engine.arrow(self.plan.render("titled", columns, f"{order}, rank")), scorer
        )
        if self.strangers:
            lists["user_id"] = [self.strangers.get(user, user) for user in lists["user_id"]]
        return lists


def _histories(scorer: Scorer, history: Any) -> tuple[list[Any], list[tuple[Any, ...]]]:
    """The users of a table or mapping of histories, and its rows."""
    if isinstance(history, pd.DataFrame) and {"user_id", "item_id"} <= set(history.columns):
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
            "For many users, history maps each user to their items and ratings, or is a "
            "DataFrame with user_id, item_id and rating."
        )
    rows = [(u, *row) for u, own in history.items() for row in answers.history_rows(scorer, own)]
    return list(history), rows


@contextmanager
def rank_all(
    engine: Engine,
    scorer: Scorer,
    progress: Progress,
    n: int,
    users: Any,
    history: Any,
    filters: Filters,
) -> Iterator[Lists]:
    """The lists are in a scratch table while the context lasts."""
    if scorer.rates:
        fitting.require_data(engine, scorer, allow_empty=True)
    plan = scorer.lists(n, filters.on(engine, scorer.data)).bind(
        request=scoring.ALL_USERS, history="ratings"
    )
    strangers: Mapping[ids.Id, Any] = {}
    with open_job(engine, progress) as job:
        if users is not None or history is not None:
            visitors, rows = ([], []) if history is None else _histories(scorer, history)
            wanted = visitors if users is None else list(listed(users))
            column, strangers = frames.id_column(
                pd.Series(wanted + visitors + [row[0] for row in rows], dtype=object),
                scorer.ids["user_id"],
            )
            request = pa.table({"user_id": column[: len(wanted)].drop_null().unique()})
            plan = plan.bind(request=staged(job, scorer, request), history=step("history"))
            if history is not None:
                plan = _with_visitors(job, scorer, plan, column[len(wanted) :], rows)
        lists = None
        with engine.snapshot():
            if users is None and history is None and scorer.has_kept(n, filters):
                lists = _kept_lists(job, scorer, n)
            if lists is None:
                plan = job.prepare(plan, "lists", "popular_items")
        lists = lists or job.decoded(make_lists(job, scorer, plan), "lists")
        yield Lists(scoring.with_titles(scorer.data.bind(lists=lists), "lists"), strangers)


def _kept_lists(job: Job, scorer: Scorer, n: int) -> Source | None:
    """The lists that the fit made, if no user has changed since."""
    if job.engine.value(
        fitting.against_fit(scorer.live, scorer).render("changed_users", "count(*)")
    ):
        return None
    return job.table(f"select * from {scorer.tables['kept_lists'].sql} where rank <= {n}")


def _with_visitors(
    job: Job, scorer: Scorer, plan: Plan, users: pa.Array, rows: list[tuple[Any, ...]]
) -> Plan:
    """`users` holds the visitors and then each row's user. Others keep their stored history."""
    count = len(users) - len(rows)
    supplied = {
        "user_id": users[count:],
        "item_id": frames.id_column([row[1] for row in rows], scorer.ids["item_id"])[0],
        "value": pa.array([row[2] for row in rows], pa.float64()),
    }
    return plan.bind(
        supplied=staged(job, scorer, pa.table(supplied)),
        visitors=staged(job, scorer, pa.table({"user_id": users[:count]})),
        stored_history=step("history"),
        history="mixed_history",
    )
