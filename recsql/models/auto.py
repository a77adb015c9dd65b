"""The default ranker, which blends the signals that the data has, and two of those signals."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from recsql.errors import RecsqlError
from recsql.models import auto_learning, own_signals, ranking, shared, signals, text
from recsql.models.declaration import (
    Algorithm,
    Data,
    Recipe,
    Setting,
    Settings,
    Shortcuts,
    Wording,
)
from recsql.models.signals import ItemSignal, Signal
from recsql.plans.dialects import Raw
from recsql.plans.plan import Nodes, Step, blockwise, literal_rows, step, union

# The walks from an item add up to 1 whatever the sample, so a weight that is learned on this
# smaller sample of each user's items carries over.
_HOLDOUT_ITEMS = 75
_NEIGHBOURS = 30
_OUTSIZE_USER = 2000
# The stages that depend on the items alone.
_OF_ITEMS = ("vocabulary", "tfidf", "text_knn_weights")


def _trending(settings: Settings, data: Data) -> Recipe:
    steps = shared.same_for_everyone("trending_scores")
    steps["unrated_items"] = step("select item_id from strengths limit 0")
    steps["totals"] = "burst_totals"
    return Recipe(
        steps,
        ("clock", "item_scores"),
        optional={"clock": {"totals": shared.NO_TOTALS}},  # Without a fit, no burst is news.
        pair_terms=(),
        wording=Wording(reason="trending"),
    )


def _next_item(settings: Settings, data: Data) -> Recipe:
    steps: Nodes = {
        "recent": step("select user_id, item_id, recent as strength from history_weights"),
        "scores": step("votes", own_strengths="recent", weights="next_item_weights"),
        "terms": "scores.terms",
        "neighbours": "next_item_weights",
    }
    return Recipe(steps, ("clock", "neighbours"))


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
        "max_history": shared.MAX_HISTORY,
    },
)


def _with_values(steps: Nodes, values: Mapping[str, object]) -> Nodes:
    """Another model's steps, which keep its settings among ours."""
    return {
        name: replace(node, values={**values, **node.values}) if isinstance(node, Step) else node
        for name, node in steps.items()
    }


def _borrowed(**walking: int) -> Nodes:
    """The steps that the signals take from other models, at those models' defaults but for
    any settings of the walks."""
    walks: Nodes = {
        "edges": step("sampled", unsampled="walked_likes"),
        "rp3beta_walks": blockwise("rp3beta_walks"),
        "rp3beta_weights": step("rp3beta_weights"),
    }
    following: Nodes = {
        "timed_likes": step("select * from followed_likes where rated_at is not null"),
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
        **_with_values(walks, ranking.RP3BETA.complete(walking)),
        **_with_values(following, NEXT_ITEM.complete({})),
        **_with_values(trends, TRENDING.complete({})),
        "text_links": step("text_links", text_neighbours="text_knn_weights"),
        "popular_items": step("item_order", item_scores="trending_scores"),
    }


def _only_if_weighed(data: Data) -> Nodes:
    """A fit makes no links for a signal that it has given no weight."""

    def likes_for(*names: str) -> Step:
        listed = Raw(", ".join(map(data.dialect.literal, names)))
        return Step("if_weighed", {"unfiltered": "likes"}, {"signal_names": listed})

    return {
        "walked_likes": likes_for("walks"),
        "followed_likes": likes_for("next_items", "previous_items"),
    }


def _scoring(weighed: Sequence[Signal], given: Mapping[str, float], data: Data) -> Nodes:
    """From the signals to the scores, under the built-in weights or the given ones."""
    columns = {"name": "varchar", "weight": "double"}
    scores = "user_id, item_id, raw_score, support, correction"
    return signals.steps(weighed, data.dialect) | {
        "given_weights": literal_rows(columns, list(given.items()), data.dialect),
        "auto_weights": step("built_in_weights"),
        "weights_by_name": signals.weights_by_name(weighed),
        "base_scores": step("select purpose, item_id, base_score, 0 as support from auto_priors"),
        "purposed_history": step("with_purposes", own_rows="history"),
        "purposed_weights": step("with_purposes", own_rows="history_weights"),
        "asked_purposes": step("asked_purposes"),
        "scored_users": "auto_users",
        "all_votes": union(["auto_votes", "newest_votes"]),
        "all_links": union(["purposed_links", "newest_links"]),
        "late_items": step("late_items"),
        "totals": "auto_totals",
        "terms": "auto_totals.terms",
        "terms_of_one": union(["link_terms", "newest_terms"]),
        "explained_terms": "terms",
        "scores": "auto_scores",
        "scores_to_list": "scores",
        "model_scores": union(["scores_to_list", "unscored_bursts"], scores),
    }


