"""Questions about many users or items: from the caller's frames to a job, and back."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from recsql import ids
from recsql.engines.base import Rows
from recsql.errors import RecsqlError
from recsql.jobs.job import Job
from recsql.jobs.runner import Runner
from recsql.lists import pipeline
from recsql.lists.options import ListOptions, check_n
from recsql.lists.similar import similar_lists
from recsql.models import scoring
from recsql.models.scoring import Scorer
from recsql.plans.plan import Plan, step
from recsql.serving import answers, fitting, frames, stored_calls
from recsql.serving.bulk import find_reasons, make_lists, make_similar_lists, own_sides, score_pairs
from recsql.serving.frames import staged
from recsql.serving.visitors import Visitors

MAX_CELLS = 10_000_000
_FEW_PAIRS = 200
_SCORES = scoring.PREDICTION[2:]
_UNRATED = step(
    "select people.user_id, things.item_id from (select distinct user_id from ratings) as people "
    "cross join (select distinct item_id from ratings) as things where not exists (select 1 from "
    "rated where rated.user_id = people.user_id and rated.item_id = things.item_id)"
)


def _unrated_cells(runner: Runner, scorer: Scorer) -> pd.DataFrame:
    sizes = "count(distinct user_id), count(distinct item_id)"
    users, items = runner.rows(scorer.live, "ratings", sizes).rows[0]
    if users * items > MAX_CELLS:
        raise RecsqlError(
            f"The whole matrix has {users * items:,} cells, and predict_many fills at most "
            f"{MAX_CELLS:,}. Pass the pairs that you need, or use rank_all."
        )
    query = scorer.live.bind(unrated=_UNRATED).render("unrated")
    cells = frames.from_arrow(runner.engine.arrow(query), scorer)
    return cells.sort_values(["user_id", "item_id"], ignore_index=True)


def _pairs_frame(pairs: Any) -> pd.DataFrame:
    if isinstance(pairs, str | os.PathLike):
        from recsql.reading import read_pairs

        pairs = read_pairs(pairs)
    if isinstance(pairs, pa.Table):
        pairs = pairs.to_pandas()
    elif isinstance(pairs, list) and all(
        isinstance(p, tuple | list) and len(p) == 2 for p in pairs
    ):
        pairs = pd.DataFrame(pairs, columns=["user_id", "item_id"], dtype=object).infer_objects()
    if not isinstance(pairs, pd.DataFrame) or not {"user_id", "item_id"} <= set(pairs.columns):
        raise RecsqlError(
            "pairs is a file, a DataFrame with user_id and item_id, or a list of (user, item)."
        )
    return pairs


def predict_many(runner: Runner, scorer: Scorer, pairs: Any) -> pd.DataFrame:
    given = _unrated_cells(runner, scorer) if pairs is None else _pairs_frame(pairs)
    asked = {name: frames.id_column(given[name], kind)[0] for name, kind in scorer.ids.items()}
    rows, few = pa.table(asked | {"seq": np.arange(len(given))}), len(given) <= _FEW_PAIRS
    plan, columns = scorer.predictions(few=few).bind(scoring.MANY_PAIRS), ", ".join(_SCORES)
    if scorer.rates and len(given) and not runner.granted:
        fitting.require_data(runner, scorer)
    is_quick = few and (scorer.tables or not scorer.needs_every_pair("predict"))
    if is_quick or runner.granted:
        values = [(row["user_id"], row["item_id"], row["seq"]) for row in rows.to_pylist()]
        pairs = answers.id_rows(scorer, values, "user_id", "item_id", seq="bigint")
        if runner.granted:
            found = stored_calls.predict_many(runner, scorer, pairs)
        else:
            found = runner.rows(plan.bind(asked=pairs), "predictions", columns, "order by seq")
        scores = frames.from_rows(found, scorer)
    else:
        with runner.job() as job:
            plan = plan.bind(asked=staged(job, scorer, rows))
            with job.reading(plan, "predictions", "ratings") as plan:
                query = score_pairs(job, scorer, plan).render("predictions", columns, "seq")
            scores = frames.from_arrow(job.engine.arrow(query), scorer)
    return given.assign(**{name: scores[name].array for name in _SCORES})


@dataclass(frozen=True)
class Lists:
    """Finished lists in a job. `plan` binds `titled`, which has `columns`, led by the lists' key.
    `strangers` leads from stand-in ids back to the caller's."""

    job: Job
    plan: Plan
    columns: tuple[str, ...]
    strangers: Mapping[ids.Id, Any]

    def rows(self) -> "str | pa.Table":
        """A query where the data is, or else the rows themselves."""
        query, engine = self.plan.render("titled"), self.job.engine
        return query if engine is self.job.home else engine.arrow(query)

    def frame(self, runner: Runner, scorer: Scorer) -> pd.DataFrame:
        key, plan = self.columns[0], self.plan
        columns = [c for c in self.columns if c != "title" or answers.has_items(runner, scorer)]
        order = key + ("" if key in plan.not_text else plan.dialect.byte_order)
        query = plan.render("titled", ", ".join(columns), f"{order}, rank")
        lists = frames.from_arrow(self.job.engine.arrow(query), scorer)
        if self.strangers:
            lists[key] = [self.strangers.get(each, each) for each in lists[key]]
        return lists


