"""Algorithms that order items. They work on interactions as well as on ratings."""

from recsql.errors import RecsqlError
from recsql.models import shared
from recsql.models.declaration import Algorithm, Data, Recipe, Setting, Settings, Shortcuts, Wording
from recsql.models.inversion import invert
from recsql.plans.plan import Computed, blockwise, step

_MEASURES = {"cosine": None, "jaccard": "jaccards", "lift": "lifts"}


def _rp3beta(settings: Settings, data: Data) -> Recipe:
    steps = shared.votes("rp3beta_weights", settings)
    steps |= shared.faded("likes", step("likes"), settings) | {
        "untimed_likes": step("select user_id, item_id, strength from likes"),
        "edges": shared.sample("untimed_likes", settings),
        "rp3beta_walks": blockwise("rp3beta_walks"),
        "pair_sums": "rp3beta_walks.walks",
        "neighbours": "rp3beta_weights.shares",
    }
    stages = (*shared.clock(settings), "neighbours", "weights")
    return Recipe(steps, stages, shortcuts=Shortcuts(similar_alias="one"))


def _cooccurrence(settings: Settings, data: Data) -> Recipe:
    per_basket = settings["per"] == "basket" or (settings["per"] is None and data.baskets)
    if per_basket and not data.baskets:
        raise RecsqlError("This data has no baskets. Name the order column with basket= first.")
    rows = ("basket_items", "basket_items") if per_basket else ("presences", "all_user_events")
    steps = shared.votes("cooccurrence_weights", settings)
    steps |= shared.faded("baskets", rows[0], settings, rows[1]) | {
        "cooccurrence_weights": blockwise("cooccurrence_weights"),
        "pair_sums": "cooccurrence_weights.shared_baskets",
        "neighbours": "cooccurrence_weights",
    }
    if measure := _MEASURES[settings["similarity"]]:
        steps["cooccurrence_weights.measured"] = step(measure, counts="cooccurrence_weights.counts")
    shortcuts = Shortcuts(own_alias="one", similar_alias="one")
    return Recipe(steps, (*shared.clock(settings), "neighbours"), shortcuts=shortcuts)


def _ease(settings: Settings, data: Data) -> Recipe:
    steps = shared.votes("reversed", settings)
    steps |= shared.faded("likes", step("likes"), settings) | {
        "liked_items": step("select distinct item_id from likes"),
        "inverse": Computed(invert, {"items": "liked_items", "gram": "ease_gram"}),
        "neighbours": "ease_weights",
    }
    return Recipe(steps, (*shared.clock(settings), "neighbours"))


def _popular(settings: Settings, data: Data) -> Recipe:
    if settings["half_life"] is None:
        steps, reason = shared.same_for_everyone("popular_items"), "popular"
        return Recipe(steps, pair_terms=(), wording=Wording(reason=reason))
    steps, reason = shared.same_for_everyone("faded_popularity"), "popular lately"
    return Recipe(steps, ("item_scores",), pair_terms=(), wording=Wording(reason=reason))


def _buy_again(settings: Settings, data: Data) -> Recipe:
    steps = shared.faded("own_counts", step("own_counts"), settings, "history")
    steps |= {"scores": "buy_again_scores", "terms": "buy_again_scores.terms"}
    return Recipe(steps, shared.clock(settings))


_HALF_LIFE = {"half_life": shared.HALF_LIFE}

ALGORITHMS = (
    Algorithm(
        "rp3beta",
        "Random walks from the user's items, held back from the most popular.",
        "ranking",
        _rp3beta,
        {
            "beta": Setting(
                float, 0.35, "Holds back popular items.", highest=2, search=(0.1, 0.2, 0.35, 0.5)
            ),
            "alpha": Setting(
                float, 0.75, "Holds back users with many items.", highest=2, search=(0.5, 0.75, 1)
            ),
            "k": shared.neighbours(30, "Items that each item leads to.", (30, 60, 120)),
            "k_in": shared.neighbours(60, "Items that may lead to each item.", (30, 60, 200)),
            "max_items": shared.max_items(150),
            **_HALF_LIFE,
        },
    ),
    Algorithm(
        "cooccurrence",
        "Items that are bought together.",
        "ranking",
        _cooccurrence,
        {
            "similarity": Setting(
                str, "cosine", "How a pair is scored.", tuple(_MEASURES), search=tuple(_MEASURES)
            ),
            "min_support": Setting(
                int, 2, "Baskets or users that a pair needs.", lowest=1, search=(2, 5, 10)
            ),
            "shrinkage": Setting(float, 10.0, "Ranks pairs with little support lower."),
            "k": shared.neighbours(100, "Neighbours kept per item.", (20, 50, 100, 200)),
            "per": Setting(str, None, "Per basket, if there are any, or user.", ("basket", "user")),
            **_HALF_LIFE,
        },
    ),
    Algorithm(
        "ease",
        "A linear model of each item from all others. Needs fit.",
        "ranking",
        _ease,
        {
            "regularization": Setting(
                float, 400.0, "Pulls weights toward 0.", lowest=1e-3, search=(25, 100, 400, 1600)
            ),
            "k": shared.neighbours(400, "Weights kept per item."),
            "max_catalogue": Setting(int, 20_000, "The most items it will invert.", lowest=1),
            **_HALF_LIFE,
        },
    ),
    Algorithm("popular", "The items that the most users like.", "ranking", _popular, _HALF_LIFE),
    Algorithm(
        "buy_again",
        "The user's own most frequent items.",
        "ranking",
        _buy_again,
        _HALF_LIFE,
        repeats=True,
    ),
)
RP3BETA = ALGORITHMS[0]
