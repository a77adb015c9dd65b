"""Which column plays which role, from names alone."""

import re
import shlex
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

from recsql import checks
from recsql.errors import RecsqlError

Column = str | int | None
Columns = Column | Sequence[str | int]


def _id_names(nouns: str) -> list[set[str]]:
    """`movie_id` is a better id than `movie`, which is better than `movie_name`."""
    endings = (("id", "uuid"), ("key", "code", "no", "number", "idx"), ("",), ("name", "title"))
    return [{noun + end for noun in nouns.split() for end in ends} for ends in endings]


def _joined(starts: str, ends: str) -> set[str]:
    return {start + end for start in starts.split() for end in ends.split()}


def _ranked(*groups: str) -> list[set[str]]:
    return [set(group.split()) for group in groups]


_USERS = "user customer client member reviewer rater visitor shopper buyer household person reader"
_ITEMS = "item movie film product book artist song track game article anime recipe business stock"

# For each role, groups of names from best to worst. If the best group that matches has two of a
# file's columns, the load asks which is meant.
_NAMES = {
    "user": [
        {"userid"},
        *_id_names(_USERS + " listener player"),
        {"uid", "email"},
        _joined(_USERS, "email"),
    ],
    "item": [
        {"itemid"},
        _id_names(_ITEMS)[0],
        {"sku", "isbn", "asin", "iid", "upc", "ean"},
        *_id_names(_ITEMS)[1:3],
        _joined("item lineitem product variant", "sku"),
        _id_names(_ITEMS + " lineitem")[3],
        {"title"},
    ],
    "rating": [
        {"rating", "ratings"},
        {noun + "rating" for noun in f"{_ITEMS} user star review overall my your".split()},
        *_ranked("stars star score overall ratingvalue reviewscore grade vote"),
    ],
    "count": [
        *_ranked(
            "quantity qty count counts weight plays playcount listens listencount views clicks "
            "purchases units frequency visits hours playtime"
        ),
        _joined("item lineitem product order", "quantity qty")
        | _joined("quantity qty", "ordered purchased sold")
        | _joined("view click purchase visit", "count"),
    ],
    "time": _ranked(
        "ratedat timestamp",
        "datetime ts unixtime unixreviewtime eventtime createdat created purchasedat orderedat "
        "ratingdate reviewdate orderdate invoicedate purchasedate transactiondate daterated",
        "date",
        "time reviewtime",
    ),
    "title": [{"title"}, _id_names(_ITEMS + " lineitem")[3], {"name"}, {"label"}],
    "basket": [
        _joined("order basket invoice receipt", "id no number"),
        *_ranked("order basket invoice receipt", "transactionid transaction"),
    ],
    "event": [
        _joined("event action behavior behaviour interaction activity", "type"),
        *_ranked("event action behavior behaviour", "eventname interaction activity", "type"),
    ],
}
_ROW_NUMBER = re.compile(r"(unnamed|indexlevel|level)\d+|index|row|rownumber")
_DESCRIPTION = re.compile(r"(item|product|article)?description")
_TYPE_SUFFIX = re.compile(r":(token|float)(_seq)?\s*$")


def name_key(name: str) -> str:
    """A name without its case, punctuation or final brackets: `Rating (1-5)` is `rating`."""
    plain = _TYPE_SUFFIX.sub("", unicodedata.normalize("NFKC", name).casefold())
    return re.sub(r"\(.*\)\s*$|[\W_]", "", plain)


def name_words(name: str) -> str:
    """A name as lower-case words: `UnitPrice` is `unit price`."""
    spaced = re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", _TYPE_SUFFIX.sub("", name))
    return spaced.strip().casefold()


@lru_cache(1024)
def role_of(name: str) -> str | None:
    """The role that a name usually stands for; a bare `id` has the role `id`."""
    key = name_key(name)
    roles = (role for role, groups in _NAMES.items() if any(key in group for group in groups))
    return "id" if key == "id" else next(roles, None)


def is_row_number(name: str) -> bool:
    """Whether this is what pandas or R calls an index. Unnamed first columns are `column1`."""
    return name == "column1" or bool(_ROW_NUMBER.fullmatch(name_key(name)))


def printable(text: str, limit: int = 60) -> str:
    """A user's text made short and safe for a one-line message."""
    shown = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text[:limit])
    return f"{shown}..." if len(text) > limit else shown


