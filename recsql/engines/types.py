"""What kind of value a column holds, from the name that `Engine.columns` gives its type."""

import re

_INTEGER = re.compile(r"(tiny|small|big|utiny|usmall)?int[248]?|u?integer")
_NUMBER = re.compile(r"u?(tiny|small|big|huge)?int(eger|[248])?$|decimal|numeric|double|float|real")


def is_integer(kind: str) -> bool:
    """One that fits a bigint."""
    return bool(_INTEGER.fullmatch(kind))


def is_number(kind: str) -> bool:
    return bool(_NUMBER.match(kind))


def is_text(kind: str) -> bool:
    return kind.startswith(("varchar", "text", "string", "char", "bpchar"))


def is_plain_text(kind: str) -> bool:
    """Text without a length, which needs no cast."""
    return kind in ("varchar", "text", "string")


def is_time(kind: str) -> bool:
    return kind == "date" or kind.startswith("timestamp")


def is_zoned(kind: str) -> bool:
    return kind.endswith(("time zone", "tz")) and not kind.endswith("_ntz")
