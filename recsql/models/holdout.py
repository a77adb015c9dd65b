"""A model as it would be on the earlier rows alone, so that a fit can learn from the later ones.

The rows are divided by the files in sql/splits/, which `evaluate` uses too.
"""

from collections.abc import Collection, Mapping

from recsql.models import shared
from recsql.models.declaration import Data
from recsql.plans.plan import Nodes, Plan, Step, step

SPACE = "holdout"


def _if_chosen(split: str) -> Step:
    return Step("user_events_to_split", values={"split": split}, inline=True)


_STEPS: Nodes = {
    # By time: at least the newest tenth.
    "time_cutoff": Step(
        "time_cutoff",
        {"events": "nonzero_user_events"},
        {"cutoff": None, "test_size": 0.1, "at_least": True},
    ),
    "split_reach": step("split_reach", events="nonzero_user_events"),
    "user_events_by_time": _if_chosen("time"),
    "time_split": step("time_split", events="user_events_by_time"),
    # Or everything at each user's last moment.
    "user_events_by_last": _if_chosen("last"),
    "moment_visits": step("moment_visits", user_events="user_events_by_last"),
    "last_split": Step("last_split", {"visits": "moment_visits"}, {"last": 1, "salt": ""}),
    # Or 15% of the pairs. `evaluate` always has a salt, so its draws are independent of these.
    "user_events_by_random": _if_chosen("random"),
    "pair_visits": step("pair_visits", events="user_events_by_random"),
    "random_split": Step(
        "random_split",
        {"visits": "pair_visits"},
        {"salt": "", "n_draws": 100, "first_draw": 0, "end_draw": 15},
    ),
    "marked_user_events": Step("marked_user_events", costly=True),
    "held_totals": step("pair_totals", all_user_events="held_out_user_events"),
    "held_strengths": step("strengths", pair_totals="held_totals"),
}
_SHARED = (
    *("earlier_user_events", "earlier_ratings", "held_out_user_events", "held_totals"),
    *("wanted_items", "holdout_users", "holdout_draws", "marked_user_events"),
    *("items", "rating_scale"),
)


def nested(
    steps: Nodes,
    values: Mapping[str, object],
    data: Data,
    *targets: str,
    unchanged: Collection[str] = (),
    n_users: int = 2000,
    n_replayed: int = 0,
) -> Nodes:
    """Bind `holdout/<target>` for each target: the model's steps, run on the earlier rows and
    asked about `holdout_users`, of whom there are up to `n_users`. `holdout_draws` has up to
    `n_replayed` of the later rows, for steps that replay them.

    The steps may read `wanted_items` and `held_totals`, which describe the later rows. Steps named
    in `unchanged` do not depend on the users' rows, so the outer model's are reused.
    """
    earlier: Nodes = {
        "user_events": "earlier_user_events",
        "ratings": "earlier_ratings",
        "own_events": step("own_events", request="holdout_users"),
        "request": "holdout_users",
    }
    inner = Plan(data.dialect, shared.common(data) | earlier | steps, values)
    sizes = {"holdout_size": n_users, "n_replayed": n_replayed}
    sized = ("holdout_split", "holdout_users", "holdout_draws")
    outer = Plan(data.dialect, _STEPS | {n: Step(n, values=sizes, costly=True) for n in sized})
    return dict(outer.nest(SPACE, inner, *targets, shared=[*_SHARED, *unchanged]).nodes)
