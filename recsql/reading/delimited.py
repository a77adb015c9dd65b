"""Delimited text into a sheet, through DuckDB's reader with every guess turned off."""

import csv
import io
import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain

import duckdb

from recsql.errors import RecsqlError
from recsql.reading.baskets import basket_rows, refuse_baskets
from recsql.reading.formats import read_arrow
from recsql.reading.layout import (
    MAX_LINE_BYTES,
    Hints,
    find_delimiter,
    find_list_delimiter,
    find_start,
    sample_rows,
    split_rows,
)
from recsql.reading.sheet import Copy, Sheet, check_width

_HEAD_CHARACTERS = 300_000
_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}
_NO_QUOTING = ("", "")
# DuckDB drops the rest of a file after a quote that never closes; this last row shows it did not.
_LAST_ROW = "recsql-end-of-file"
# No unquoted field can equal the null string, a line break. So a cell is null only where its row
# was too short.
_READ = """
    create or replace table {table} as
    from read_csv(
        $path, columns = $columns, delim = $delimiter, quote = $quote, escape = $escape,
        parallel = $parallel, max_line_size = $limit, auto_detect = false, header = false,
        null_padding = true, nullstr = e'\\n', allow_quoted_nulls = false, hive_partitioning = false
    )
"""


def read_delimited(
    connection: duckdb.DuckDBPyConnection,
    text: io.TextIOBase,
    copy: Copy,
    *,
    label: str,
    hints: Hints,
    delimiter: str | None,
) -> Sheet:
    """Load decoded text, by way of `copy`, a UTF-8 file that holds the table's rows alone."""
    head = _read_lines(text, _HEAD_CHARACTERS, label).removeprefix("\ufeff")
    if head[:100].count("\0") > 1:
        raise RecsqlError(
            f"{label} is not plain text. If it is an archive, unpack it. "
            "If it is UTF-16, pass --encoding utf-16-le."
        )
    if declared := re.match(r'"?sep=(.)"?.*', head):
        delimiter, head = delimiter or declared[1], head[declared.end() :]
    delimiter = _DELIMITER_NAMES.get(delimiter or "", delimiter)
    delimiter = delimiter or (find_list_delimiter if hints.basket_lines else find_delimiter)(head)
    if len(delimiter.encode()) > 4 or set(delimiter) & set('"\r\n'):
        raise RecsqlError("--delimiter takes up to four characters, such as ; or :: or tab.")
    if hints.basket_lines:
        lines = split_rows(chain(io.StringIO(head), text), delimiter)
        return read_arrow(connection, basket_rows(lines, hints.header, label), copy.name, label)
    if hints.may_be_baskets:
        refuse_baskets(sample_rows(head, find_list_delimiter(head)), label)
    head = _unpadded(head, delimiter)
    rows = sample_rows(head, delimiter)
    check_width(label, max(map(len, rows), default=0))
    start, has_header = find_start(rows, hints, label)
    lengths = [len(row) for row in rows[start:] if any(row)]
    header = rows[start] if has_header else [""] * max(lengths, key=lengths.count)

    lines_above = _lines_before(io.StringIO(head), delimiter, start + has_header, count_empty=True)
    head = "".join(head.split("\n", lines_above)[lines_above:])
    has_quotes = _write_copy(copy, head, text, delimiter, label)

    def locate(row: int, count_empty: bool = False) -> str:
        with copy.open("r") as lines:
            line = lines_above + _lines_before(lines, delimiter, row, count_empty) + 1
        return f"{label} line {line}"

    # Spare columns catch rows with too many fields, so that they can be named or skipped.
    cells = [f"c{index}" for index in range(max(lengths) + 3)]
    quotings = _quotings(head, delimiter) if has_quotes else [_NO_QUOTING]
    if failure := _load(connection, copy, cells, delimiter, quotings):
        row, count_empty, problem = failure
        raise RecsqlError(f"{locate(row, count_empty)}: {problem}")
    sheet = Sheet(connection, copy.name, label, header, locate, semicolons=delimiter == ";")
    if not has_header and (notes := sum(map(any, rows[:start]))):
        sheet.skipped["line above the table"] = notes
    return sheet


