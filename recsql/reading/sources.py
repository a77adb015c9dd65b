"""Open any source, whether one file, many files or a table in memory, as one `Sheet`."""

import bz2
import gzip
import io
import lzma
import re
import sys
import zlib
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from itertools import accumulate
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

import duckdb
import pyarrow as pa

from recsql.errors import RecsqlError
from recsql.reading import formats
from recsql.reading.baskets import basket_rows, cells_of
from recsql.reading.columns import listed, printable
from recsql.reading.delimited import read_delimited
from recsql.reading.layout import Hints
from recsql.reading.paths import Source, find_parts, partitions
from recsql.reading.sheet import Copy, Sheet, private_connection
from recsql.reading.stray_rows import remove_stray_rows

_COMPRESSIONS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh[1-9]": bz2.open,
    b"\xfd7zX": lzma.open,
}
_WORKBOOK_MARKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_JSON_START = re.compile(r'\ufeff?\s*(\[\s*)?\{\s*"|\s*\[\s*\]\s*$')


@dataclass(frozen=True)
class FileOptions:
    encoding: str = "utf-8"
    delimiter: str | None = None
    sheet: str | int | None = None
    hints: Hints = field(default_factory=Hints)
    skip_bad: bool | None = False
    keep_totals: bool = False


@contextmanager
def open_sheet(source: Source, options: FileOptions) -> Iterator[Sheet]:
    """The source's rows, without blank rows, totals and repeated headers."""
    with ExitStack() as stack:
        connection = stack.enter_context(private_connection())
        stack.enter_context(_within_memory())
        parts, sheets = find_parts(source), []
        archive = stack.enter_context(TemporaryFile())
        for index, part in enumerate(parts):
            copy = Copy(f"part{index}", stack.enter_context(TemporaryFile(buffering=0)))
            sheet = _read_part(connection, part, copy, options)
            if len(parts) > 1:  # a process may have as few as 256 files open
                copy.move_to(archive)
            sheet.skip_bad = options.skip_bad
            remove_stray_rows(sheet, wide=options.hints.wide, keep_totals=options.keep_totals)
            for name, value in partitions(part, source):
                if name not in sheet.names:
                    sheet.add_column(name, "?", value)
            sheets.append(sheet)
        yield sheets[0] if len(sheets) == 1 else _stacked(sheets)


@contextmanager
def _within_memory() -> Iterator[None]:
    try:
        yield
    except duckdb.OutOfMemoryException:
        raise RecsqlError(
            "The rows do not fit in memory. Load them in parts, or without their unused columns."
        ) from None


def _read_typed(
    connection: duckdb.DuckDBPyConnection, rows: pa.Table, table: str, label: str, hints: Hints
) -> Sheet:
    if hints.basket_lines:
        rows = basket_rows(cells_of(rows), True, label)
    return formats.read_arrow(connection, rows, table, label)


def _read_part(
    connection: duckdb.DuckDBPyConnection, part: Source, copy: Copy, options: FileOptions
) -> Sheet:
    if isinstance(part, str):
        return _read_path(connection, part, copy, options)
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(part, pandas.DataFrame):
        rows = formats.frame_to_arrow(part, wide=options.hints.wide)
        return _read_typed(connection, rows, copy.name, "The DataFrame", options.hints)
    if hasattr(part, "__arrow_c_stream__") and hasattr(part, "schema"):
        rows = pa.RecordBatchReader.from_stream(part).read_all()
        return _read_typed(connection, rows, copy.name, "The table", options.hints)
    raise RecsqlError(
        f"Cannot load a {type(part).__name__}. Pass a path, a DataFrame or an Arrow table."
    )


def _read_path(
    connection: duckdb.DuckDBPyConnection, path: str, copy: Copy, options: FileOptions
) -> Sheet:
    label = "Standard input" if path == "-" else printable(path, 200)
    try:
        with ExitStack() as stack:
            file: Any = (
                sys.stdin.buffer if path == "-" else stack.enter_context(Path(path).open("rb"))
            )
            if path == "-" or not file.seekable():
                file = io.BytesIO(file.read())
            for mark, unpack in _COMPRESSIONS.items():
                if re.match(mark, _peek(file)):
                    file = stack.enter_context(unpack(file))
            return _read_file(connection, file, copy, label, options)
    except IsADirectoryError:
        raise RecsqlError(f"{label} is a folder. Name a file, or several with a *.") from None
    except UnicodeError:
        raise RecsqlError(
            f"{label} is not {options.encoding} text. "
            "Pass --encoding with its encoding, such as cp1252, latin-1 or utf-16. "
            "If it is an archive, unpack it."
        ) from None
    except (OSError, EOFError, zlib.error, lzma.LZMAError, pa.ArrowException) as error:
        cause = getattr(error, "strerror", None) or printable(str(error), 200)
        raise RecsqlError(f"Cannot read {label}: {cause.rstrip('.')}.") from None


def _peek(file: IO[bytes]) -> bytes:
    start = file.read(4)
    file.seek(0)
    return start


def _read_file(
    connection: duckdb.DuckDBPyConnection,
    file: IO[bytes],
    copy: Copy,
    label: str,
    options: FileOptions,
) -> Sheet:
    """Choose the format by content, which also serves standard input and odd extensions."""
    mark, delimiter = _peek(file), options.delimiter
    text: io.TextIOBase
    if mark == b"PAR1":
        from pyarrow.parquet import ParquetFile

        # Decoding a column of lists in one piece takes several times its size in memory.
        parquet = ParquetFile(file)
        rows = pa.Table.from_batches(parquet.iter_batches(8192), parquet.schema_arrow)
        return _read_typed(connection, rows, copy.name, label, options.hints)
    if mark in _WORKBOOK_MARKS:
        text, delimiter = formats.workbook_as_csv(file, options.sheet, label), ","
    else:
        try:
            text = io.TextIOWrapper(file, options.encoding)
        except LookupError:
            raise RecsqlError(
                f"Unknown encoding {printable(options.encoding)}. Try --encoding cp1252."
            ) from None
    is_json = _JSON_START.match(text.read(1000))
    text.seek(0)
    if is_json:
        return formats.read_json(connection, text, copy, label)
    return read_delimited(
        connection, text, copy, label=label, hints=options.hints, delimiter=delimiter
    )


def _stacked(sheets: list[Sheet]) -> Sheet:
    """Several files as one, with their columns matched by name."""
    first = sheets[0]
    selects = []
    for sheet in sheets:
        cells = {name.casefold(): cell for name, cell in sheet.cells.items()}
        if set(cells) != {name.casefold() for name in first.names}:
            raise RecsqlError(
                f"{sheet.label} has other columns ({listed(sheet.names)}) than {first.label} "
                f"({listed(first.names)}). Load them one at a time."
            )
        select = ", ".join(f"{cells[x.casefold()]} as c{i}" for i, x in enumerate(first.names))
        selects.append(f"select {select} from {sheet.table}")
    first.connection.execute(f"create table stacked as {' union all '.join(selects)}")
    starts = [0, *accumulate(sheet.first("count(*)")[0] for sheet in sheets)]

    def locate(row: int) -> str:
        index = bisect_right(starts, row) - 1
        sheet = sheets[index]
        query = f"select rowid from {sheet.table} limit 1 offset {row - starts[index]}"
        return sheet.locate(sheet.connection.execute(query).fetchall()[0][0])

    return replace(
        first,
        table="stacked",
        locate=locate,
        semicolons=any(sheet.semicolons for sheet in sheets),
        skipped=sum((sheet.skipped for sheet in sheets), Counter()),
    )
