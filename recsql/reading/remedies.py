"""What to tell someone whose load skipped many rows for one cause."""

from collections.abc import Mapping

from recsql.reading.choice import Choice
from recsql.reading.questions import other_id_column

_MANY = 0.1  # of all the rows
_COUNT_ROWS = "To count every row once, pass --rating none."
_CHECK_FIELDS = "Check --delimiter, and put quotes around values that contain it."
_REMEDIES = {
    "empty user": "To keep rows without a user, name their order with --basket, or a second "
    "column of users with another --user.",
    "empty item": "If another column names the items, pass it as --item.",
    "empty rating": "To load every row as an interaction, rated or not, pass --rating none.",
    "empty count": _COUNT_ROWS,
    "zero count": _COUNT_ROWS,
    "bad count": _COUNT_ROWS,
    "bad rating": "Write the ratings as numbers, or name their column with --rating.",
    "rating outside the scale": "If those ratings are meant, pass a --scale that holds them.",
    "bad time": "Write times like 2024-01-31 18:30, or pass --time none to load without them.",
    "bad user": "Save the user ids as plain text.",
    "bad item": "Save the item ids as plain text.",
    "short row": _CHECK_FIELDS,
    "long row": _CHECK_FIELDS,
}


def remedies(choice: Choice, skipped: Mapping[str, int], n_loaded: int) -> list[str]:
    """A sentence for each frequent cause, and for any skip that an unused column would prevent."""
    many = _MANY * (n_loaded + sum(skipped.values()))
    found = {
        cause: _REMEDIES[cause]
        for cause, count in skipped.items()
        if count > many and cause in _REMEDIES
    }
    for role in ("user", "item"):
        if f"empty {role}" in skipped and (remedy := _other_column(choice, role)):
            found[f"empty {role}"] = remedy
    return list(dict.fromkeys(found.values()))


def _other_column(choice: Choice, role: str) -> str | None:
    orders = [look for look in choice.offered if look.role == "basket"]
    if role == "user" and orders and not choice["basket"]:
        basket = choice.flag("basket", orders[0])
        return f"To count the rows without a user as guests' orders, pass {basket}."
    if not (found := other_id_column(choice, role)):
        return None
    users = [choice.looks[name] for key, name in choice.columns.items() if key.startswith("user")]
    columns = [*users, found[0]] if role == "user" else [found[0]]
    options = " ".join(choice.flag(role, look) for look in columns)
    return f"To keep the rows with an empty {role}, pass {options}."
