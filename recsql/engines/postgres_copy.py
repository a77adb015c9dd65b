"""Move rows between PostgreSQL and Arrow with COPY, as CSV that Arrow reads and writes."""

import io
from typing import Any

import psycopg
import pyarrow as pa
import pyarrow.csv

_TO_ARROW = {
    "bool": pa.bool_(),
    "int2": pa.int16(),
    "int4": pa.int32(),
    "int8": pa.int64(),
    "float4": pa.float32(),
    "float8": pa.float64(),
    "date": pa.date32(),
    "timestamp": pa.timestamp("us"),
    "timestamptz": pa.timestamp("us", "UTC"),
}
_FROM_ARROW = {kind: name for name, kind in _TO_ARROW.items()}
_NUMERIC = psycopg.postgres.types["numeric"].oid
_DIGITS = 38
_BLOCK_BYTES = 1 << 24


def _arrow_type(column: psycopg.Column) -> pa.DataType:
    """Every other type, a UUID or an array for one, comes as its text."""
    name = column.type_display
    if name.endswith("[]"):
        return pa.string()
    digits, scale = column.precision or _DIGITS + 1, column.scale or 0
    if column.type_code == _NUMERIC and 0 <= scale <= digits <= _DIGITS:
        return pa.decimal128(digits, scale)
    return _TO_ARROW.get(name.split("(")[0], pa.string())


def _number(texts: pa.ChunkedArray) -> pa.ChunkedArray:
    """A `numeric` of no declared size. Whole ones, such as sums of hashes, stay exact."""
    try:
        return texts.cast(pa.decimal128(_DIGITS, 0))
    except pa.ArrowInvalid:
        return texts.cast(pa.float64())


def _append_lines(text: bytearray, copy: psycopg.Copy) -> None:
    """psycopg waits for a line, and libpq hands over those that came with it. Having psycopg read
    each would take three times as long as the server does to send them."""
    wire = copy.connection.pgconn
    for line in copy:
        size = len(line)
        while size > 0:
            text += line
            size, line = wire.get_copy_data(1)
        if size < 0:
            result, *_ = iter(wire.get_result, None)
            if result.status != psycopg.pq.ExecStatus.COMMAND_OK:
                raise psycopg.errors.error_from_result(result, copy.connection.info.encoding)
            return


def read(cursor: psycopg.Cursor[Any], sql: str) -> pa.Table:
    cursor.execute(f"select * from ({sql}\n) as t limit 0".encode(), prepare=False)
    columns = cursor.description or []
    kinds = {str(position): _arrow_type(column) for position, column in enumerate(columns)}
    # A line of our own comes first, since Arrow refuses no lines and strips a leading U+FEFF.
    text = bytearray((",".join(kinds) + "\n").encode())
    with cursor.copy(f"copy ({sql}\n) to stdout (format csv)".encode()) as copy:
        _append_lines(text, copy)
    table = pyarrow.csv.read_csv(
        pa.BufferReader(pa.py_buffer(text)),
        pyarrow.csv.ReadOptions(block_size=_BLOCK_BYTES),
        pyarrow.csv.ParseOptions(newlines_in_values=True, ignore_empty_lines=False),
        pyarrow.csv.ConvertOptions(
            column_types=kinds,
            null_values=[""],
            true_values=["t"],
            false_values=["f"],
            strings_can_be_null=True,
            quoted_strings_can_be_null=False,
        ),
    )
    arrays = [
        _number(array) if array.type == pa.string() and column.type_code == _NUMERIC else array
        for array, column in zip(table.columns, columns, strict=True)
    ]
    return pa.table(arrays, names=[column.name for column in columns])


def column_type(kind: pa.DataType) -> str:
    if pa.types.is_timestamp(kind):
        return "timestamptz" if kind.tz else "timestamp"
    if pa.types.is_decimal(kind) or kind == pa.uint64():
        return "numeric"
    return _FROM_ARROW.get(kind, "int8" if pa.types.is_integer(kind) else "text")


def write(cursor: psycopg.Cursor[Any], table: str, rows: pa.Table) -> None:
    with cursor.copy(f"copy {table} from stdin (format csv)".encode()) as copy:
        for batch in rows.to_batches(100_000):
            text = io.BytesIO()
            pyarrow.csv.write_csv(batch, text, pyarrow.csv.WriteOptions(include_header=False))
            copy.write(text.getvalue())
