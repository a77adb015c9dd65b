"""Where the table starts in a text file, and how it is delimited, judged from its first rows."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from statistics import multimode

from recsql.errors import RecsqlError
from recsql.reading.columns import Column, listed, name_key, role_of

Row = list[str]

MAX_LINE_BYTES = 2_000_000
DATE_START = r"^(\d\d?[-/. ]\w+[-/., ]+\d{4}|[A-Za-z]+ \d\d?,? \d{4}|\d{4}[-/]\d\d?[-/]|\d+/\d+/\d)"

_DELIMITERS = ("::", "\t", ";", "|", ",", " ")
_SAMPLE_ROWS = 200
_MAX_ROWS_ABOVE = 30
_VALUE = re.compile(r"[-+−]?[.,]?\d[-\d.,:/+ TZe]*")
_NO_VALUE = {"", "na", "n/a", "nan", "null", "none", "-", "?"}


@dataclass(frozen=True)
class Hints:
    """What the caller knows about the file's layout. `columns` has the names given as options."""

    header: bool | None = None
    wide: bool = False
    basket_lines: bool = False
    prefer_header: bool = False
    columns: Sequence[Column] = ()
    may_be_baskets: bool = False


def split_rows(lines: Iterable[str], delimiter: str) -> Iterator[Row]:
    """Rows as DuckDB will see them, near enough to judge their shape."""
    if len(delimiter) > 1:
        return (line.rstrip("\n").split(delimiter) if line != "\n" else [] for line in lines)
    csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_LINE_BYTES))
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def sample_rows(head: str, delimiter: str) -> list[Row]:
    """The first rows, trimmed."""
    rows = islice(split_rows(io.StringIO(head), delimiter), _SAMPLE_ROWS)
    return [[cell.strip() for cell in row] for row in rows]


def find_delimiter(head: str) -> str:
    """The delimiter that gives the most rows one width. Spaces are the last resort."""

    def agreement(delimiter: str) -> float:
        widths = [len(row) for row in sample_rows(head, delimiter) if any(row)]
        split = [width for width in widths if width > 1]
        return split.count(multimode(split)[0]) / len(widths) if split else 0

    present = [delimiter for delimiter in _DELIMITERS[:-1] if delimiter in head]
    best = max(present, key=agreement, default=",")
    return " " if agreement(best) < 0.5 and agreement(" ") > max(0.5, agreement(best)) else best


def find_list_delimiter(head: str) -> str:
    """The delimiter of a file of lists: the one that occurs on the most lines. Names can hold
    spaces, so a space is chosen only if every word has a digit."""
    lines = head.splitlines()[:_SAMPLE_ROWS]
    best = max(_DELIMITERS[:-1], key=lambda delimiter: sum(delimiter in line for line in lines))
    if any(best in line for line in lines):
        return best
    return " " if all(re.search(r"\d", word) for line in lines for word in line.split()) else ","


def is_value(cell: str) -> bool:
    """Whether a cell looks like a number or a time."""
    return bool(_VALUE.fullmatch(cell))


def as_numbers(cells: Iterable[str]) -> list[float]:
    plain = (cell.replace(",", ".") for cell in cells)
    return [float(cell) for cell in plain if re.fullmatch(r"-?\d+(\.\d+)?", cell)]


def look_like_labels(cells: Sequence[str], ratings: Iterable[str]) -> bool:
    """Whether the numbers in a matrix's first row or column could be ids, because they count up
    from 0 or 1 or lie outside the range of the ratings."""
    numbers, known = as_numbers(cells), as_numbers(set(ratings))
    if len(set(numbers)) < len(cells) or len(cells) < 2 or not known:
        return False
    low, high = min(known), max(known)
    is_run = len(cells) > 2 and all(n - i == numbers[0] <= 1 for i, n in enumerate(numbers))
    return is_run or 2 * sum(not low <= number <= high for number in numbers) > len(cells)


