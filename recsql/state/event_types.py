"""The usual types of event, and what one of each counts for."""

import re
from collections.abc import Collection, Iterable, Mapping

from recsql.checks import check_number
from recsql.errors import RecsqlError

_KINDS = {
    1.0: "view click page_view product_view view_item detail_view open play listen watch read",
    2.0: "cart add_to_cart wishlist add_to_wishlist save bookmark share download comment review",
    3.0: "like favorite favourite thumbs_up checkout begin_checkout",
    4.0: "purchase buy order transaction sale",
    0.0: "impression rate rating",
    -1.0: "skip",
    -2.0: "remove_from_cart remove_from_wishlist",
    -3.0: "unlike",
    -4.0: "dislike thumbs_down hide not_interested return refund cancel",
}
USUAL = {name: weight for weight, names in _KINDS.items() for name in names.split()}
_OPINIONS = {
    *("like", "favorite", "favourite", "thumbs_up"),
    *("dislike", "thumbs_down", "hide", "not_interested"),
}
_ALIASES = {
    "pv": "view",
    "visit": "view",
    "itemview": "view",
    "selectitem": "click",
    "addtobasket": "cart",
    "addcart": "cart",
    "cartadd": "cart",
    "productadded": "cart",
    "removefrombasket": "remove_from_cart",
    "cartremove": "remove_from_cart",
    "productremoved": "remove_from_cart",
    "fav": "favorite",
    "bought": "buy",
    "ordercompleted": "order",
    "cancelled": "cancel",
    "cancellation": "cancel",
}


_ACTION_PHRASES = {
    "bought X": "purchase buy order transaction sale",
    "viewed X": "view click page_view product_view view_item detail_view open",
    "played X": "play listen",
    "watched X": "watch",
    "read X": "read",
    "added X to your cart": "cart add_to_cart checkout begin_checkout",
    "saved X": "wishlist add_to_wishlist save bookmark download",
    "liked X": "like favorite favourite thumbs_up",
}


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name)


_BY_LETTERS = {_letters(name): name for name in USUAL} | _ALIASES


def _usual(name: str) -> str:
    """The usual type that a name is a spelling of, or "" if there is none. For example,
    `addToCart` and `add to cart` give `add_to_cart`, and `views` and `viewed` give `view`."""
    letters = _letters(name)
    stems = (letters.removesuffix(ending) for ending in ("", "s", "d", "ed"))
    return next((_BY_LETTERS[stem] for stem in stems if stem in _BY_LETTERS), "")


def usual_weight(name: str) -> float | None:
    return USUAL.get(_usual(name))


def opinions(weights: Mapping[str, float]) -> list[str]:
    """The types that state whether a user likes an item, such as like and dislike. Of these,
    only a user's latest for an item counts.

    A type with an unfamiliar name is included if its weight is at least as far from 0 as a
    like's.
    """

    def is_opinion(name: str, weight: float) -> bool:
        if usual := _usual(name):
            return usual in _OPINIONS and weight != 0
        return abs(weight) >= USUAL["like"]

    return [name for name, weight in weights.items() if is_opinion(name, weight)]


def action_phrases(names: Iterable[str]) -> dict[str, str | None]:
    """For each type, the phrase that a reason uses for it, such as "bought X", where X stands
    for the item. A type without a usual phrase gets None."""
    usual = {name: phrase for phrase, kinds in _ACTION_PHRASES.items() for name in kinds.split()}
    return {name: usual.get(_usual(name)) for name in names}


def meanings(met: Collection[str]) -> dict[str, list[str]]:
    """Map each type that a caller may name to the types that it selects.

    `met` are the types in the data. A name selects every spelling of itself among them, and any
    word for a purchase selects all words for a purchase.
    """
    bought = _ACTION_PHRASES["bought X"].split()
    usual = {name: _usual(name) or name for name in (*USUAL, *met)}
    kinds = {name: "purchase" if kind in bought else kind for name, kind in usual.items()}
    return {
        name: list(dict.fromkeys([name, *(other for other in met if kinds[other] == kind)]))
        for name, kind in kinds.items()
    }


def spelled(name: object) -> str:
    """A type's name as it is stored: trimmed, and in lower case."""
    if isinstance(name, bool) or not isinstance(name, str | int) or not str(name).strip():
        raise RecsqlError(f'{name!r} is not a type of event. Name one such as "view".')
    return str(name).strip().lower()


def checked(weights: object) -> dict[str, float]:
    """Check a caller's `event_weights`, and return them with the names as they are stored."""
    if weights is None:
        return {}
    if not isinstance(weights, Mapping):
        raise RecsqlError(
            f'event_weights is a dict such as {{"view": 1, "purchase": 4}}, not {weights!r}.'
        )
    return {
        spelled(name): check_number(f"The weight of {name}", weight, float, -1e6, 1e6)
        for name, weight in weights.items()
    }


def weigh(names: Iterable[str], settled: Mapping[str, float]) -> dict[str, float]:
    """The weight of each type, from `settled` if it is there and otherwise the usual one. A type
    with neither is an error that asks for its weight."""
    found = {name: settled.get(name, usual_weight(name)) for name in sorted(names)}
    if unknown := [name for name, weight in found.items() if weight is None]:
        shown = ", ".join(map(repr, unknown[:8])) + (", ..." if unknown[8:] else "")
        example = unknown[0] if unknown[0].isprintable() else "name"
        raise RecsqlError(
            f"What does an event of type {shown} count for? Pass --event-weights "
            f'"{example}=1" (event_weights=), where a view is 1, a purchase 4, a dislike -4 and '
            "0 only marks the item as seen. If that column holds no types, pass --event none."
        )
    return {name: weight for name, weight in found.items() if weight is not None}
