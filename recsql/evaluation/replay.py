"""The replay: predict each test row at its own moment, from all rows before it and an older fit."""

from collections.abc import Iterator
from datetime import datetime

from recsql.evaluation.protocol import Protocol
from recsql.jobs.job import Job
from recsql.models import newest
from recsql.models.scoring import Scorer
from recsql.plans.plan import Nodes, Plan, Step, step

N_DRAWS = 200
"""The most rows of a window that lists are made for."""
TABLES = ("replay_draws", "questions", "history", "replay_answers", "catalogue")
"""What `steps` binds for all models to share, in the order to compute it in."""


def all_events(job: Job, scorer: Scorer) -> Nodes:
    """Tables of the user events of all times, which every window reads."""
    plan = scorer.live.bind(newest.replay_steps(scorer.ids["user_id"]), all_events="user_events")
    plan = job.materialize(job.materialize(plan, "all_events"), "numbered_events")
    return {name: plan.node(plan.resolve(name)) for name in ("all_events", "numbered_events")}


def windows(job: Job, tables: Nodes, protocol: Protocol) -> Iterator[tuple[datetime, datetime]]:
    """The first and last time of each window. The windows start at even steps through the test
    rows, and each holds a quarter of a step, or more if that is too few rows to draw from."""
    plan = Plan(job.engine.dialect, tables)
    n_events = job.count(plan, "numbered_events")
    stride = n_events * protocol.test_size / protocol.folds
    length = min(stride, max(stride / 4, N_DRAWS))
    last_end = None
    for number in range(protocol.folds):
        start = n_events * (1 - protocol.test_size) + number * stride
        places = f"where place > {round(start)} and place <= {round(start + length)}"
        if last_end is not None:  # Rows with the same time may span several windows.
            places += f" and rated_at > {plan.dialect.cast(last_end, 'timestamp')}"
        times = plan.render("numbered_events", "min(rated_at), max(rated_at)")
        first, last = job.engine.run(f"{times} {places}").rows[0]
        if first is not None:
            last_end = last
            yield first, last


def steps(scorer: Scorer) -> Nodes:
    """Binds a window's questions, their histories, and what they should be answered with."""
    replayed = newest.replay_steps(scorer.ids["user_id"])
    del replayed["numbered_events"]  # It is among the tables of `all_events`.
    return replayed | {
        "replay_totals": step("strengths", pair_totals="replay_rows"),
        "replay_strengths": "replay_totals.measured",
        "replay_draws": Step("replay_draws", values={"n_draws": N_DRAWS}),
        "drawn_events": "replay_draws",
        "history": "replayed_history",
        "catalogue": step("catalogue", mentions="all_events"),
        "test_rows": step("select user_id, item_id, rating from replay_answers"),
        "relevant_items": step("select user_id, item_id from replay_answers where is_relevant"),
    }


def asking(truth: Plan) -> Nodes:
    """What a model's plan must bind to answer the questions as it would have at their moments."""
    tables = ("questions", "history", "numbered_events", "catalogue")
    return {name: truth.node(truth.resolve(name)) for name in tables} | {
        "dated_history": "history",
        "user_moments": step("only_users", unfiltered="questions", chosen="request"),
        "newest_events": truth.node("replayed_newest_events"),
    }
