"""Steps and settings that several algorithms use."""

from collections.abc import Sequence

from recsql.models.declaration import Data, Setting, Settings
from recsql.plans.plan import Node, Nodes, inline, step

FOOTING = (
    *("ratings", "events", "user_events", "all_user_events", "pair_totals", "items"),
    *("timed_events", "newest_events", "user_moments", "dated_history"),
)
"""The data in the shapes that formulas read. How these are made is no part of a model."""

NO_TOTALS = step(
    "select user_id, item_id, cast(0 as double) as raw_score, 0 as support, 0 as factor "
    "from history limit 0"
)
NO_PAIRS = step("select item_id, item_id as other_item_id from popular_items limit 0")


def common(data: Data) -> Nodes:
    """What any model may read. A step named `own_…` is made from the requesting users' history,
    so it is current whatever has been fitted."""
    steps: Nodes = {
        "rated": inline("rated"),
        "user_means": step("user_means", ratings="rated"),
        "item_means": step("item_means", ratings="rated"),
        "own_means": step("user_means", ratings="own_ratings"),
        "own_strengths": step("strengths", pair_totals="own_pair_totals"),
        "popular_items": step("item_order", item_scores="popularity"),
        "own_items": "own_strengths.measured",
        "explained_terms": step("select :term_kind as kind, terms.* from terms"),
        "mentions": "events" if data.baskets or data.foreign else "ratings",
    }
    if not data.baskets:
        steps["all_user_events"] = "user_events"
    if data.declared_scale:
        steps["rating_scale"] = step("declared_scale")
    if not data.has_events:
        steps["user_events"] = inline("plain_user_events", events="ratings")
        steps |= {"pair_totals": "user_events", "own_pair_totals": "history"}
        if data.foreign:  # A change shows in the rows as they are, which need no sorting out.
            steps["fingerprints"] = step("fingerprints", user_events="plain_user_events")
    return steps


def baseline(rounds: int) -> Nodes:
    """Item and user biases in turns, starting from no user biases, and what they leave."""
    steps: Nodes = {
        "user_biases_0": step("select user_id, rating as bias from rated limit 0"),
        "item_biases": f"item_biases_{rounds}",
        "own_biases": step("user_biases", rated="own_ratings"),
        "own_residuals": step("residuals", rated="own_ratings", user_biases="own_biases"),
    }
    for turn in range(1, rounds + 1):
        steps[f"item_biases_{turn}"] = step("item_biases", user_biases=f"user_biases_{turn - 1}")
        steps[f"user_biases_{turn}"] = step("user_biases", item_biases=f"item_biases_{turn}")
    return steps


def bias_settings(rounds: int, user: float, item: float) -> dict[str, Setting]:
    return {
        "rounds": Setting(int, rounds, "Turns of item and user biases.", lowest=1, highest=20),
        "user_damping": Setting(float, user, "Pulls a user's bias toward 0."),
        "item_damping": Setting(float, item, "Pulls an item's bias toward 0."),
    }


def sample(unsampled: str, settings: Settings) -> Node:
    return unsampled if settings.get("max_items") is None else step("sampled", unsampled=unsampled)


def faded(name: str, rows: Node, settings: Settings, user_events: str = "all_user_events") -> Nodes:
    """Bind a name to some strengths, which a half_life fades by the age of their user_events."""
    if settings.get("half_life") is None:
        return {name: rows}
    own = user_events == "history"
    return {
        f"{name}_unfaded": rows,
        f"{name}_clocks": "own_clocks" if own else step("clocks", all_user_events=user_events),
        f"{name}_freshness": step(
            "freshness", all_user_events=user_events, clocks=f"{name}_clocks"
        ),
        name: step("faded", unfaded=f"{name}_unfaded", freshness=f"{name}_freshness"),
    }


def votes(weights: str, settings: Settings) -> Nodes:
    """Score as most ranking models do: the user's items vote through these weights."""
    own = step("strengths", pair_totals="own_pair_totals")
    steps = faded("own_strengths", own, settings, "history")
    return steps | {"weights": weights, "scores": "votes", "terms": "votes.terms"}


def same_for_everyone(item_scores: str) -> Nodes:
    """Score each item alike for all users, by its base score in that relation."""
    return {
        "item_scores": item_scores,
        "base_scores": step(
            "select 'any' as purpose, item_id, base_score, n_users as support from item_scores"
        ),
        "scored_users": step(
            "select user_id, 'any' as purpose, cast(0 as double) as user_base from request"
        ),
        "totals": NO_TOTALS,
        "scores": "popular_scores",
        "terms": "popular_scores.terms",
    }


def clock(settings: Settings) -> tuple[str, ...]:
    """The stage that a half_life needs."""
    return () if settings.get("half_life") is None else ("clock",)


def neighbours(default: int, meaning: str, search: Sequence[int] = ()) -> Setting:
    return Setting(int, default, meaning, lowest=1, highest=100_000, search=search)


def max_items(default: int) -> Setting:
    meaning = "About how many of a user's items pairs are summed over; none for all."
    return Setting(int, default, meaning, lowest=2, optional=True)


MAX_HISTORY = Setting(int, 200, "How many of a user's latest items vote.", lowest=1)
HALF_LIFE = Setting(float, None, "Days in which an interaction loses half its weight.", lowest=1e-6)
