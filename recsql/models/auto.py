"""The default ranker, which blends the signals that the data has, and two of those signals."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from recsql.errors import RecsqlError
from recsql.models import holdout, ranking, shared, text
from recsql.models.declaration import Algorithm, Data, Recipe, Setting, Settings
from recsql.models.learning import EXPONENTS, TERMS, learn
from recsql.plans.dialects import Raw
from recsql.plans.plan import Computed, Nodes, Step, blockwise, step

_CANDIDATES = 100
_HOLDOUT_ITEMS = 75  # Walks add up to 1 whatever the sample, so their weight carries over.
_OUTSIZE_USER = 2000


def _trending(settings: Settings, data: Data) -> Recipe:
    steps: Nodes = {
        "unrated_items": step("select item_id from strengths limit 0"),
        "likely_items": step("item_order", merits="trending_merits"),
        "scores": "popular_scores",
        "terms": "popular_scores.terms",
    }
    return Recipe(steps, ("likely_items",), matches=(), reason="trending")


def _next_item(settings: Settings, data: Data) -> Recipe:
    steps: Nodes = {
        "recent": step("select user_id, item_id, recent as strength from own_pulls"),
        "scores": step("votes", own_strengths="recent", weights="next_item_weights"),
        "terms": "scores.terms",
        "neighbours": "next_item_weights",
    }
    return Recipe(steps, ("clock", "neighbours"), similar_side="")


TRENDING = Algorithm(
    "trending",
    "The items that are popular, rising and well liked.",
    "ranking",
    _trending,
    {
        name: Setting(float, share, meaning, lowest=0.002, highest=10, search=search)
        for name, share, meaning, search in (
            ("fast", 0.02, "The short trend's half-life, as a share of all rows.", (0.01, 0.05)),
            ("slow", 0.15, "The long trend's half-life, as a share of all rows.", (0.1, 0.3)),
        )
    },
)
NEXT_ITEM = Algorithm(
    "next_item",
    "What others took soon after the user's latest items.",
    "ranking",
    _next_item,
    {
        "k": shared.neighbours(50, "Items that each item leads to.", (25, 50, 100)),
        "shrinkage": Setting(float, 20.0, "Damps items with few users.", search=(5, 20, 80)),
    },
)


def _own_values(steps: Nodes, values: Mapping[str, object]) -> Nodes:
    """Another model's steps, which keep its settings among ours."""
    return {
        name: replace(node, values={**values, **node.values}) if isinstance(node, Step) else node
        for name, node in steps.items()
    }


def _for_purpose(purpose: str) -> Nodes:
    one, values = "select * from every_purpose where purpose = :purpose", {"purpose": purpose}
    return {
        "mix": Step(one, {"every_purpose": "auto_weights"}, values),
        "likely_items": Step(one, {"every_purpose": "priors"}, values),
    }


def _signals(settings: Settings, data: Data, max_items: int | None = None) -> Nodes:
    """Each signal is its own model's, at that model's defaults."""
    walking = ranking.RP3BETA.complete({"max_items": max_items} if max_items else {})
    walks: Nodes = {
        "edges": step("sampled", unsampled="likes"),
        "rp3beta_walks": blockwise("rp3beta_walks"),
        "rp3beta_weights": step("rp3beta_weights"),
    }
    following: Nodes = {
        "timed_likes": step("select * from likes where rated_at is not null"),
        "next_item_weights": step("next_item_weights", likes="timed_likes"),
    }
    trends: Nodes = {
        "unrated_items": step(
            "select item_id from items where not exists "
            "(select 1 from strengths where strengths.item_id = items.item_id)"
        ),
        "item_signals": step("item_signals"),
    }
    return {
        **_own_values(walks, walking),
        **_own_values(following, NEXT_ITEM.complete({})),
        **_own_values(trends, TRENDING.complete({})),
        **_for_purpose("new"),
        "links": "auto_links",
        "priors": "auto_priors",
        "terms": "auto_scores.terms",
        "totals": "auto_scores.totals",
        "scores": "auto_scores",
    }


def _similarity() -> Nodes:
    return {
        "opinions": Step("sampled", {"unsampled": "strengths"}, {"max_items": _OUTSIZE_USER}),
        "audience_proposals": Step("audience_proposals", values={"k": 30}, blockwise=True),
        "similarities": "auto_similarities",
        "neighbours": "similarities",
    }


