"""Algorithms that order items. They work on interactions as well as on ratings."""

from recsql.errors import RecsqlError
from recsql.models import shared
from recsql.models.declaration import (
    PAIRWISE,
    Algorithm,
    Data,
    Nodes,
    Recipe,
    Setting,
    Settings,
    Stage,
)
from recsql.plans.plan import Computed, Step, step

_NEIGHBOURS = Stage("neighbours", PAIRWISE, "sums")
_MEASURES = {"cosine": "whole_cosines", "jaccard": "jaccards", "lift": "lifts"}


def _rp3beta(settings: Settings, data: Data) -> Recipe:
    steps = shared.own_strengths(settings) | shared.sample("all_edges", settings)
    steps |= {
        "all_edges": shared.faded("strengths", settings),
        "edges": "sampled",
        "vectors": "walk_vectors",
        "sums": "product_sums",
        "similarities": "walk_weights",
        "neighbours": "weight_shares",
        "weights": Step(
            "best_weights", {"positive_weights": "reversed_weights"}, {"k": settings["k_in"]}
        ),
    }
    stages = (_NEIGHBOURS, Stage("weights", ("neighbours", "other_id")))
    return Recipe(steps, stages, for_pairs=shared.ITEM_PAIRS, keeps_lists=True)


def _cooccurrence(settings: Settings, data: Data) -> Recipe:
    per_basket = settings["per"] == "basket" or (settings["per"] is None and data.baskets)
    if per_basket and not data.baskets:
        raise RecsqlError("This data has no baskets. Name the order column with basket= first.")
    steps = shared.own_strengths(settings) | {
        "counted": shared.faded("basket_presences" if per_basket else "presences", settings),
        "vectors": step("root_vectors", cells="counted"),
        "sums": "product_sums",
        "measured": _MEASURES[settings["similarity"]],
        "neighbours": "best_weights",
        "weights": "reversed_weights",
    }
    watch = step("select row_hash(user_id, item_id, basket_id, rated_at) as hashed from events")
    return Recipe(
        steps,
        (_NEIGHBOURS,),
        {"shrinkage": 0.0},
        for_pairs=shared.ITEM_PAIRS,
        for_one={"left_vectors": shared.OWN_VECTORS},
        watch=watch if per_basket else None,
    )


def _ease(settings: Settings, data: Data) -> Recipe:
    from recsql.models.inversion import invert

    steps = shared.own_strengths(settings) | {
        "counted": shared.faded("strengths", settings),
        "vectors": step("root_vectors", cells="counted"),
        "sums": "product_sums",
        "inverse": Computed(("sums", "norms"), invert),
        "neighbours": "regression_weights",
        "weights": "neighbours",
    }
    return Recipe(steps, (Stage("neighbours"),), for_pairs=shared.ITEM_PAIRS)


def _popular(settings: Settings, data: Data) -> Recipe:
    steps: Nodes = {"terms": "popularity_terms", "totals": "weighted_sums"}
    if settings["half_life"] is None:
        return Recipe(steps | {"likely_items": "popular_items"})
    steps |= {
        "counted": shared.faded("presences", settings),
        "merits": step("summed_merits", cells="counted"),
        "likely_items": "item_order",
    }
    return Recipe(steps, (Stage("likely_items"),))


def _buy_again(settings: Settings, data: Data) -> Recipe:
    steps: Nodes = {
        "own_values": shared.faded("own_quantities", settings, "decayed_per_user"),
        "terms": step("terms", matches="own_item_terms"),
        "totals": "weighted_sums",
    }
    asked_for = step("only_items", unfiltered="own_item_terms", chosen="candidates")
    return Recipe(
        steps, for_pairs={"asked_for": asked_for, "terms": step("terms", matches="asked_for")}
    )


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
    Algorithm("popular", "The items with the most users.", "ranking", _popular, _HALF_LIFE),
    Algorithm(
        "buy_again",
        "The user's own most frequent items.",
        "ranking",
        _buy_again,
        _HALF_LIFE,
        repeats=True,
    ),
)