def find_start(rows: list[Row], hints: Hints, label: str) -> tuple[int, bool]:
    """The index of the table's first row, and whether that row is a header."""
    filled = [row for row in rows if any(row)]
    if not filled:
        raise RecsqlError(f"{label} is empty.")
    length = max(multimode(map(len, filled)))
    width = max(multimode(map(_extent, filled)))
    top = list(enumerate(rows[:_MAX_ROWS_ABOVE]))

    def first_row(note_width: int) -> int:
        starts = (index for index, row in top if not _is_note(row, length, width, note_width))
        return next(starts, rows.index(filled[0]))

    if hints.header is not False:
        start = first_row(note_width=2)
        for index, row in top:
            if len(_known_names(row, hints)) > 1 and 2 * len(row) > width:
                # A header below `start` must follow a blank row or a row of group names.
                under_names = index == start + 1 and not any(map(is_value, rows[start] + row))
                if index <= start or under_names or not any(rows[index - 1]):
                    return index, True
        below = [row for row in rows[start + 1 :] if any(row)]
        is_header = hints.header or (_heads_matrix if hints.wide else _heads_table)(
            rows[start], below, hints
        )
        if is_header is None:
            raise RecsqlError(
                f"{label} line {start + 1} could be column names or data ({listed(rows[start])}). "
                "Pass --header or --no-header."
            )
        if is_header:
            return start, True
    start = first_row(note_width=1)
    while hints.wide and start and len(rows[start - 1]) == length and not any(rows[start - 1]):
        start -= 1  # A user with no ratings still takes up a position.
    return start, False


def _extent(row: Row) -> int:
    return max((index for index, cell in enumerate(row, 1) if cell), default=0)


def _is_note(row: Row, length: int, width: int, note_width: int) -> bool:
    """Whether this is a blank, a title, a comment or a `key, value` line."""
    if not any(row):
        return True
    if is_value(row[0]) or not row[0]:
        return False
    is_short = len(row) < min(length, width) and (len(row) <= 2 or note_width > 1)
    return is_short or row[0].startswith("# ") or _extent(row) <= min(note_width, width - 1)


def _known_names(row: Row, hints: Hints) -> set[str]:
    asked = {name_key(str(column)) for column in hints.columns if column is not None}
    return {
        cell
        for cell in row[:100]
        if cell and not is_value(cell)
        if role_of(cell) or name_key(cell) in asked
    }


def _is_word(cell: str) -> bool:
    return not is_value(cell) and cell.lower() not in _NO_VALUE


def _column(rows: list[Row], index: int) -> list[str]:
    return [row[index] for row in rows if index < len(row) and row[index]]


def _tops_values(cell: str, column: list[str]) -> bool:
    return _is_word(cell) and 2 * sum(map(is_value, column)) > len(column)


def _heads_table(row: Row, below: list[Row], hints: Hints) -> bool | None:
    """Whether a row names the columns below it; None when it could be either."""
    names = row if row[0] else row[1:]
    if names == [str(index) for index in range(max(len(names), 2))]:
        return None  # pandas writes this for a frame without column names
    columns = [(cell, _column(below, index)) for index, cell in enumerate(row)]
    over_values = sum(_tops_values(*column) for column in columns)
    if any(map(is_value, row)):
        return True if role_of(row[0]) else None if over_values > 1 else False
    if _known_names(row, hints) or over_values:
        return True
    if any(cell in column for cell, column in columns):
        return False
    if any(str(column).isdecimal() for column in hints.columns):
        return False
    return True if hints.prefer_header else None


def _heads_matrix(row: Row, below: list[Row], hints: Hints) -> bool | None:
    """Whether a row holds item labels; None when it could be either."""
    corner, labels = row[0], row[1 : _extent(row)]
    if _known_names([corner], hints) or 2 * sum(map(_is_word, labels)) > len(labels):
        return True
    if not all(labels) or len(set(labels)) < len(labels):
        return False
    users = _column(below, 0)
    if _tops_values(corner, users) or (not corner and len(set(users)) == len(below)):
        return True
    ratings = (cell for other in below for cell in other[1:])
    edge = labels if _is_word(corner) else [corner, *labels]
    return None if look_like_labels(edge, ratings) else False
