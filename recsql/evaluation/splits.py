"""Cut the events into training and test rows, in scratch tables."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

from recsql.errors import RecsqlError
from recsql.evaluation.given import with_given_events
from recsql.evaluation.protocol import Protocol
from recsql.ids import SQL_TYPES
from recsql.jobs.job import Job
from recsql.lists import own_items, pipeline
from recsql.lists.options import ListOptions
from recsql.models.scoring import EVERYONE, Scorer
from recsql.plans.plan import Node, Plan, Step, step
from recsql.serving import frames
from recsql.state import relations
from recsql.state.catalog import Catalog

_N_DRAWS = 2**28  # Every value of id_hash.
_FEW_USERS = 50
_SUBSETS = {
    "asked": step("select user_id, item_id from test_rows where rating is not null"),
    "rated": step("select 1 as found from ratings where rating is not null"),
    "listed_users": step("select distinct user_id from relevant_items"),
}


@dataclass(frozen=True)
class Fold:
    """One division of the events into training and test rows.

    `training` binds the data that a model may see. `truth` also binds what the model is scored
    against: `test_rows` and `relevant_items`. `sizes` counts the rows of `ratings`, `rated`,
    `test_rows`, `asked` and `listed_users`. A model that learns weights divides the training rows
    again, and `holdout` is the kind of split that it should use for that.
    """

    training: Plan
    truth: Plan
    sizes: dict[str, int]
    holdout: str
    filters: ListOptions


class Splitter:
    """Makes the folds. It copies the events once, so that every fold and model has the same ones.

    Its `protocol` is the given one, with the split and the cutoff that the data led to.
    """

    def __init__(self, job: Job, catalog: Catalog, scorer: Scorer, protocol: Protocol) -> None:
        self._job, self._origin, self._scorer = job, catalog.origin, scorer
        self._filters = frames.looked_up(protocol.filters, job, scorer)
        with job.reading(scorer.data, "events") as data:
            self._data = data.bind(events=job.table(data.render("events")))
        plan = self._data.set(**protocol.values())
        counts = "count(*), count(user_id), count(rating), count(rated_at), count(basket_id)"
        (counted,) = job.engine.run(plan.render("events", counts)).rows
        rows, with_users, rated, timed, in_baskets = counted
        self.baskets = in_baskets > 0
        if not rows:
            raise RecsqlError("There are no ratings yet. Add some with load, use or rate.")
        if not with_users:
            protocol = protocol.for_baskets_alone()
            numbered = f"({plan.render('baskets_as_users')})"
            typed = job.engine.typed(numbered, {"user_id": SQL_TYPES[scorer.ids["user_id"]]})
            self._data = self._data.bind(events=job.table(typed))
            plan = self._data.set(**protocol.values())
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
            duplicates = self._origin.duplicates if self._origin else "latest"
            plan = with_given_events(job, plan, scorer, protocol, duplicates, implicit=not rated)
        self._plan, self.protocol = plan, protocol

    def _chosen(self, plan: Plan, protocol: Protocol) -> Protocol:
        """The default split for data with times. It is by time, unless that would test few users
        and holding out each user's last rows would test over twice as many."""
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
        if protocol.baskets_alone or not protocol.pairs_recur:
            plan = plan.bind(visits="pair_visits")
        ends = [0.0, protocol.test_size]
        if protocol.split == "kfold":
            ends = [fold / protocol.folds for fold in range(protocol.folds + 1)]
        for first, end in pairwise(round(share * _N_DRAWS) for share in ends):
            yield self._fold(plan.set(n_draws=_N_DRAWS, first_draw=first, end_draw=end))

    def _fold(self, plan: Plan) -> Fold:
        job, split = self._job, str(self.protocol.split)
        before = set(job.tables)
        plan = job.materialize(plan, "split_events")
        marked = job.tables.keys() - before
        if split == "given":
            split = job.engine.value(plan.render("given_kind"))
        training = self._side(plan, held_out=False)
        truth = self._truth(training, self._side(plan, held_out=True))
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
        """Bind what `test_rows` and `relevant_items` read, from the two sides of the split."""
        trained, later = (replace(self._scorer, data=side) for side in (training, held))
        plan = pipeline.user_lists(trained, self.protocol.n, self._filters).bind(EVERYONE)
        plan = plan.nest("held", later.live, "user_events", "ratings").bind(
            _SUBSETS,
            held_ratings="held/ratings",
            hit_user_events="held/user_events",
            held_totals=step("pair_totals", all_user_events="hit_user_events"),
            held_strengths=step("strengths", pair_totals="held_totals"),
        )
        if self.protocol.hit_events is None:
            return plan
        return plan.bind(
            hit_types=hit_types(trained, self.protocol.hit_events),
            hit_user_events=step("user_events_of_types", unfiltered="held/user_events"),
        )

    def _side(self, plan: Plan, *, held_out: bool) -> Plan:
        """The data as if it held only one side's events."""
        rows = plan.bind(side=Step("split_side", values={"held_out": held_out}))
        events = self._job.table(rows.render("side"))
        # Stored events have one rating per pair, so any rule will do, and the mean is quickest.
        ratings = relations.resolved(self._origin.duplicates if self._origin else "mean")
        return self._job.materialize(self._data.bind(ratings, events=events), "ratings")


def hit_types(scorer: Scorer, hit_events: Any) -> Node:
    """A relation of these types of event, as the data spells them. An unknown one is an error."""
    return own_items.event_rows(hit_events, scorer.facts)