_SAME_PURPOSE = "select own_rows.*, cast(:purpose as varchar) as purpose from own_rows"
_WITHOUT_VISITS: Nodes = {
    "purposed_history": step(_SAME_PURPOSE, own_rows="history"),
    "purposed_weights": step(_SAME_PURPOSE, own_rows="history_weights"),
    "asked_purposes": step("select cast(:purpose as varchar) as purpose"),
}
_WITHOUT_NEWEST_ROWS: Nodes = {
    "all_votes": "auto_votes",
    "all_links": "purposed_links",
    "late_items": step("select item_id from auto_priors limit 0"),
    "terms_of_one": "link_terms",
    "model_scores": "scores_to_list",
}


def _similarity() -> Nodes:
    return {
        "opinions": Step("sampled", {"unsampled": "strengths"}, {"max_items": _OUTSIZE_USER}),
        "audience_proposals": blockwise("audience_proposals"),
        "neighbours": "auto_similarities",
        "chance_pairs": step("chance_pairs"),
    }


def _new_items(texts: Nodes) -> Nodes:
    """The steps that link an item by its text alone, with the fit's vocabulary."""
    words, letter_pairs = texts["words"], texts["letter_pairs"]
    assert isinstance(words, Step)
    assert isinstance(letter_pairs, Step)
    return {
        "new_words": replace(words, inputs={"documents": "new_items"}),
        "new_unspaced_words": step("unspaced_words", words="new_words"),
        "new_letter_pairs": replace(letter_pairs, inputs={"words": "new_unspaced_words"}),
        "new_word_tokens": step("word_tokens", words="new_words", letter_pairs="new_letter_pairs"),
        "new_tokens": step("decade_tokens", word_tokens="new_word_tokens"),
        "new_term_counts": step("term_counts", tokens="new_tokens"),
        "new_tfidf": step("tfidf", term_counts="new_term_counts"),
        "new_item_neighbours": blockwise("new_item_neighbours"),
        "new_text_links": step("text_links", text_neighbours="new_item_neighbours"),
        "new_item_links": step(
            "auto_links", signal_links="new_signal_links", auto_priors="new_item_priors"
        ),
    }


def _learned(
    weighed: Sequence[Signal], own: own_signals.Additions, data: Data, values: Mapping[str, object]
) -> Nodes:
    model = _borrowed(max_items=_HOLDOUT_ITEMS) | _scoring(weighed, {}, data) | _WITHOUT_VISITS
    model |= {"walked_likes": "likes", "followed_likes": "likes"} | own.steps
    return auto_learning.steps(model, weighed, values, data, (*_OF_ITEMS, *own.of_items))


def _for_one_user(data: Data) -> Nodes:
    steps: Nodes = {"auto_totals.terms": "terms_of_one", "scores_to_list": "auto_scores_of_one"}
    steps["user_purposes"] = Step("user_purposes", costly=True)
    if data.dialect.family == "duckdb":  # It skips parts of a table only for a join on one key.
        steps["own_links"] = step("only_items", unfiltered="auto_links", chosen="history")
        steps["link_terms"] = step("link_terms", auto_links="own_links")
    return steps


def _check_weights(weighed: Sequence[Signal], given: Mapping[str, float]) -> None:
    by_name = {signal.name: signal for signal in weighed}
    for name, weight in given.items():
        if name not in by_name:
            raise RecsqlError(f"auto has no weight {name!r}. Its weights: {', '.join(by_name)}.")
        if not 0 <= weight <= (10 if isinstance(by_name[name], ItemSignal) else 1e6):
            raise RecsqlError(f"{name} is {weight:g}. No weight is below 0, or exponent above 10.")


