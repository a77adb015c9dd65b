"""Cut the events into training and test rows, in scratch tables."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import pyarrow as pa

from recsql import reading
from recsql.errors import RecsqlError
from recsql.evaluation.protocol import Protocol
from recsql.jobs.job import Job
from recsql.models.scoring import Scorer
from recsql.plans.plan import Plan, Step, step
from recsql.serving import batch, frames
from recsql.state import relations
from recsql.state.catalog import Catalog

_DRAWS = 16**12
_SUBSETS = {
    "asked": step("select user_id, item_id from test_rows where rating is not null"),
    "rated": step("select 1 as found from ratings where rating is not null"),
    "listed_users": step("select distinct user_id from relevant_items"),
}


@dataclass(frozen=True)
class Fold:
    """`training` is all that a model sees. `truth` adds `test_rows` and `relevant_items`.

    `sizes` counts the rows of `ratings`, `rated`, `test_rows`, `asked` and `listed_users`.
    """

    training: Plan
    truth: Plan
    sizes: dict[str, int]


class Splitter:
    """Copies the events once, so that every fold and model works on the same ones."""

    def __init__(self, job: Job, catalog: Catalog, scorer: Scorer, protocol: Protocol) -> None:
        self._job, self._origin, self.protocol = job, catalog.origin, protocol
        with job.reading(scorer.data, "events", "items") as data:
            self._data = data.bind(events=job.table(data.render("events")))
        plan = self._data.set(**protocol.values())
        counts = "count(*), count(rating), count(rated_at), count(basket_id)"
        rows, rated, timed, in_baskets = job.engine.run(plan.render("events", counts)).rows[0]
        self.baskets = in_baskets > 0
        if not rows:
            raise RecsqlError("There are no ratings yet. Add some with load, use or rate.")
        if protocol.liked is not None and not rated:
            raise RecsqlError("liked needs ratings, and this data has only interactions.")
        ordered = {"time": timed, "last": timed or in_baskets}
        if not ordered.get(protocol.split, True):
            raise RecsqlError(
                f"The {protocol.split} split needs times, and this data has none. "
                "Load it with time=, or use the random split."
            )
        if protocol.split == "time":
            cutoff = job.engine.value(plan.render("time_cutoff"))
            self.protocol = replace(protocol, cutoff=cutoff)
        if protocol.split == "given":
            given = _test_events(scorer, protocol, implicit=not rated)
            plan = plan.bind(given_events=batch.staged(job, scorer, given))
        self._plan = plan

    def folds(self) -> Iterator[Fold]:
        protocol, plan = self.protocol, self._plan
        if protocol.split not in ("random", "kfold"):
            yield self._fold(plan.bind(split_events=f"{protocol.split}_split"))
            return
        plan = plan.bind(split_events="random_split")
        if not protocol.repeats:
            plan = plan.bind(visits="pair_visits")
        ends = [0.0, protocol.test_size]
        if protocol.split == "kfold":
            ends = [fold / protocol.folds for fold in range(protocol.folds + 1)]
        for first, end in pairwise(map(_draw, ends)):
            yield self._fold(plan.set(first_draw=first, end_draw=end))

    def _fold(self, plan: Plan) -> Fold:
        job = self._job
        before = set(job.tables)
        plan = job.materialize(plan, "split_events")
        marked = job.tables.keys() - before
        # Stored events have one rating per pair, so there is none to choose between.
        training = self._side(plan, "mean", held_out=False)
        held = self._side(plan, "latest", held_out=True)
        truth = training.bind(_SUBSETS, held_ratings=held.node("ratings")).set(**plan.values)
        for name in ("test_rows", "relevant_items", "user_counts", "asked", "listed_users"):
            truth = job.materialize(truth, name)
        job.keep_only(job.tables.keys() - marked)
        counted = ("ratings", "test_rows", *_SUBSETS)
        sizes = {name: job.engine.value(truth.render(name, "count(*)")) for name in counted}
        for name, side in (("ratings", "train on"), ("test_rows", "test on")):
            if not sizes[name]:
                raise RecsqlError(
                    f"{self.protocol.describe(baskets=self.baskets)} That leaves nothing to "
                    f"{side}. Load more data, or choose another split."
                )
        return Fold(training, truth, sizes)

    def _side(self, plan: Plan, duplicates: str, *, held_out: bool) -> Plan:
        """The data as if it held only one side's events."""
        rows = plan.bind(side=Step("split_side", values={"held_out": held_out}))
        events = self._job.table(rows.render("side"))
        ratings = relations.resolved(self._origin.duplicates if self._origin else duplicates)
        return self._job.materialize(self._data.bind(ratings, events=events), "ratings")


def _draw(share: float) -> str:
    """The text that this share of all md5 hashes sort before."""
    return f"{round(share * _DRAWS):012x}" if share < 1 else "g"


def _test_events(scorer: Scorer, protocol: Protocol, *, implicit: bool) -> pa.Table:
    """The test set with ids of the stored kinds. Those that fit none get stand-ins."""
    options = {"implicit": implicit, **(protocol.test_options or {})}
    if unknown := options.keys() - (reading.read_ratings.__kwdefaults__ or {}).keys():
        raise RecsqlError(f"test_options are those of load, which has no {min(unknown)!r}.")
    try:
        rows = reading.read_ratings(protocol.test, **options).rows
    except RecsqlError as error:
        hint = "\nFor a test set, such options go in test_options, or in --test-option name=value."
        raise RecsqlError(f"{error}{hint if ' --' in str(error) else ''}") from error
    columns = dict(zip(rows.column_names, rows.columns, strict=True))
    for name, kind in scorer.ids.items():
        columns[name] = frames.id_column(rows[name].to_pandas(), kind)[0]
    return pa.table(columns | {"seq": pa.arange(0, len(rows))})
