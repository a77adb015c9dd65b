"""Algorithms that predict a rating."""

from dataclasses import replace

from recsql.models import shared
from recsql.models.declaration import (
    PAIRWISE,
    SUMS,
    Algorithm,
    Data,
    Nodes,
    Recipe,
    Setting,
    Settings,
    Stage,
)
from recsql.plans.plan import inline, ordered, step

_BIASES = Stage("item_biases")
_PLUS_USER_MEAN = step("plus_user_centers", centers="own_user_mean_centers")


def _slope_one(settings: Settings, data: Data) -> Recipe:
    variant = settings["variant"]
    steps: Nodes = {
        "vectors": inline("item_vectors", cells="rated"),
        "sums": "difference_sums",
        "weights": "deviations",
        "own_values": "own_rated",
        "terms": "slope_one_terms",
        "totals": "weighted_means",
    }
    if variant == "bipolar":
        steps |= {
            "vectors": inline("item_vectors", cells="less_user_mean"),
            "sums": "sided_sums",
            "own_values": "own_less_user_mean",
            "terms": step("slope_one_terms", matches="same_side_matches"),
        }
    centered = variant in ("simplified", "bipolar")
    return Recipe(
        steps | {"scores": _PLUS_USER_MEAN if centered else "totals"},
        (Stage("rated"), SUMS),
        {"weighted": variant in ("weighted", "bipolar"), "simplified": variant == "simplified"},
        for_pairs=shared.FOCUSED_PAIRS,
        for_few={"scores": "overlap_means"} if variant == "weighted" else {},
        for_one={"right_vectors": shared.OWN_VECTORS},
        base="user_mean" if centered else "",
        additive=True,
    )


# The values that are compared, the sums over pairs, and the similarity made from those.
_SIMILARITIES = {
    "adjusted_cosine": ("less_user_mean", "product_sums", "whole_cosines"),
    "cosine": ("rated", "moment_sums", "shared_cosines"),
    "pearson": ("rated", "moment_sums", "correlations"),
    "msd": ("rated", "moment_sums", "inverse_distances"),
    "pearson_baseline": ("residuals", "moment_sums", "shared_cosines"),
}


_EVERY = {"item": "popular_items", "user": "rated"}


def _knn(settings: Settings, data: Data, by: str) -> tuple[Recipe, str, str]:
    """What item_knn and user_knn share, with the values that are compared and averaged."""
    compared, sums, measured = _SIMILARITIES[settings["similarity"]]
    center, on_baseline = settings["center"], compared == "residuals"
    steps = shared.biases(settings["rounds"])
    steps |= {
        "vectors": inline(f"{by}_vectors", cells=compared),
        "sums": sums,
        "measured": measured,
        "weights": "positive_weights",
        "terms": step("terms", matches="nearest_matches"),
        "totals": "weighted_means",
    }
    averaged, base = "rated", ""
    stages = [_BIASES] if on_baseline or center == "baseline" else []
    if center == "baseline":
        averaged, base = "residuals", "baseline"
        steps |= shared.plus_baseline("totals")
    elif center != "none":
        averaged, base, centers = f"less_{by}_{center}", f"{by}_mean", f"{by}_{center}_centers"
        stages += [Stage(centers)] if by == "item" else []
        own = "own_" if by == "user" else ""
        steps["scores"] = step(f"plus_{by}_centers", centers=own + centers)
    values: dict[str, object] = {"n_codes": 2**31}
    if settings["shrinkage"] is None:
        values["shrinkage"] = 100.0 if on_baseline else 0.0
    if on_baseline:
        values["min_support"] = max(settings["min_support"], 2)
    heaps: Nodes = {
        "neighbour_ids": step(f"select {by}_id as id from {_EVERY[by]}"),
        "weights": "keyed_id_weights",
        "nearest_matches": "heaped_matches",
    }
    for_few = heaps if settings["k"] <= data.dialect.max_heap else {}
    return Recipe(steps, tuple(stages), values, for_few=for_few, base=base), compared, averaged


def _item_knn(settings: Settings, data: Data) -> Recipe:
    recipe, compared, averaged = _knn(settings, data, "item")
    norms = (Stage("norms"),) if settings["similarity"] == "adjusted_cosine" else ()
    return replace(
        recipe,
        steps=recipe.steps | {"own_values": f"own_{averaged}", "neighbours": "weights"},
        stages=(*recipe.stages, Stage("rated"), *norms, SUMS),
        for_pairs=shared.FOCUSED_PAIRS,
        for_one={"right_vectors": shared.OWN_VECTORS},
        additive=compared != "residuals",
    )


