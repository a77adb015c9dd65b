"""Typed and structured formats into a sheet: Arrow, DataFrames, JSON and workbooks."""

import csv
import io
import json
import re
import shutil
from typing import IO, TYPE_CHECKING, Any

import duckdb
import pyarrow as pa

from recsql.errors import RecsqlError
from recsql.reading.columns import find_column, flag, listed, role_of
from recsql.reading.sheet import Copy, Sheet, check_width

if TYPE_CHECKING:
    import pandas as pd

_PLAIN_TYPES = ("INT", "INTEGER", "FLOAT", "DOUBLE", "BOOLEAN", "DATE", "TIMESTAMP", "VARCHAR", "]")


def read_arrow(
    connection: duckdb.DuckDBPyConnection, rows: pa.Table, table: str, label: str
) -> Sheet:
    """Load an Arrow table. Common types are kept, and others become numbers, timestamps or text."""
    check_width(label, rows.num_columns)
    if not rows.num_columns:
        raise RecsqlError(f"{label} is empty.")
    cells = [f"c{index}" for index in range(rows.num_columns)]
    columns = [*map(_without_half_floats, rows.columns)]
    relation = connection.from_arrow(pa.table(columns, names=cells))
    select = map(_plain, cells, map(str, relation.types))
    relation.select(", ".join(select)).create(table)
    return Sheet(connection, table, label, rows.column_names, lambda row: f"{label} row {row + 1}")


def _without_half_floats(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """DuckDB cannot read 16-bit floats, in which embeddings are often saved."""
    if column.type == pa.float16():
        return column.cast(pa.float32())
    if column.type.num_fields == 1 and getattr(column.type, "value_type", None) == pa.float16():
        return column.cast(pa.list_(pa.float32()))
    return column


def _plain(cell: str, kind: str) -> str:
    if kind in ("FLOAT", "DOUBLE"):
        return f"if(isnan({cell}), null, {cell}) as {cell}"
    if kind.endswith(_PLAIN_TYPES):
        return cell
    if kind.startswith("DECIMAL"):
        return f"{cell}::{'hugeint' if kind.endswith(',0)') else 'double'} as {cell}"
    return f"{cell}::{'timestamp' if kind.startswith('TIMESTAMP') else 'varchar'} as {cell}"


def frame_to_arrow(frame: "pd.DataFrame", *, wide: bool) -> pa.Table:
    """A DataFrame's columns. Its index comes first, unless it only numbers the rows."""
    import pandas as pd

    def convert(values: Any) -> pa.Array:
        try:
            return pa.array(values, from_pandas=True)
        except (pa.ArrowException, OverflowError):
            texts = values.astype(object).map(_as_text).to_numpy(object)
            return pa.array(texts, pa.string(), mask=pd.isna(values.to_numpy(object)))

    columns = [convert(values) for _, values in frame.items()]
    names = [str(name[-1] if isinstance(name, tuple) else name) for name in frame.columns]
    if not wide and names == [str(index) for index in range(len(names))]:
        return pa.table(columns, names=[""] * len(names))
    for level, name in reversed(list(enumerate(frame.index.names))):
        is_positions = name is None and frame.index.equals(pd.RangeIndex(len(frame)))
        if not is_positions and name not in names:
            columns.insert(0, convert(frame.index.get_level_values(level)))
            is_named = name is not None and (not wide or role_of(str(name)) in ("user", "item"))
            names.insert(0, str(name) if is_named else "index")
    return pa.table(columns, names=names)


def _as_text(value: Any) -> str:
    """NumPy would print an array rounded and abridged, so it becomes a list first."""
    return str(value.tolist() if getattr(value, "ndim", 0) else value)


def read_json(
    connection: duckdb.DuckDBPyConnection, text: io.TextIOBase, copy: Copy, label: str
) -> Sheet:
    """Load JSON Lines or an array of objects, with every value as text."""
    with copy.open("w") as out:
        out.write(text.read(1).removeprefix("\ufeff"))
        shutil.copyfileobj(text, out)
    objects = "read_json_objects($path, format = 'auto', hive_partitioning = false)"
    try:
        shapes = connection.execute(
            f"""
            select names
            from (select json_keys(json) as names, row_number() over () as n from {objects})
            group by names order by min(n)
            """,
            {"path": copy.path},
        ).fetchall()
    except duckdb.InvalidInputException:
        raise RecsqlError(
            f"{label} line {_broken_line(copy)} is not valid JSON. "
            "Save one object per line, or one array of objects."
        ) from None
    names = list(dict.fromkeys(name for (keys,) in shapes for name in keys or ()))
    check_width(label, len(names))
    if not names:
        raise RecsqlError(f"{label} is empty.")
    pointers = ["/" + name.replace("~", "~0").replace("/", "~1") for name in names]
    cells = ", ".join(f"fields[{index + 1}] as c{index}" for index in range(len(names)))
    connection.execute(
        f"""
        create table {copy.name} as select {cells}
        from (select json_extract_string(json, $pointers) as fields from {objects})
        """,
        {"path": copy.path, "pointers": pointers},
    )
    return Sheet(
        connection, copy.name, label, names, lambda row: f"{label} record {row + 1}", is_json=True
    )


def _broken_line(copy: Copy) -> int:
    """DuckDB's own message gives no line for an array, and a wrong one for JSON Lines."""
    with copy.open("r") as file:
        text, end = file.read(), 0
    decoder, token = json.JSONDecoder(), re.compile(r"\S")
    try:
        while start := token.search(text, end):
            end = decoder.raw_decode(text, start.start())[1]
    except json.JSONDecodeError as error:
        return error.lineno
    return 1


def workbook_as_csv(file: IO[bytes], sheet: str | int | None, label: str) -> io.StringIO:
    """One worksheet as text, since it can have the same titles and totals as a text file."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(file)
        names = book.sheet_names
        if sheet is not None:
            names = [find_column(names, sheet, label=label, option="sheet", noun="sheet")]
        sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in names]
    except CalamineError:
        raise RecsqlError(
            f"{label} is not a readable workbook. If it is a zip archive, unpack it first."
        ) from None
    tables = [one for one in sheets if one.width > 1 and one.height > 1] or sheets[:1]
    if len(tables) > 1:
        raise RecsqlError(
            f"{label} has several sheets ({listed([one.name for one in tables])}). "
            f"Pass {flag('sheet', tables[0].name)}, or another of them."
        )
    first_column = (tables[0].start or (0, 0))[1]
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        map(_cell_text, row[first_column:]) for row in tables[0].to_python(skip_empty_area=False)
    )
    return io.StringIO(text.getvalue(), newline=None)


def _cell_text(value: object) -> str:
    # A workbook keeps 15 digits; a longer number stays in exponent form and is refused as an id.
    return format(value, ".15g") if isinstance(value, float) else str(value)