def listed(names: Sequence[str]) -> str:
    shown = ", ".join(map(printable, names[:12]))
    return f"{shown}, ..." if len(names) > 12 else shown


def flag(option: str, value: str) -> str:
    """An option as it would be typed."""
    return f"--{option} {shlex.quote(printable(value))}"


def find_column(
    names: Sequence[str], wanted: str | int, *, label: str, option: str, noun: str = "column"
) -> str:
    """The column that an option names: exactly, in any case, or by position from 1."""
    text = str(wanted).strip()
    for same in (str, str.casefold, name_key):
        matches = [name for name in names if same(name) == same(text)]
        if len(matches) == 1 and not isinstance(wanted, int):
            return matches[0]
    if text.isdecimal() and 1 <= int(text) <= len(names):
        return names[int(text) - 1]
    raise RecsqlError(
        f"{label} has no {noun} {printable(text)} (found: {listed(names)}). "
        f"Pass --{option} with one of these names, or a position from 1 to {len(names)}."
    )


def recognise(names: Sequence[str], role: str, *, label: str) -> str | None:
    """The one column with the best name for a role."""
    for group in _NAMES[role]:
        matches = [name for name in names if name_key(name) in group]
        if len(matches) > 1:
            option = "rating" if role == "count" else role
            raise RecsqlError(
                f"{label} has several {role} columns ({listed(matches)}). "
                f"Pass {flag(option, matches[0])}, or another of them."
            )
        if matches:
            return matches[0]
    return None


def named_columns(names: Sequence[str], label: str, **options: Columns) -> dict[str, str | None]:
    """Map each role that an option names to its column, or to None if the option is `none`.

    `user` may name several columns. The later ones get the roles `user_2`, `user_3` and so on.
    """
    chosen: dict[str, str | None] = {}
    for role, wanted in options.items():
        if wanted == "none" and wanted not in names and role != "item":
            chosen[role] = None
            continue
        columns = find_columns(names, wanted, label=label, option=role)
        if len(columns) > 1 and role != "user":
            raise RecsqlError(f"--{role} takes one column, not {listed(columns)}.")
        for other, column in chosen.items():
            if column in columns and role != "title":
                raise RecsqlError(
                    f"--{other} and --{role} both name {printable(column)}. "
                    "Give each its own column."
                )
        for place, column in enumerate(columns, 1):
            chosen[role if place == 1 else f"{role}_{place}"] = column
    return chosen


def find_columns(names: Sequence[str], given: Columns, *, label: str, option: str) -> list[str]:
    """The columns that an option names: one, several, or several in one text with commas."""
    wanted: list[str | int] = []
    for one in () if given is None else checks.listed(given):
        is_several = isinstance(one, str) and name_key(one) not in map(name_key, names)
        wanted += str(one).split(",") if is_several else [one]
    return [find_column(names, one, label=label, option=option) for one in wanted]


def pick_item_columns(
    names: Sequence[str], label: str, item: Column, title: Column, *, has_header: bool = True
) -> dict[str, str]:
    """Map `item` and, if there is one, `title` to columns."""
    chosen = named_columns(names, label, item=item, title=title)
    if not has_header:
        free = iter([name for name in names if name not in chosen.values()] or names)
        chosen = {
            role: chosen[role] if role in chosen else next(free, None) for role in ("item", "title")
        }
    if "title" not in chosen:
        others = [name for name in names if name != chosen.get("item")]
        chosen["title"] = recognise(others, "title", label=label) or recognise(
            names, "title", label=label
        )
        described = (name for name in others if _DESCRIPTION.fullmatch(name_key(name)))
        chosen["title"] = chosen["title"] or next(described, None)
    if "item" not in chosen:
        others = [name for name in names if name != chosen["title"] and name_key(name) != "title"]
        named = recognise(others, "item", label=label)
        bare = next((name for name in names if role_of(name) == "id"), None)
        if named and bare and not name_key(named).endswith("id"):
            raise RecsqlError(
                f"{label} has several id columns ({listed([bare, named])}). "
                "Pass --item with the one that the ratings use."
            )
        chosen["item"] = named or bare
    if chosen["item"] is None:
        raise RecsqlError(
            f"{label} has no item column (found: {listed(names)}). Pass --item with its name."
        )
    return {role: name for role in ("item", "title") if (name := chosen[role])}
