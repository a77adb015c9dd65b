"""The steps that make the examples from which a fit learns `auto`'s weights."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

from recsql.models import holdout, newest, signals
from recsql.models.declaration import Data
from recsql.models.signals import Signal
from recsql.plans.plan import Computed, Nodes, Step, Workbench, blockwise, step, union

if TYPE_CHECKING:
    import pyarrow as pa

_FUTURE_USERS, _REPLAYED_EVENTS = 1500, 1000
# A question's candidates: its best items by their links, by trending, and among the user's own.
_CANDIDATES = {"n_linked": 60, "n_popular": 20, "n_habits": 100}
_HISTORY = "user_id, item_id, rating, rated_at, event, weight, turn"


def _questions(data: Data) -> Nodes:
    """Ask about the future of the held-out users, and replay some of the held-out events."""
    return newest.replay_steps(data.ids["user_id"]) | {
        "all_events": "marked_user_events",
        "drawn_events": "holdout_draws",
        "future_users": "holdout_users",
        "request": union(["future_users", "questions"], "user_id"),
        "future_history": step("history"),
        "replayed_history": Step("replayed_history", costly=True),
        "history": union(["future_history", "replayed_history"], _HISTORY),
        "future_moments": step("user_moments", request="future_users"),
        "user_moments": union(["future_moments", "questions"], "user_id, moment"),
        "future_newest_events": step("newest_events"),
        "newest_events": union(["future_newest_events", "replayed_newest_events"]),
        "replayed_purposes": Step(
            "user_purposes", {"dated_history": "replayed_history"}, {"purpose": "new"}
        ),
        "answers": union(["wanted_items", "questions"], "user_id, item_id"),
    }


def _learn(bench: Workbench, weighed: Sequence[Signal]) -> "pa.Table":
    from recsql.models.learning import learn  # NumPy is slow to import, and only a fit needs it.

    return learn(bench, weighed)


def steps(
    model: Nodes,
    weighed: Sequence[Signal],
    values: Mapping[str, object],
    data: Data,
    unchanged: Sequence[str],
) -> Nodes:
    """Binds `auto_weights`. `model` is `auto` under its built-in weights, which picks the
    candidates. The relations in `unchanged` do not depend on the users' rows."""
    inner = model | _questions(data)
    inner |= {
        "own_items": Step("select * from own", {"own": "own_strengths.measured"}, costly=True),
        "history_weights": Step("history_weights", costly=True),
        "newest_shares": Step("newest_shares", costly=True),
        "best_linked": blockwise("best_linked"),
        "candidates": step("select user_id, item_id from auto_examples"),
    }
    wanted = ["auto_examples", "item_measures"]
    for signal in signals.with_links(weighed):
        votes = f"{signal.history_weight}_votes"
        inner[votes] = step(
            f"select user_id, item_id, {signal.history_weight} as value from history_weights "
            f"where abs({signal.history_weight}) >= 1e-4"
        )
        inner[f"{signal.name}_sums"] = step("signal_sums", votes=votes, links=signal.links)
        wanted.append(f"{signal.name}_sums")
    nested = holdout.nested(
        inner,
        {**values, **newest.VALUES, **_CANDIDATES, "purpose": "repeats"},
        data,
        *wanted,
        unchanged=unchanged,
        n_users=_FUTURE_USERS,
        n_replayed=_REPLAYED_EVENTS,
    )
    inputs = {name: f"{holdout.SPACE}/{name}" for name in wanted} | {"built_in": "built_in_weights"}
    learned = Computed(partial(_learn, weighed=weighed), inputs, takes_sample=True)
    return nested | {"auto_weights": learned}