def _read_lines(text: io.TextIOBase, characters: int, label: str) -> str:
    """Read this many characters, and then on to the end of the line."""
    chunk, rest = text.read(characters), text.readline(MAX_LINE_BYTES)
    if len(rest) == MAX_LINE_BYTES:
        raise RecsqlError(f"{label} has a line over the limit of {MAX_LINE_BYTES:,} bytes.")
    return chunk + rest


def _unpadded(lines: str, delimiter: str) -> str:
    """Remove the spaces that DuckDB would misread: repeated ones where a space is the delimiter,
    and those before an opening quote."""
    if delimiter == " " and any(gap in f"\n{lines}\n" for gap in ("  ", " \n", "\n ")):
        padding = r"^ +| +$| +(?= )"
    elif len(delimiter) == 1 and '"' in lines and '  "' in lines:
        padding = rf'(?:^|(?<={re.escape(delimiter)})) +(?=")'
    else:
        return lines
    return re.sub(rf'(?m)("[^"\n]*")|{padding}', r"\1", lines)


def _write_copy(copy: Copy, head: str, rest: io.TextIOBase, delimiter: str, label: str) -> bool:
    """Write the rows, and say whether they hold a quote."""
    has_quotes = '"' in head
    with copy.open("w") as out:
        out.write(head)
        while lines := _read_lines(rest, 1 << 20, label):
            has_quotes = has_quotes or '"' in lines
            out.write(_unpadded(lines, delimiter))
        out.write(f"\n{_LAST_ROW}\n")
    return has_quotes


def _lines_before(lines: Iterable[str], delimiter: str, row: int, count_empty: bool) -> int:
    """How many lines precede a row, since rows can span lines and empty lines are not loaded."""
    before = taken = 0

    def counted(line: str) -> str:
        nonlocal taken
        taken += 1
        return line

    with suppress(csv.Error):
        for cells in split_rows(map(counted, lines), delimiter):
            row -= count_empty or cells != []
            if row < 0:
                break
            before = taken
    return before


def _quotings(head: str, delimiter: str) -> list[tuple[str, str]]:
    """The quote and escape characters to try. Tab and pipe files often do not quote at all."""
    if len(delimiter) > 1:
        return [_NO_QUOTING]
    quoted = re.findall(r'(?m)(?:^|[\t|])"[^"\n]*"(?=$|[\t|])', head)
    may_be_bare = delimiter in "\t|" and 2 * len(quoted) <= head.count("\n")
    quotings = [('"', '"'), ('"', "\\")]
    return [*quotings, _NO_QUOTING] if may_be_bare else quotings


def _load(
    connection: duckdb.DuckDBPyConnection,
    copy: Copy,
    cells: list[str],
    delimiter: str,
    quotings: list[tuple[str, str]],
) -> tuple[int, bool, str] | None:
    """Fill the table under the first way of quoting that fits, or say which row broke and how."""
    table, failures = copy.name, []
    unclosed = 'a quote is not closed. Close it, and write a quote inside a value as "".'
    for quote, escape in quotings:
        settings = {
            "path": copy.path,
            "columns": dict.fromkeys(cells, "varchar"),
            "delimiter": delimiter,
            "quote": quote,
            "escape": escape,
            "parallel": not quote,  # DuckDB cannot pad rows in parallel if they may span lines
            "limit": MAX_LINE_BYTES,
        }
        try:
            connection.execute(_READ.format(table=table), settings)
        except duckdb.InvalidInputException as error:
            line = re.search(r"Line: (\d+)", str(error))
            problem = unclosed
            if "Expected Number of Columns" in str(error):
                problem = "too many fields. Put quotes around values that contain the delimiter."
            elif "Maximum line size" in str(error):
                problem = f"the row is over the limit of {MAX_LINE_BYTES:,} bytes."
            failures.append((int(line[1]) - 1 if line else 0, True, problem))
            continue
        [(last,)] = connection.execute(f"select count(*) - 1 from {table}").fetchall()
        ending = f"delete from {table} where rowid = ? and c0 = ?"
        if connection.execute(ending, [last, _LAST_ROW]).fetchall() == [(1,)]:
            return None
        failures.append((max(last, 0), False, unclosed))
    return max(failures)
