"""Cut the events into training and test rows, in scratch tables."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

from recsql.errors import RecsqlError
from recsql.evaluation import replay
from recsql.evaluation.given import with_given_events
from recsql.evaluation.protocol import Protocol
from recsql.ids import SQL_TYPES
from recsql.jobs.job import Job
from recsql.lists import own_items, pipeline
from recsql.lists.options import ListOptions
from recsql.models.scoring import EVERYONE, Scorer
from recsql.plans.plan import Node, Nodes, Plan, Step, step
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


class NothingToTestError(RecsqlError):
    """The split leaves no rows to train on, or none to score."""


@dataclass(frozen=True)
class Fold:
    """One division of the events into training and test rows.

    `training` binds the data that a model may see. `truth` also binds what the model is scored
    against: `test_rows` and `relevant_items`. `sizes` counts the rows of `ratings`, `rated`,
    `test_rows`, `asked` and `listed_users`. A model that learns weights divides the training rows
    again, and `holdout` is the kind of split that it should use for that.

    In a replay, each "user" is one of its `questions`, and `asking` binds what they knew.
    """

    training: Plan
    truth: Plan
    sizes: dict[str, int]
    holdout: str
    filters: ListOptions
    asking: Nodes = field(default_factory=dict)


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
        self.has_times = 2 * timed > rows and not protocol.baskets_alone
        needs = {"time": timed, "replay": timed, "last": timed or in_baskets}
        if not needs.get(str(protocol.split), True):
            raise RecsqlError(
                f"The {protocol.split} split needs times, and this data has none. "
                "Load it with time=, or use the random split."
            )
        if protocol.split == "time":
            protocol = replace(protocol, cutoff=job.engine.value(plan.render("time_cutoff")))
        if protocol.split == "given":
            duplicates = self._origin.duplicates if self._origin else "latest"
            plan = with_given_events(job, plan, scorer, protocol, duplicates, implicit=not rated)
        if protocol.split == "replay":
            whole = replace(scorer, data=self._with_events(self._data.node("events")))
            self._all_events = replay.all_events(job, whole)
        self._plan, self.protocol = plan, protocol

    def _chosen(self, plan: Plan, protocol: Protocol) -> Protocol:
        """The default split for data with times. It is by time, unless that would test few users
        and holding out each user's last rows would test over twice as many."""
        by_time, by_last, _ = self._job.engine.run(plan.render("split_reach")).rows[0]
        if by_time < min(_FEW_USERS, by_last / 2):
            return replace(
                protocol, split="last", why=f"A split by time would test {by_time:,} users."
            )
        return replace(protocol, split="time") if by_time else protocol

    def folds(self) -> Iterator[Fold]:
        protocol, plan = self.protocol, self._plan
        if protocol.split == "replay":
            yield from self._replayed_folds()
            return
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

    def _replayed_folds(self) -> Iterator[Fold]:
        """One for each window that has rows to train on and a row that a list should find."""
        job, protocol, n_folds = self._job, self.protocol, 0
        for start, end in replay.windows(job, self._all_events, protocol):
            window = self._plan.set(cutoff=start, window_end=end)
            training = self._side(window.bind(split_events="time_split"), held_out=False)
            trained = replace(self._scorer, data=training)
            truth = pipeline.user_lists(trained, protocol.n, self._filters).set(**window.values)
            truth = truth.bind(_SUBSETS | self._all_events, hit_user_events="all_events")
            if protocol.hit_events is not None:
                truth = truth.bind(
                    hit_types=hit_types(trained, protocol.hit_events),
                    hit_user_events=step("user_events_of_types", unfiltered="all_events"),
                )
            truth = self._computed(truth.bind(replay.steps(trained)), *replay.TABLES)
            sizes = self._sizes(truth)
            if sizes["ratings"] and sizes["listed_users"]:
                n_folds += 1
                yield Fold(training, truth, sizes, "time", self._filters, replay.asking(truth))
        if not n_folds:
            raise NothingToTestError(
                "The newest rows have nothing to replay: none is a user's first with an item that "
                "they like, and later than other rows. Load more data, or choose another split."
            )

    def _computed(self, truth: Plan, *first: str) -> Plan:
        targets = (*first, "test_rows", "relevant_items", "user_counts", "asked", "listed_users")
        with self._job.reading(truth, *targets, "items") as truth:
            for name in targets:
                truth = self._job.materialize(truth, name)
        return truth

    def _sizes(self, truth: Plan) -> dict[str, int]:
        return {name: self._job.count(truth, name) for name in ("ratings", "test_rows", *_SUBSETS)}

    def _fold(self, plan: Plan) -> Fold:
        job, split = self._job, str(self.protocol.split)
        before = set(job.tables)
        plan = job.materialize(plan, "split_events")
        marked = job.tables.keys() - before
        if split == "given":
            split = job.engine.value(plan.render("given_kind"))
        training = self._side(plan, held_out=False)
        truth = self._truth(training, self._side(plan, held_out=True))
        truth = self._computed(truth.set(**plan.values))
        job.keep_only(job.tables.keys() - marked)
        sizes = self._sizes(truth)
        for name, side in (("ratings", "train on"), ("test_rows", "test on")):
            if not sizes[name]:
                raise NothingToTestError(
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
        return self._with_events(self._job.table(rows.render("side")))

    def _with_events(self, events: Node) -> Plan:
        # Stored events have one rating per pair, so any rule will do, and the mean is quickest.
        ratings = relations.resolved(self._origin.duplicates if self._origin else "mean")
        data = self._data.bind(ratings, events=events, timed_events=step("timed_events"))
        return self._job.materialize(data, "ratings")


def hit_types(scorer: Scorer, hit_events: Any) -> Node:
    """A relation of these types of event, as the data spells them. An unknown one is an error."""
    return own_items.event_rows(hit_events, scorer.facts)
