"""Move rows between PostgreSQL and Arrow with COPY, as CSV that Arrow reads and writes."""

import io
from collections.abc import Iterator, Sequence

import numpy as np
import psycopg
import pyarrow as pa
import pyarrow.compute as pc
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
_BATCH_BYTES = 1 << 23
_BATCH_ROWS = 100_000


def _arrow_type(column: psycopg.Column) -> pa.DataType:
    """A numeric comes as a double. Every other type, such as a UUID or an array, comes as text."""
    if column.type_display.endswith("[]"):
        return pa.string()
    name = column.type_display.split("(")[0]
    return pa.float64() if name == "numeric" else _TO_ARROW.get(name, pa.string())


def _sent(name: str, kind: pa.DataType) -> str:
    """A column as it is sent. Arrow reads only years of four digits, so other times are null."""
    if not pa.types.is_temporal(kind):
        return name
    is_zoned = kind == _TO_ARROW["timestamptz"]
    # An old date's zone may be a number of seconds from UTC, which Arrow cannot read either.
    time = f"({name} at time zone 'UTC')" if is_zoned else name
    sent = f"{time}::text || 'Z'" if is_zoned else time
    return f"case when {time} >= '0001-01-01' and {time} < '10000-01-01' then {sent} end"


def copy_out(query: str, columns: Sequence[psycopg.Column]) -> str:
    """The statement whose output `read` takes."""
    kinds = {f"c{position}": _arrow_type(column) for position, column in enumerate(columns)}
    cells = ", ".join(_sent(name, kind) for name, kind in kinds.items())
    select = f"select {cells} from ({query}\n) as t ({', '.join(kinds)})"
    return f"copy ({select}) to stdout (format csv)"


def _chunks(copy: psycopg.Copy) -> Iterator[bytearray]:
    """The lines of a COPY, some megabytes at a time.

    psycopg waits for a line, and then libpq hands over those that came with it. Having psycopg
    read each line would take three times as long as the server does to send it.
    """
    wire, text = copy.connection.pgconn, bytearray()
    for line in copy:
        size = len(line)
        while size > 0:
            text += line
            if len(text) >= _BATCH_BYTES:
                yield text
                text = bytearray()
            size, line = wire.get_copy_data(1)
        if size < 0:
            result, *_ = iter(wire.get_result, None)
            if result.status != psycopg.pq.ExecStatus.COMMAND_OK:
                raise psycopg.errors.error_from_result(result, copy.connection.info.encoding)
            break
    yield text


def read(copy: psycopg.Copy, columns: Sequence[psycopg.Column]) -> Iterator[pa.Table]:
    kinds = {str(position): _arrow_type(column) for position, column in enumerate(columns)}
    # Each chunk gets a header, since Arrow refuses an empty text and strips a leading U+FEFF.
    header = (",".join(kinds) + "\n").encode()
    for chunk in _chunks(copy):
        text = header + chunk
        table = pyarrow.csv.read_csv(
            pa.BufferReader(pa.py_buffer(text)),
            pyarrow.csv.ReadOptions(block_size=len(text), use_threads=False),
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
        yield table.rename_columns([column.name for column in columns])


def _is_list(kind: pa.DataType) -> bool:
    return isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def _array_literals(lists: pa.Array) -> pa.Array:
    """Each list as PostgreSQL writes an array, such as {"a","b",NULL}."""
    texts = lists.flatten().cast(pa.string())
    if column_type(lists.type.value_type) == "text":
        escaped = pc.replace_substring_regex(texts, r'["\\]', r"\\\0")
        texts = pc.binary_join_element_wise('"', escaped, '"', "")
    ends = np.cumsum([0, *pc.list_value_length(lists).fill_null(0).to_pylist()], dtype=np.int32)
    spelled = pa.ListArray.from_arrays(ends, texts.fill_null("NULL"), mask=lists.is_null())
    return pc.binary_join_element_wise("{", pc.binary_join(spelled, ","), "}", "")


def column_type(kind: pa.DataType) -> str:
    """The PostgreSQL type that holds an Arrow type."""
    if _is_list(kind):
        return f"{column_type(kind.value_type)}[]"
    if pa.types.is_timestamp(kind):
        return "timestamptz" if kind.tz else "timestamp"
    if pa.types.is_decimal(kind) or kind == pa.uint64():
        return "numeric"
    return _FROM_ARROW.get(kind, "int8" if pa.types.is_integer(kind) else "text")


def write(copy: psycopg.Copy, rows: pa.Table) -> None:
    n_rows = min(_BATCH_ROWS, len(rows) * _BATCH_BYTES // (rows.nbytes + 1) + 1)
    for batch in rows.to_batches(n_rows):
        cells = [_array_literals(c) if _is_list(c.type) else c for c in batch.columns]
        flat, text = pa.record_batch(cells, names=batch.schema.names), io.BytesIO()
        pyarrow.csv.write_csv(flat, text, pyarrow.csv.WriteOptions(include_header=False))
        copy.write(text.getvalue())
