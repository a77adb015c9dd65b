"""Baskets written one to a line, as one row per basket and item."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

import pyarrow as pa

from recsql.errors import RecsqlError
from recsql.reading.columns import listed, role_of
from recsql.reading.layout import Row, is_value
from recsql.reading.looks import Look

_TELLING_LINES = 10
_PLACE = re.compile(r"(?i)((item|product|article)s?[\W_]*)\d*\W*s?\W*")


def refuse_baskets(rows: list[Row], label: str) -> None:
    """Stop at rows that are lists of items, and not a table."""
    lines = [row for row in rows if any(row)]
    lists = [[cell for cell in row if cell] for row in lines]
    has_gaps = any(row[: len(own)] != own for row, own in zip(lines, lists, strict=True))
    if lines and not has_gaps and _look_like_baskets(lists):
        otherwise = "give every row the same columns and name them"
        if all(len(own) == 2 for own in lists):
            otherwise = "--user 1 --item 2 if each line starts with a user"
        raise RecsqlError(
            f"{label} looks like lists of items, with no column of users. Pass --basket-lines if "
            f"each line is one basket, or {otherwise}."
        )


def _look_like_baskets(lists: list[Row]) -> bool:
    """Whether the rows hold one kind of value, and either differ in length or have the same values
    in different columns. A table has rows of one length and other values in each column."""
    if len(lists[0]) > 2 and all(_PLACE.fullmatch(cell) for cell in lists[0]):
        return not any(is_value(cell) and len(cell) < 2 for row in lists for cell in row[1:])
    if any(sum(bool(role_of(cell)) for cell in row) > 1 for row in lists[:30]):
        return False
    if 10 * sum(len(set(row)) < len(row) for row in lists) > len(lists):
        return False
    if _start_with_ids(lists):
        lists = [row[1:] for row in lists]
    cells = list(chain.from_iterable(lists))
    numbers = sum(map(is_value, cells)) / len(cells)
    lengths = Counter(map(len, lists))
    is_uneven = 4 * max(lengths.values()) <= 3 * len(lists)
    one, two, three = ({row[place] for row in lists if len(row) > place} for place in range(3))
    if numbers > 0.1:
        return numbers > 0.7 and is_uneven and len(lengths) > (2 if one & two else 3)
    if is_uneven:
        return len(lengths) > 2 or bool(one & (two | three))
    return 3 * len(one & two | one & three | two & three) >= len(one | two | three)


def _start_with_ids(lines: list[Row]) -> bool:
    """Whether each line is a number or a date, and then words."""
    rest = [cell for line in lines for cell in line[1:] if cell]
    return all(is_value(line[0]) for line in lines) and 10 * sum(map(is_value, rest)) < len(rest)


def basket_rows(rows: Iterable[Sequence[str]], header: bool | None, label: str) -> pa.Table:
    """A table of `basket, item`, with the user and time if the lines start with those."""
    lines = [[cell.strip() for cell in row] for row in rows if any(row)]
    for line in lines:
        if any("\n" in cell for cell in line):
            raise RecsqlError(f"{label} has a quote that is not closed, in {listed(line)}.")
    names = lines.pop(0) if lines and (header or (header is None and _is_header(lines))) else []
    leading = _leading_columns(names, lines)
    baskets = [[cell for cell in line[len(leading) :] if cell] for line in lines]
    if all(len(items) < 2 for items in baskets):  # each list is in one cell
        baskets = [re.split("[,;|]", items[0]) if items else [] for items in baskets]
    own = {"basket": list(_basket_ids(lines))}
    for index, role in enumerate(leading):
        if role:
            own[role] = ["".join(line[index : index + 1]) for line in lines]
    columns = {
        role: [value for value, items in zip(values, baskets, strict=True) for _ in items]
        for role, values in own.items()
    }
    columns["item"] = list(chain.from_iterable(baskets))
    return pa.table({role: pa.array(values, pa.string()) for role, values in columns.items()})


def _basket_ids(lines: list[Row]) -> Iterator[str]:
    """Ids that stay the same when a file grows, and differ from another file's."""
    start = hashlib.sha256(repr(lines[:_TELLING_LINES]).encode())
    seen: Counter[str] = Counter()
    for line in lines:
        digest = start.copy()
        digest.update(repr(line).encode())
        seen[key := digest.hexdigest()[:16]] += 1
        yield f"{key}-{seen[key]}"


def cells_of(rows: pa.Table) -> Iterator[Row]:
    """A typed table's header and rows as text, with lists spread over cells."""
    yield [name or "item" for name in rows.column_names]
    for row in zip(*(column.to_pylist() for column in rows.columns), strict=True):
        cells = chain.from_iterable(cell if isinstance(cell, list) else [cell] for cell in row)
        yield ["" if cell is None else str(cell) for cell in cells]


def _is_header(lines: list[Row]) -> bool:
    """Whether the first line only numbers or names the places, as in `Item 1, Item 2`."""
    first = [cell for cell in lines[0] if cell]
    if set(first) & set(chain.from_iterable(lines[1:])):
        return False
    is_run = len(first) > 2 and first == [str(index) for index in range(len(first))]
    return is_run or all(_PLACE.fullmatch(cell) or role_of(cell) for cell in first)


def _leading_columns(names: Row, lines: list[Row]) -> list[str | None]:
    """The role of each column before the items. A column that counts the items gets None."""
    roles: list[str | None] = []
    while True:
        index = len(roles)
        look = Look(
            "".join(names[index : index + 1]), ["".join(x[index : index + 1]) for x in lines[:1000]]
        )
        sizes = [str(sum(map(bool, line[index + 1 :]))) for line in lines[:1000]]
        if look.role in ("user", "basket", "id"):
            roles.append("user" if look.role == "user" else "basket")
        elif look.has_dates:
            roles.append("time")
        elif look.cells == sizes and len(set(sizes)) > 1:
            roles.append(None)
        elif not index and look.has_numbers and _start_with_ids(lines[:1000]):
            roles.append("basket" if len(set(look.values)) == len(look.values) else "user")
        else:
            return roles
