"""Steps and settings that several algorithms use."""

from collections.abc import Sequence
from dataclasses import replace

from recsql.models.declaration import Nodes, Setting, Settings
from recsql.plans.plan import Node, Step, inline, step

PER_USER: dict[str, Step] = {
    "rated": inline("rated"),
    "user_means": inline("user_means"),
    "user_mean_centers": step("user_mean_centers"),
    "user_zscore_centers": step("user_zscore_centers"),
    "user_biases": step("user_biases"),
    "less_user_mean": step("less_user_centers", centers="user_mean_centers"),
    "less_user_zscore": step("less_user_centers", centers="user_zscore_centers"),
    "less_item_mean": step("less_item_centers", centers="item_mean_centers"),
    "less_item_zscore": step("less_item_centers", centers="item_zscore_centers"),
    "less_item_bias": step("less_item_centers", centers="item_biases"),
    "residuals": step("less_user_centers", rated="less_item_bias", centers="user_biases"),
    "strengths": step("strengths"),
    "quantities": step("quantities"),
}
"""Steps whose rows for a user come from that user's ratings. Each has a twin, `own_<name>`,
that reads the requesting users' history, so it is current whatever has been fitted."""


def _own(original: Step) -> Step:
    twins = {"ratings": "history"} | {name: f"own_{name}" for name in PER_USER}
    names = Step(original.file).reads()
    inputs = {name: original.inputs.get(name, name) for name in names}
    return replace(original, inputs={name: twins.get(to, to) for name, to in inputs.items()})


COMMON: Nodes = {
    **PER_USER,
    **{f"own_{name}": _own(original) for name, original in PER_USER.items()},
    "popular_items": step("item_order", merits="user_counts"),
    "left_vectors": "vectors",
    "right_vectors": "vectors",
    "left_norms": "norms",
    "norms": inline("norms"),
    "matches": "item_matches",
    "scores": "totals",
}

ITEM_PAIRS: Nodes = {"matches": "candidate_item_matches"}
FOCUSED_PAIRS = ITEM_PAIRS | {"left_vectors": step("chosen_vectors", chosen="candidates")}
"""For models in which an item's weights depend on its own pairs alone."""
OWN_VECTORS = step("chosen_vectors", chosen="history")


def biases(rounds: int) -> Nodes:
    """Item and user biases in turns. The users' last turn is `user_biases` itself."""
    steps: Nodes = {"user_biases_0": "no_biases", "item_biases": f"item_biases_{rounds}"}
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


def plus_baseline(totals: str) -> Nodes:
    return {
        "plus_user": step("plus_user_centers", totals=totals, centers="own_user_biases"),
        "scores": step("plus_item_centers", totals="plus_user", centers="item_biases"),
    }


def sample(unsampled: str, settings: Settings) -> Nodes:
    """Bind `sampled` to at most `max_items` rows of each user."""
    if settings["max_items"] is None:
        return {"sampled": unsampled}
    return {"unsampled": unsampled}


def faded(name: str, settings: Settings, file: str = "decayed") -> Node:
    return name if settings["half_life"] is None else step(file, undecayed=name)


def own_strengths(settings: Settings) -> Nodes:
    """Score as ranking models do: the user's items vote with their strengths."""
    return {
        "own_values": faded("own_strengths", settings, "decayed_per_user"),
        "totals": "weighted_sums",
    }


def neighbours(default: int, meaning: str, search: Sequence[int] = ()) -> Setting:
    return Setting(int, default, meaning, lowest=1, highest=100_000, search=search)


def max_items(default: int) -> Setting:
    meaning = "Items per user that pairs are summed over; none for all."
    return Setting(int, default, meaning, lowest=2, optional=True)


HALF_LIFE = Setting(float, None, "Days in which an interaction loses half its weight.", lowest=1e-6)
