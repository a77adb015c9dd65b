"""Turn a caller's user or item into an id of the stored kind. The column is never converted."""

import numbers
import re
import unicodedata
import uuid
from decimal import Decimal
from typing import Literal

from recsql.checks import checked_text, listed
from recsql.errors import RecsqlError

Kind = Literal["integer", "text", "exact", "uuid"]
"""`text` ids were cleaned when loaded; `exact` ones are text in someone else's table."""
Id = int | str

SQL_TYPES: dict[Kind, str] = {
    "integer": "bigint",
    "text": "varchar",
    "exact": "varchar",
    "uuid": "uuid",
}
_LARGEST = 2**63 - 1
_INTEGER = re.compile(r"(0|-?[1-9][0-9]{0,18})(\.0*)?")


def as_text(value: object) -> str:
    """42, 42.0 and "42" all give "42"."""
    if isinstance(value, str | uuid.UUID):
        return checked_text("An id", str(value))
    if isinstance(value, numbers.Real | Decimal) and not isinstance(value, bool):
        number = Decimal(str(value))
        if number.is_finite():
            return str(int(number)) if number == int(number) else str(value)
    raise RecsqlError(f"{value!r} is not an id. An id is a number or text.")


def several(values: object) -> tuple[object, ...]:
    """Some ids, or a single one, as they were given."""
    given = listed(values)
    for value in given:
        as_text(value)
    return given


def convert(value: object, kind: Kind) -> Id | None:
    """The id that `value` names, or None when no id of this kind is spelled that way."""
    text = as_text(value)
    if kind == "exact":
        return text
    text = unicodedata.normalize("NFC", text.strip())
    if kind == "text":
        return text or None
    if kind == "integer":
        plain = _INTEGER.fullmatch(text)
        return int(plain[1]) if plain and abs(int(plain[1])) <= _LARGEST else None
    try:
        return str(uuid.UUID(text))
    except ValueError:
        return None


def stranger(kind: Kind, number: int = 0) -> Id:
    """An id to stand for someone who has none, from a range that real ids leave alone."""
    if kind == "integer":
        return -_LARGEST + number
    return str(uuid.UUID(int=0x7EC5 << 112 | number))
