"""Cut the events into training and test rows, in scratch tables."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

from recsql.errors import RecsqlError
from recsql.evaluation.given import with_given_events
from recsql.evaluation.protocol import Protocol
from recsql.jobs.job import Job
from recsql.models.filters import Filters
from recsql.models.scoring import EVERYONE, Scorer
from recsql.plans.plan import Plan, Step, step
from recsql.state import relations
from recsql.state.catalog import Catalog

_DRAWS = 16**12
_FEW_USERS = 50
_SUBSETS = {
    "asked": step("select user_id, item_id from test_rows where rating is not null"),
    "rated": step("select 1 as found from ratings where rating is not null"),
    "listed_users": step("select distinct user_id from relevant_items"),
}


@dataclass(frozen=True)
class Fold:
    """`training` is all that a model sees. `truth` adds `test_rows` and `relevant_items`.

    `sizes` counts the rows of `ratings`, `rated`, `test_rows`, `asked` and `listed_users`.
    `holdout` is the split for a model that learns on one of its own.
    """

    training: Plan
    truth: Plan
    sizes: dict[str, int]
    holdout: str
    filters: Filters


class Splitter:
    """Copies the events once, so that every fold and model works on the same ones."""

    def __init__(self, job: Job, catalog: Catalog, scorer: Scorer, protocol: Protocol) -> None:
        self._job, self._origin, self._scorer = job, catalog.origin, scorer
        self._filters = protocol.filters.on(job.home, scorer.data)
        with job.reading(scorer.data, "events") as data:
            self._data = data.bind(events=job.table(data.render("events")))
        plan = self._data.set(**protocol.values())
        counts = "count(*), count(rating), count(rated_at), count(basket_id)"
        rows, rated, timed, in_baskets = job.engine.run(plan.render("events", counts)).rows[0]
        self.baskets = in_baskets > 0
        if not rows:
            raise RecsqlError("There are no ratings yet. Add some with load, use or rate.")
        if protocol.liked is not None and not rated:
            raise RecsqlError("liked needs ratings, and this data has only interactions.")
        if protocol.split is None:
            protocol = self._chosen(plan, protocol) if 2 * timed > rows else protocol
            protocol = replace(protocol, split=protocol.split or "random")
        if not {"time": timed, "last": timed or in_baskets}.get(str(protocol.split), True):
            raise RecsqlError(
                f"The {protocol.split} split needs times, and this data has none. "
                "Load it with time=, or use the random split."
            )
        if protocol.split == "time":
            protocol = replace(protocol, cutoff=job.engine.value(plan.render("time_cutoff")))
        if protocol.split == "given":
            plan = with_given_events(job, plan, scorer, protocol, implicit=not rated)
        self._plan, self.protocol = plan, protocol

    def _chosen(self, plan: Plan, protocol: Protocol) -> Protocol:
        """By time, unless that tests few users and their last rows would test far more."""
        by_time, by_last = self._job.engine.run(plan.render("split_reach")).rows[0]
        if by_time < min(_FEW_USERS, by_last / 2):
            return replace(
                protocol, split="last", why=f"A split by time would test {by_time:,} users."
            )
        return replace(protocol, split="time") if by_time else protocol

    def folds(self) -> Iterator[Fold]:
        protocol, plan = self.protocol, self._plan
        if protocol.split not in ("random", "kfold"):
            yield self._fold(plan.bind(split_events=f"{protocol.split}_split"))
            return
        plan = plan.bind(split_events="random_split")
        if not protocol.pairs_recur:
            plan = plan.bind(visits="pair_visits")
        ends = [0.0, protocol.test_size]
        if protocol.split == "kfold":
            ends = [fold / protocol.folds for fold in range(protocol.folds + 1)]
        for first, end in pairwise(map(_draw, ends)):
            yield self._fold(plan.set(first_draw=first, end_draw=end))

    def _fold(self, plan: Plan) -> Fold:
        job, split = self._job, str(self.protocol.split)
        before = set(job.tables)
        plan = job.materialize(plan, "split_events")
        marked = job.tables.keys() - before
        if split == "given":
            split = job.engine.value(plan.render("given_kind"))
        # Stored events have one rating per pair, so there is none to choose between.
        training = self._side(plan, "mean", held_out=False)
        truth = self._truth(training, self._side(plan, "latest", held_out=True))
        targets = ("test_rows", "relevant_items", "user_counts", "asked", "listed_users")
        with job.reading(truth.set(**plan.values), *targets, "items") as truth:
            for name in targets:
                truth = job.materialize(truth, name)
        job.keep_only(job.tables.keys() - marked)
        sizes = {name: job.count(truth, name) for name in ("ratings", "test_rows", *_SUBSETS)}
        for name, side in (("ratings", "train on"), ("test_rows", "test on")):
            if not sizes[name]:
                raise RecsqlError(
                    f"{self.protocol.describe(baskets=self.baskets)} That leaves nothing to "
                    f"{side}. Load more data, or choose another split."
                )
        return Fold(training, truth, sizes, split.replace("kfold", "random"), self._filters)

    def _truth(self, training: Plan, held: Plan) -> Plan:
        trained, later = (replace(self._scorer, data=side) for side in (training, held))
        plan = trained.lists(self.protocol.n, self._filters).bind(EVERYONE)
        plan = plan.nest("held", later.live, "occasions", "ratings").bind(
            _SUBSETS,
            held_ratings="held/ratings",
            hit_occasions="held/occasions",
            held_totals=step("pair_totals", all_occasions="hit_occasions"),
            held_strengths=step("strengths", pair_totals="held_totals"),
        )
        if self.protocol.hit_events is None:
            return plan
        hits = "select * from held where event in (select event from hit_types)"
        return plan.bind(
            hit_types=Filters(exclude_events=self.protocol.hit_events).barring(trained.facts),
            hit_occasions=step(hits, held="held/occasions"),
        )

    def _side(self, plan: Plan, duplicates: str, *, held_out: bool) -> Plan:
        """The data as if it held only one side's events."""
        rows = plan.bind(side=Step("split_side", values={"held_out": held_out}))
        events = self._job.table(rows.render("side"))
        ratings = relations.resolved(self._origin.duplicates if self._origin else duplicates)
        return self._job.materialize(self._data.bind(ratings, events=events), "ratings")


def _draw(share: float) -> str:
    """The text that this share of all md5 hashes sort before."""
    return f"{round(share * _DRAWS):012x}" if share < 1 else "g"