def _summary(weighed: Sequence[Signal], rows: Sequence[Mapping[str, Any]]) -> str:
    def described(purpose: str, lists: str) -> str:
        own = {row["name"]: row for row in rows if row["purpose"] == purpose}
        terms: list[str] = []
        exponents: list[str] = []
        for signal in weighed:
            weight = own[signal.name]["weight"] if signal.name in own else None
            # The caller's own signals are named even if they have earned nothing.
            if weight or (weight == 0 and signal not in signals.SIGNALS):
                kind = exponents if isinstance(signal, ItemSignal) else terms
                kind.append(f"{signal.words} {weight:g}")
        n_users = own[signals.BASE.name]["n_users"]
        source = f"learned from {n_users:,} users" if n_users else "not learned"
        return (
            f"For {lists} ({source}) it weighs {', '.join(terms)}, "
            f"and favours {', '.join(exponents)}."
        )

    def weights(purpose: str) -> dict[str, float]:
        return {row["name"]: row["weight"] for row in rows if row["purpose"] == purpose}

    lists = {"new": "new items", "visit": "new items during a visit", "repeats": "repeats"}
    if weights("visit") == weights("new"):
        del lists["visit"]
    return " ".join(described(*each) for each in lists.items())


def _auto(settings: Settings, data: Data) -> Recipe:
    own = own_signals.additions(settings, data)
    weighed, given = (*signals.SIGNALS, *own.signals), settings["weights"] or {}
    _check_weights(weighed, given)
    values = text.TEXT_KNN.complete({"k": _NEIGHBOURS})
    values["max_history"] = settings["max_history"]
    texts = text.text_steps(values, replace(data, text_columns=own.text_columns))
    texts |= {"tokens": "decade_tokens"}
    steps = _borrowed() | _only_if_weighed(data) | _scoring(weighed, given, data)
    steps |= texts | _similarity() | _new_items(texts)
    steps |= {
        "fit_work": step(
            "select n_pairs + (select power(count(*), 2) from items) as n_pairs from pair_work"
        ),
        "pair_work": step("fit_work"),
        "text_hash": text.DOCUMENTS_HASH,
    }
    optional: dict[str, Nodes] = {"visit_purpose": _WITHOUT_VISITS}
    optional["chance_pairs"] = {"chance_pairs": shared.NO_PAIRS}
    optional |= own.optional
    # Given weights for the newest rows apply without a fit too.
    if not (given.get("right_now") or given.get("lately")):
        optional["newest_weights"] = _WITHOUT_NEWEST_ROWS
    # The largest products go first, while a fit's scratch tables have left the most memory free.
    of_items = (*_OF_ITEMS, *own.of_items)
    stages = ("clock", *of_items, "auto_similarities", "auto_weights", "link_weights")
    return Recipe(
        steps | own.steps,
        (*stages, "chance_pairs", "visit_purpose", "newest_weights", "auto_priors", "auto_links"),
        values,
        learned={} if given else _learned(weighed, own, data, values),
        optional=optional,
        of_items=of_items,
        new_items={
            "auto_priors": "new_item_priors",
            "auto_links": "new_item_links",
            "auto_similarities": "new_item_similarities",
        },
        wording=Wording(base="base", reason="popular", fill_reason="trending", clear_share=0.15),
        shortcuts=Shortcuts(fitted_list=_for_one_user(data)),
        fills_similar=True,
        published={"weights": "weights_by_name"},
        summary=("auto_weights", partial(_summary, weighed)),
        watch=union(["text_hash", *own.watched]),
    )


AUTO = Algorithm(
    "auto",
    "A learned blend of walks, what comes next, trends, text and the user's repeats.",
    "ranking",
    _auto,
    {
        "weights": Setting(dict, None, "Weights by name, in place of learned ones."),
        "columns": Setting(list, None, "Columns of items to read; by default text and vectors."),
        "signals": own_signals.SignalsSetting(dict, None, "Sources of more links, by name."),
        "max_history": shared.MAX_HISTORY,
    },
)
