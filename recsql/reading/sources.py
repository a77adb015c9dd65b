"""Whatever a user hands over, opened as one sheet."""

import bz2
import glob
import gzip
import io
import lzma
import os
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
from urllib.parse import unquote

import duckdb
import pyarrow as pa

from recsql.errors import RecsqlError
from recsql.reading import formats
from recsql.reading.baskets import basket_rows
from recsql.reading.columns import listed, printable
from recsql.reading.delimited import read_delimited
from recsql.reading.layout import Hints
from recsql.reading.sheet import Copy, Sheet, private_connection
from recsql.reading.stray_rows import remove_stray_rows

# A path, a glob, "-", a list of those, a DataFrame, or anything that exports an Arrow stream.
Source = Any

_COMPRESSIONS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh[1-9]": bz2.open,
    b"\xfd7zX": lzma.open,
}
_WORKBOOK_MARKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_MARKER_FILE = re.compile(r"_(SUCCESS|(common_)?metadata|(started|committed)_\d+)|.*\.crc")
_NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"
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
    """The source's rows, less blank, total and repeated header rows."""
    with ExitStack() as stack:
        connection = stack.enter_context(private_connection())
        stack.enter_context(_within_memory())
        sheets = []
        for index, part in enumerate(_parts(source)):
            copy = Copy(f"part{index}", stack.enter_context(TemporaryFile(buffering=0)))
            sheet = _read_part(connection, part, copy, options)
            sheet.skip_bad = options.skip_bad
            remove_stray_rows(sheet, wide=options.hints.wide, keep_totals=options.keep_totals)
            for name, value in _partitions(part, source):
                sheet.add_column(name, value)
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


def _parts(source: Source) -> list[Source]:
    if isinstance(source, list | tuple):
        if not source or not all(isinstance(part, str | os.PathLike) for part in source):
            raise RecsqlError("A list to load must hold paths. Put rows in a DataFrame.")
        return _without_markers([path for part in source for path in _parts(part)])
    if not isinstance(source, str | os.PathLike):
        return [source]
    path = os.path.expanduser(source)  # noqa: PTH111
    if Path(path).is_dir() and path != "-":
        return _folder_parts(Path(path))
    if path == "-" or os.path.lexists(path):
        return [path]
    if matches := sorted(glob.glob(path, recursive=True)):  # noqa: PTH207
        return _without_markers(matches)
    remedy = "Download it first." if "://" in path else "Check the path."
    raise RecsqlError(f"No file matches {printable(path, 200)}. {remedy}")


def _without_markers(paths: list[str]) -> list[str]:
    """Paths less the files, such as `_SUCCESS`, that a job leaves beside its output."""
    return [path for path in paths if not _MARKER_FILE.fullmatch(Path(path).name)] or paths


def _folder_parts(folder: Path) -> list[str]:
    """The parts of one table, as Spark, DuckDB and Arrow write them."""
    label = printable(str(folder), 200)
    if (folder / "_delta_log").exists() or any(folder.glob("metadata/*.metadata.json")):
        raise RecsqlError(
            f"{label} is a Delta or Iceberg table, whose files include deleted rows. "
            "Export it as Parquet."
        )
    parts = [
        str(path)
        for path in sorted(folder.rglob("*"))
        if (path.suffix == ".parquet" or path.name.startswith("part-")) and path.is_file()
        if path.stat().st_size
        and not any(name[0] in "._" for name in path.relative_to(folder).parts)
    ]
    if not parts:
        raise RecsqlError(f"{label} is a folder with no Parquet parts. Name a file, or use a *.")
    return parts


def _partitions(part: Source, source: Source) -> list[tuple[str, str | None]]:
    """The columns that a folder keeps in the names of its subfolders, as in `day=2024-01-31`."""
    if not isinstance(source, str | os.PathLike):
        return []
    folder = Path(os.path.expanduser(source))  # noqa: PTH111
    if folder not in Path(part).parents:
        return []
    pairs = (
        name.split("=", 1) for name in Path(part).relative_to(folder).parts[:-1] if "=" in name
    )
    return [(key, None if value == _NO_PARTITION else unquote(value)) for key, value in pairs]


def _read_typed(
    connection: duckdb.DuckDBPyConnection, rows: pa.Table, table: str, label: str, hints: Hints
) -> Sheet:
    if hints.basket_lines:
        lines = (
            [
                str(one)
                for cell in row
                for one in (cell if isinstance(cell, list) else [cell])
                if one is not None
            ]
            for row in zip(*(column.to_pylist() for column in rows.columns), strict=True)
        )
        rows = basket_rows([[name or "item" for name in rows.column_names], *lines], True, label)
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

        return _read_typed(connection, ParquetFile(file).read(), copy.name, label, options.hints)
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
