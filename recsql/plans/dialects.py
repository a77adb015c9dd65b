"""How each engine spells names, types and values."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from recsql.errors import RecsqlError

OWN_TYPE = "own"
"""A cast for a column of unknown type: it stays as it is, and is ordered by bytes if it is text."""


class Raw(str):
    """SQL to be used as it is where a value would be quoted."""


class ByDialect(dict[str, str]):
    """SQL to be used as it is, in a spelling for each dialect that may come to run it."""


@dataclass(frozen=True, eq=False)
class Dialect:
    """`name` is sqlglot's; `family` picks the engine's own version of a file in sql/.

    Up to a k of `max_heap`, a heap of integer keys finds a top k much sooner than a sort does.
    Each group takes room for k keys, however few it has. One that `solves_equations` has
    sql/functions/solve.sql. One that `limits_by_argument` lets a function's argument follow
    `limit`, even where it differs from row to row. One that `recurses` allows window functions
    in a recursive CTE.
    """

    name: str
    family: str
    quote_mark: str = '"'
    types: Mapping[str, str] = field(default_factory=dict)
    inline_hint: str = ""
    byte_order: str = ""
    max_heap: int = 0
    solves_equations: bool = False
    limits_by_argument: bool = False
    recurses: bool = False

    def type(self, duckdb_type: str) -> str:
        return self.types.get(duckdb_type, duckdb_type)

    def quote(self, *parts: str) -> str:
        if self.name == "bigquery":
            return ".".join(self._spelled(part, identifier=True) for part in parts)
        if self.name == "snowflake":
            # It stores a name that was written without quotes in capitals.
            parts = tuple(p.upper() if re.fullmatch(r"[a-z_][a-z\d_$]*", p) else p for p in parts)
        mark = self.quote_mark
        return ".".join(mark + _plain(part).replace(mark, mark * 2) + mark for part in parts)

    def literal(self, value: object) -> str:
        if isinstance(value, Raw):
            return value
        if isinstance(value, ByDialect):
            return value[self.name]
        if value is None:
            return "null"
        if isinstance(value, bool | int):
            return str(value).lower()
        if isinstance(value, float):
            digits = repr(value) if "e" in repr(value) else f"{value!r}e0"
            return self.cast(Raw(digits), "double") if self.name == "postgres" else digits
        if isinstance(value, datetime):
            return self.cast(value.isoformat(" "), "timestamp")
        text = _plain(str(value))
        if self.name not in ("duckdb", "postgres"):
            return self._spelled(text, identifier=False)
        quoted = "'" + text.replace("'", "''") + "'"
        if self.name == "postgres" and "\\" in text:
            return "E" + quoted.replace("\\", "\\\\")
        return quoted

    def cast(self, value: object, duckdb_type: str) -> str:
        if duckdb_type == OWN_TYPE:
            # An untyped null takes the column's type, and keeps its collation only if that is text.
            column = self.literal(value)
            return f"coalesce({column}, null{self.byte_order})" if self.byte_order else column
        return f"cast({self.literal(value)} as {self.type(duckdb_type)})"

    def from_epoch(self, seconds: str) -> str:
        """The UTC time that many seconds after 1970 began."""
        microseconds = self.cast(Raw(f"{seconds} * 1000000"), "bigint")
        return {
            "duckdb": f"make_timestamp({microseconds})",
            "postgres": f"(to_timestamp({seconds}) at time zone 'UTC')",
            "snowflake": f"to_timestamp_ntz({microseconds}, 6)",
        }.get(self.name, f"timestamp_micros({microseconds})")

    def values(self, columns: Mapping[str, str], rows: Sequence[Sequence[object]]) -> str:
        """A subquery that holds `rows`; `columns` maps names to types."""
        if self.name == "duckdb" and len(rows) > 1:
            # Parsing one string is far quicker than planning a long VALUES list.
            data = json.dumps([dict(zip(columns, row, strict=True)) for row in rows], default=str)
            shape = self.literal(json.dumps([dict(columns)]))
            return f"(select unnest(from_json({self.literal(data)}, {shape}), recursive := true))"
        return self.listed_values(columns, rows)

    def listed_values(self, columns: Mapping[str, str], rows: Sequence[Sequence[object]]) -> str:
        """`values`, with each cell written as SQL for people to read."""
        if len(rows) <= 1:
            row = rows[0] if rows else [None] * len(columns)
            cells = zip(row, columns.items(), strict=True)
            listed = ", ".join(f"{self.cast(cell, kind)} as {name}" for cell, (name, kind) in cells)
            return (
                f"(select {listed})" if rows else f"(select * from (select {listed}) as e limit 0)"
            )
        casts = ", ".join(f"{self.cast(Raw(n), kind)} as {n}" for n, kind in columns.items())
        body = ", ".join("(" + ", ".join(map(self.literal, row)) + ")" for row in rows)
        if self.name == "bigquery":
            fields = ", ".join(f"{name} {self.type(kind)}" for name, kind in columns.items())
            structs = ", ".join(f"struct({', '.join(map(self.literal, row))})" for row in rows)
            return f"(select * from unnest(array<struct<{fields}>>[{structs}]))"
        return f"(select {casts} from (values {body}) as given ({', '.join(columns)}))"

    def _spelled(self, text: str, *, identifier: bool) -> str:
        from sqlglot import exp

        if identifier:
            return exp.to_identifier(text, quoted=True).sql(self.name)
        # Spark would read ${name} as one of its variables.
        return exp.Literal.string(text).sql(self.name).replace("${", "$\\u007b")


def _plain(text: str) -> str:
    if "\0" in text:
        raise RecsqlError(f"{text!r} holds a NUL character, which a database cannot store.")
    return text


_SPARK_TYPES = {"varchar": "string", "uuid": "string"}
_BIGQUERY_TYPES = {"double": "float64", "bigint": "int64", "int": "int64", "boolean": "bool"}

DUCKDB = Dialect(
    "duckdb",
    "duckdb",
    inline_hint="not materialized ",
    max_heap=500,
    solves_equations=True,
    recurses=True,
)
POSTGRES = Dialect(
    "postgres",
    "postgres",
    types={"varchar": "text", "double": "double precision"},
    inline_hint="not materialized ",
    byte_order=' collate "C"',
    limits_by_argument=True,
    recurses=True,
    solves_equations=True,
)
SPARK = Dialect("spark", "spark", "`", _SPARK_TYPES)
DIALECTS = {
    dialect.name: dialect
    for dialect in (
        DUCKDB,
        POSTGRES,
        SPARK,
        Dialect("databricks", "spark", "`", _SPARK_TYPES),
        Dialect("snowflake", "snowflake", types={"uuid": "varchar"}),
        Dialect("bigquery", "bigquery", "`", _SPARK_TYPES | _BIGQUERY_TYPES),
    )
}


def split_name(name: str) -> list[str]:
    """The parts of `schema.table`. Double quotes or backticks protect a dot."""
    parts = re.findall(r'"((?:[^"]|"")+)"(?:\.|$)|`([^`]+)`(?:\.|$)|([^.]+)', name)
    if not 0 < len(parts) <= 3:
        raise RecsqlError(f"{name!r} is not a table's name, such as reviews or sales.reviews.")
    return [double.replace('""', '"') or ticked or bare for double, ticked, bare in parts]