def _user_knn(settings: Settings, data: Data) -> Recipe:
    recipe, compared, averaged = _knn(settings, data, "user")
    steps: Nodes = {
        "left_vectors": inline("user_vectors", cells=f"own_{compared}"),
        "left_norms": step("norms", vectors="left_vectors"),
        "neighbour_values": averaged,
        "matches": "user_matches",
    }
    return replace(
        recipe,
        steps=recipe.steps | steps,
        for_pairs={"matches": "candidate_user_matches"},
        for_few=recipe.for_few | {"neighbour_values": ordered(averaged, "item_id")},
        neighbour="user",
    )


def _on_baseline(settings: Settings, steps: Nodes, *stages: Stage) -> Recipe:
    listed: Nodes = {"likely_items": step("item_order", merits="bias_merits")}
    return Recipe(
        shared.biases(settings["rounds"]) | shared.plus_baseline("padded_totals") | listed | steps,
        (_BIASES, Stage("likely_items"), *stages),
        for_pairs=shared.FOCUSED_PAIRS,
        base="baseline",
    )


def _baseline(settings: Settings, data: Data) -> Recipe:
    return _on_baseline(settings, {"terms": "no_terms", "totals": "weighted_sums"})


def _residual_knn(settings: Settings, data: Data) -> Recipe:
    steps = shared.sample("residuals", settings)
    steps |= {
        "vectors": step("item_vectors", cells="sampled"),
        "norms": step("norms"),
        "sums": "product_sums",
        "similarities": "residual_weights",
        "neighbours": "best_weights",
        "weights": "neighbours",
        "own_values": "own_residuals",
        "totals": "damped_means",
    }
    return _on_baseline(settings, steps, Stage("neighbours", PAIRWISE, "positive_weights"))


def _knn_settings(similarity: str, center: str, min_support: int) -> dict[str, Setting]:
    centers = ("none", "mean", "zscore", "baseline")
    measures = tuple(_SIMILARITIES)
    return {
        "k": shared.neighbours(40, "Neighbours behind a score.", (10, 20, 40, 80)),
        "similarity": Setting(str, similarity, "How two are compared.", measures, search=measures),
        "center": Setting(str, center, "What is taken off a rating.", centers, search=centers),
        "shrinkage": Setting(
            float, None, "Damps thin pairs; 100 for pearson_baseline, else 0.", search=(0, 25, 100)
        ),
        "min_support": Setting(int, min_support, "Shared ratings that a pair needs.", lowest=1),
        **shared.bias_settings(10, 15.0, 10.0),
    }


_VARIANTS = ("weighted", "plain", "simplified", "bipolar")
_BIAS_SETTINGS = {
    name: setting if name == "rounds" else replace(setting, search=(2, 5, 10, 25))
    for name, setting in shared.bias_settings(3, 5.0, 5.0).items()
}

ALGORITHMS = (
    Algorithm(
        "residual_knn",
        "Biases, corrected by the user's ratings of similar items.",
        "rating",
        _residual_knn,
        {
            "k": shared.neighbours(400, "Neighbours kept per item.", (100, 200, 400)),
            "shrinkage": Setting(float, 15.0, "Damps items with few raters.", search=(5, 15, 50)),
            "exponent": Setting(
                float, 1.25, "Favours the closest neighbours.", highest=8, search=(1, 1.25, 1.75)
            ),
            "damping": Setting(
                float, 0.02, "The weight that earns half the gain.", search=(0.005, 0.02, 0.08)
            ),
            "gain": Setting(float, 1.5, "The most a correction counts.", search=(1.2, 1.5, 1.8)),
            "min_weight": Setting(float, 0.0001, "Lighter pairs are dropped.", highest=1),
            "max_items": shared.max_items(1000),
            **shared.bias_settings(3, 5.0, 5.0),
        },
    ),
    Algorithm("baseline", "The mean plus damped biases.", "rating", _baseline, _BIAS_SETTINGS),
    Algorithm(
        "slope_one",
        "Average differences between items.",
        "rating",
        _slope_one,
        {"variant": Setting(str, "weighted", "Which Slope One.", _VARIANTS, search=_VARIANTS)},
    ),
    Algorithm(
        "item_knn",
        "The user's ratings of the most similar items.",
        "rating",
        _item_knn,
        _knn_settings("adjusted_cosine", "none", 1),
    ),
    Algorithm(
        "user_knn",
        "The ratings of the most similar users.",
        "rating",
        _user_knn,
        _knn_settings("pearson", "mean", 3),
    ),
)