def _newcomers(texts: Nodes) -> Nodes:
    words = texts["words"]
    assert isinstance(words, Step)
    return {
        "newcomers": step("newcomers"),
        "new_words": replace(words, inputs={"documents": "newcomers"}),
        "new_tokens": step("decade_tokens", words="new_words"),
        "new_term_counts": step("term_counts", tokens="new_tokens"),
        "new_tfidf": step("tfidf", term_counts="new_term_counts"),
        "links": "links_with_newcomers",
        "priors": "priors_with_newcomers",
        "similarities": "similarities_with_newcomers",
    }


def _learned(settings: Settings, data: Data, values: Mapping[str, object]) -> Nodes:
    """Score the held-out users under the built-in weights, a block of them at a time."""
    steps = _signals(settings, data, _HOLDOUT_ITEMS) | _for_purpose("repeats")
    steps |= {
        "request": step("select distinct user_id from totals"),
        "candidates": blockwise("auto_candidates"),
        "their_terms": step("only_pairs", unfiltered="terms"),
        "auto_examples": step("auto_examples", terms="their_terms"),
    }
    values, unchanged = {**values, "depth": _CANDIDATES}, ["text_knn_weights"]
    inputs = {"examples": f"{holdout.SPACE}/auto_examples", "built_in": "built_in_weights"}
    return holdout.nested(steps, values, data, "auto_examples", unchanged=unchanged) | {
        "auto_weights": Computed(learn, inputs)
    }


def _given(weights: Mapping[str, float]) -> Step:
    names = (*TERMS, *EXPONENTS)
    if unknown := weights.keys() - set(names):
        raise RecsqlError(f"auto has no weight {min(unknown)!r}. Its weights: {', '.join(names)}.")
    for name, weight in weights.items():
        if not 0 <= weight <= (10 if name in EXPONENTS else 1e6):
            raise RecsqlError(f"{name} is {weight:g}. No weight is below 0, or exponent above 10.")
    return Step("given_weights", values={name: weights.get(name, Raw(name)) for name in names})


def _summary(rows: Sequence[Mapping[str, Any]]) -> str:
    def described(row: Mapping[str, Any]) -> str:
        terms, exponents = (
            ", ".join(f"{words} {row[name]:g}" for name, words in names.items() if row[name])
            for names in (TERMS, EXPONENTS)
        )
        n_users = row.get("n_users")
        source = f"learned from {n_users:,} users" if n_users else "not learned"
        purpose = "new items" if row["purpose"] == "new" else "repeats"
        return f"For {purpose} ({source}) it weighs {terms}, and favours {exponents}."

    return " ".join(described(row) for row in sorted(rows, key=lambda row: row["purpose"]))


def _auto(settings: Settings, data: Data) -> Recipe:
    values = text.TEXT_KNN.complete({"columns": settings["columns"], "k": 30})
    texts = text.text_steps(values, data) | {"tokens": "decade_tokens"}
    steps = _signals(settings, data) | texts | _similarity()
    steps |= {
        "popular_items": step("item_order", merits="trending_merits"),
        "fit_work": step(
            "select n_pairs + (select power(count(*), 2) from items) as n_pairs from pair_work"
        ),
        "pair_work": step("fit_work"),
        "built_in_weights": step("auto_weights"),
    }
    if settings["weights"]:
        steps["auto_weights"] = _given(settings["weights"])
    # The largest products go first, while a fit's scratch tables have left the most memory free.
    stages = ("clock", "vocabulary", "tfidf", "auto_similarities", "auto_links")
    return Recipe(
        steps,
        (*stages, "auto_weights", "auto_priors"),
        values,
        learned={} if settings["weights"] else _learned(settings, data, values),
        since_fit=_newcomers(texts),
        for_repeats=_for_purpose("repeats"),
        similar_side="",
        explained="auto_terms",
        fills_similar=True,
        base="base",
        reason="popular",
        fill_reason="trending",
        published={"weights": "auto_weights"},
        summary=("auto_weights", _summary),
        keeps_lists=True,
        watch=text.DOCUMENTS_HASH,
    )


AUTO = Algorithm(
    "auto",
    "A learned blend of walks, what comes next, trends, text and the user's repeats.",
    "ranking",
    _auto,
    {
        "weights": Setting(dict, None, "Weights by name, in place of learned ones."),
        "columns": text.TEXT_KNN.settings["columns"],
    },
)
