"""Algorithms that predict a rating."""

from dataclasses import replace

from recsql.models import shared
from recsql.models.declaration import Algorithm, Data, Recipe, Setting, Settings, Shortcuts, Wording
from recsql.plans.plan import Node, Nodes, Step, blockwise, step, swapped

_ON_BASELINE = Wording(base="baseline", reason="highly rated")
_EVERY_PAIR = Shortcuts("one", "other", "one", streamed=("pair_sums",))


def _centered(by: str, center: str) -> Nodes:
    """Binds `centered` and `own_centered` ratings, and `scores` from the `totals` of those."""
    of = step if by == "item" else swapped
    steps: Nodes = {"centers": of(f"{center}_centers"), "centered": of("centered")}
    own = "centers"
    if by == "user":
        own = "own_centers"
        steps[own] = swapped(f"{center}_centers", rated="own_ratings", user_means="own_means")
    return steps | {
        "own_centered": of("centered", rated="own_ratings", centers=own),
        "scores": of("recentered", totals="centered_scores", centers=own),
    }


def _slope_one(settings: Settings, data: Data) -> Recipe:
    variant, terms = settings["variant"], "slope_one_scores.terms"
    steps: Nodes = {
        "item_deviations": step("item_deviations", ratings="rated"),
        "pair_sums": "item_deviations.shared_ratings",
        "scores": "slope_one_scores",
        "terms": terms,
    }
    if variant != "weighted":
        steps[terms] = f"{variant}_terms"
    if centered := variant in ("simplified", "bipolar"):
        steps |= _centered("user", "mean") | {"centered_scores": "slope_one_scores"}
    if variant == "bipolar":
        steps["own_sided_ratings"] = step("sided_ratings", centered="own_centered")
        steps["pair_sums"] = "bipolar_terms.shared_ratings"
    by_user: Nodes = {"scores": "slope_one_by_user"} if variant == "weighted" else {}
    return Recipe(
        steps,
        ("pair_sums",),
        wording=Wording(base="user_mean" if centered else ""),
        shortcuts=replace(_EVERY_PAIR, unfitted_list=by_user),
    )


# Each similarity's file, and whether that speaks of items or of users.
_SIMILARITIES = {
    "adjusted_cosine": ("item_similarities", "item"),
    "cosine": ("cosines", "item"),
    "pearson": ("user_similarities", "user"),
    "msd": ("inverse_distances", "item"),
    "pearson_baseline": ("cosines", "item"),
}


def _knn(settings: Settings, by: str, **inputs: str) -> Recipe:
    """What item_knn and user_knn share. `inputs` are for the similarity's file."""
    file, words = _SIMILARITIES[settings["similarity"]]
    center, on_residuals = settings["center"], settings["similarity"] == "pearson_baseline"
    values: dict[str, object] = {}
    if on_residuals:
        inputs["rated"] = "residuals"
        values["min_support"] = max(settings["min_support"], 2)
    values["shrinkage"] = shrinkage = (
        100.0 * on_residuals if settings["shrinkage"] is None else settings["shrinkage"]
    )
    measured, totals = "unshrunk" if shrinkage else f"{by}_similarities", f"{by}_knn_scores"
    whole = "pearson" if settings["similarity"] == "pearson" else measured
    steps: Nodes = {
        **shared.baseline(settings["rounds"]),
        f"{by}_similarities": Step("shrunk", swapped=by == "user"),
        whole: Step(file, {"ratings": "rated", **inputs}, swapped=words != by),
        "pair_sums": f"{whole}.shared_ratings",
        "scores": totals,
        "terms": f"{totals}.terms",
    }
    if whole != measured:  # The view also compares purchases.
        steps[measured] = "pearson.correlations"
    stages = ["item_biases"] if on_residuals or center == "baseline" else []
    base = ""
    if center == "baseline":
        base, steps["scores"] = "baseline", step("baseline_scores", corrections=totals)
        steps[totals] = step(totals, own_ratings="own_residuals", rated="residuals")
    elif center != "none":
        base, steps = f"{by}_mean", steps | _centered(by, center) | {"centered_scores": totals}
        steps[totals] = step(totals, own_ratings="own_centered", rated="centered")
        stages += ["centers"] if by == "item" else []
    if settings["similarity"] == "adjusted_cosine" and by == "item":
        steps["norms"] = f"{whole}.norms"
        stages += ["norms"]
    terms = (f"{totals}.matches",)
    return Recipe(steps, tuple(stages), values, pair_terms=terms, wording=Wording(base=base))


def _item_knn(settings: Settings, data: Data) -> Recipe:
    recipe = _knn(settings, "item")
    steps = recipe.steps | {"neighbours": "item_neighbours"}
    stages = (*recipe.stages, "pair_sums")
    return replace(recipe, steps=steps, stages=stages, shortcuts=_EVERY_PAIR)


def _user_knn(settings: Settings, data: Data) -> Recipe:
    """The first user of each pair is one who is asked about."""
    inputs = {"one": "own_residuals" if "baseline" in settings["similarity"] else "own_ratings"}
    steps: Nodes = {}
    if settings["similarity"] == "adjusted_cosine":
        inputs = {"centered_ratings": "less_mean", "one": "own_less_mean", "one_norm": "own_norms"}
        less_mean, norms = (
            Step("item_similarities", part=p) for p in ("centered_ratings", "norms")
        )
        own = {"ratings": "own_ratings", "user_means": "own_means"}
        steps = {
            "less_mean": replace(less_mean, inputs={"ratings": "rated"}),
            "own_less_mean": replace(less_mean, inputs=own),
            "own_norms": replace(norms, inputs={"centered_ratings": "own_less_mean"}, swapped=True),
        }
    recipe = _knn(settings, "user", **inputs)
    wording = replace(recipe.wording, neighbour="user", reason="liked by people with your taste")
    return replace(recipe, steps=recipe.steps | steps, wording=wording)


def _on_baseline(settings: Settings, totals: Node) -> Nodes:
    """Score the baseline plus some totals. An item without a total goes by its bias."""
    return shared.baseline(settings["rounds"]) | {
        "base_scores": step(
            "select 'any' as purpose, item_id, bias as base_score, 0 as support from item_biases"
        ),
        "scored_users": "baseline_users",
        "totals": totals,
        "scores": step("baseline_scores", corrections="padded_totals"),
    }


def _baseline(settings: Settings, data: Data) -> Recipe:
    steps = _on_baseline(settings, shared.NO_TOTALS) | {
        "terms": step(
            "select user_id, item_id, item_id as other_id, rating as weight, rating as value "
            "from own_ratings limit 0"
        ),
    }
    return Recipe(steps, ("item_biases",), pair_terms=(), wording=_ON_BASELINE)


def _residual_knn(settings: Settings, data: Data) -> Recipe:
    steps = _on_baseline(settings, "residual_knn_corrections") | {
        "sampled": shared.sample("residuals", settings),
        "residual_knn_weights": blockwise("residual_knn_weights"),
        "pair_sums": "residual_knn_weights.shared_ratings",
        "neighbours": "residual_knn_weights",
        "terms": "residual_knn_corrections.terms",
    }
    shortcuts = Shortcuts(scored_alias="one", similar_alias="one")
    return Recipe(steps, ("item_biases", "neighbours"), wording=_ON_BASELINE, shortcuts=shortcuts)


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
                float, 0.02, "Damps corrections from light neighbours.", search=(0.005, 0.02, 0.08)
            ),
            "gain": Setting(float, 1.5, "Scales the correction.", search=(1.2, 1.5, 1.8)),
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