@contextmanager
def rank_all(
    runner: Runner,
    scorer: Scorer,
    n: int,
    users: Any,
    visitors: Visitors | None,
    options: ListOptions,
) -> Iterator[Lists]:
    """The lists can be read while the context lasts."""
    fitting.require_ratings(runner, scorer)
    scorer = visitors.known_to(scorer) if visitors else scorer
    strangers: Mapping[ids.Id, Any] = {}
    with runner.job() as job:
        options = frames.looked_up(options, job, scorer)
        plan = pipeline.user_lists(scorer, n, options, scorer.plan.bind(scoring.EVERYONE))
        if users is not None:
            others = visitors.every_id if visitors else []
            named = pd.Series([*users, *others], dtype=object)
            column, strangers = frames.id_column(named, scorer.ids["user_id"])
            request = pa.table({"user_id": column[: len(users)].drop_null().unique()})
            plan = plan.bind(request=staged(job, scorer, request), own_events=step("own_events"))
            if visitors:
                plan = visitors.bound(job, scorer, plan, column[len(users) :])
        plan = scoring.with_titles(plan, "page")
        with job.reading(plan, "titled", "popular_items") as plan:
            sides = own_sides(plan)
            plan = make_lists(job, scorer, plan, sides)
            if options.over(scorer).reasons:
                plan = find_reasons(job, scorer, plan, sides)
        yield Lists(job, plan, ("user_id", *pipeline.columns(scorer, options), "title"), strangers)


@contextmanager
def similar_all(runner: Runner, scorer: Scorer, n: int, options: ListOptions) -> Iterator[Lists]:
    fitting.require_ratings(runner, scorer)
    plan = similar_lists(scorer, n, answers.looked_up(options, runner, scorer)).bind(
        asked="catalogue"
    )
    plan = scoring.with_titles(plan, "page", "other_item_id")
    with runner.job() as job:
        with job.reading(plan, "titled") as plan:
            plan = make_similar_lists(job, scorer, plan)
        yield Lists(job, plan, (*scoring.RELATED, "title"), {})


def audience(
    runner: Runner, scorer: Scorer, item: object, n: int, options: ListOptions
) -> pd.DataFrame:
    """It scores every user, so it is a job."""
    fitting.require_ratings(runner, scorer)
    asked = answers.id_rows(scorer, [(ids.convert(item, scorer.ids["item_id"]),)], "item_id")
    plan = pipeline.audience(scorer, check_n(n) + options.offset, options).bind(asked_item=asked)
    with runner.job() as job, job.reading(plan, "audience", "ratings") as plan:
        plan = score_pairs(job, scorer, plan, "audience")
        found = job.engine.run(plan.render("audience", ", ".join(scoring.AUDIENCE), "rank"))
    return frames.from_rows(Rows(list(scoring.AUDIENCE), found.rows[options.offset :]), scorer)
