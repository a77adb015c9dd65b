"""A model as it would be on the earlier rows alone, so that a fit can learn from the later ones."""

from collections.abc import Collection, Mapping

from recsql.models import shared
from recsql.models.declaration import Data
from recsql.plans.plan import Nodes, Plan, Step, step

SPACE = "holdout"
_STEPS: Nodes = {
    "marked_occasions": Step("marked_occasions", costly=True),
    "held_totals": step("pair_totals", all_occasions="held_out_occasions"),
    "held_strengths": step("strengths", pair_totals="held_totals"),
    "holdout_users": Step("holdout_users", values={"holdout_size": 2000}, costly=True),
}
_SHARED = (
    *("earlier_occasions", "earlier_ratings", "held_out_occasions", "held_totals"),
    *("wanted_items", "holdout_users", "items", "rating_scale"),
)


def nested(
    steps: Nodes,
    values: Mapping[str, object],
    data: Data,
    *targets: str,
    unchanged: Collection[str] = (),
) -> Nodes:
    """Binds `holdout/<target>` for a model's steps, asked about `holdout_users`. They may read
    `wanted_items` and `held_totals`. The `unchanged` steps do not depend on the users' rows, and
    are the outer model's."""
    earlier: Nodes = {
        "occasions": "earlier_occasions",
        "ratings": "earlier_ratings",
        "own_occasions": step("own_occasions", request="holdout_users"),
        "request": "holdout_users",
    }
    inner = Plan(data.dialect, shared.common(data) | earlier | steps, values)
    outer = Plan(data.dialect, _STEPS)
    return dict(outer.nest(SPACE, inner, *targets, shared=[*_SHARED, *unchanged]).nodes)
