"""A source's cells in a private DuckDB table, and the ways to skip or refuse its rows."""

import os
import shutil
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from importlib.resources import files
from typing import IO, Any

import duckdb
import pyarrow as pa

from recsql.errors import RecsqlError
from recsql.reading.columns import printable

MAX_COLUMNS = 20_000


def private_connection() -> duckdb.DuckDBPyConnection:
    """An in-memory database that has the conversion macros and never fetches an extension."""
    connection = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            # Sharing subexpressions would run the macros' slow branches on every row.
            "disabled_optimizers": "common_subexpressions",
            # Rows that were spilled to disk would outlive a load that is killed.
            "temp_directory": "",
        }
    )
    connection.execute("set timezone = 'UTC'; set enable_progress_bar = false")
    connection.execute(files("recsql.reading").joinpath("macros.sql").read_text(encoding="utf-8"))
    return connection


@dataclass
class Copy:
    """Text for DuckDB to read, and for finding a bad row's line afterwards. Its temporary file
    has no name, so the system removes it even if the process is killed."""

    name: str  # of the table that it will fill
    file: IO[bytes]
    start: int = 0  # where in the file the text begins

    @property
    def path(self) -> str:
        self.file.seek(0)
        return self.file.name if os.name == "nt" else f"/dev/fd/{self.file.fileno()}"

    def open(self, mode: str) -> IO[str]:
        os.lseek(self.file.fileno(), self.start, os.SEEK_SET)
        return open(self.file.fileno(), mode, encoding="utf-8", newline="\n", closefd=False)

    def move_to(self, archive: IO[bytes]) -> None:
        """Append the text to a file that many copies share, and close this copy's own file."""
        self.start = archive.seek(0, os.SEEK_END)
        with self.file as own:
            own.seek(0)
            shutil.copyfileobj(own, archive)
        archive.flush()
        self.file = archive


def check_width(label: str, width: int) -> None:
    if width > MAX_COLUMNS:
        raise RecsqlError(
            f"{label} has {width:,} columns; the limit is {MAX_COLUMNS:,}. "
            "Save it with one row per user and item."
        )


def unique_names(names: Iterable[str]) -> list[str]:
    """Trimmed names, with `column3` for a blank third one and `price (2)` for a second `price`."""
    unique: dict[str, str] = {}
    for position, given in enumerate(names, 1):
        name = base = given.strip() or f"column{position}"
        copy = 1
        while name in unique:
            copy += 1
            name = f"{base} ({copy})"
        unique[name] = base
    return list(unique)


@dataclass
class Sheet:
    """A source's rows, in their order. The table's columns are called `c0`, `c1` and so on, so
    that no name from a file becomes SQL. `cells` maps the source's names to those."""

    connection: duckdb.DuckDBPyConnection
    table: str
    label: str
    header: list[str]  # as the source has it; all blank when it has none
    locate: Callable[[int], str]  # a row's position to words such as "a.csv line 7"
    skip_bad: bool | None = False  # None where the caller has no such option
    semicolons: bool = False  # delimited by semicolons, which suggests a decimal comma
    is_json: bool = False
    position: str = "rowid"  # the column that `locate` takes
    skipped: Counter[str] = field(default_factory=Counter)

    def __post_init__(self) -> None:
        self.names = unique_names(self.header)
        self.cells = {name: f"c{index}" for index, name in enumerate(self.names)}
        relation = self.connection.table(self.table)
        self.types = dict(zip(relation.columns, map(str, relation.types), strict=True))

    @property
    def has_header(self) -> bool:
        return any(self.header)

    def is_text(self, cell: str) -> bool:
        return self.types[cell] == "VARCHAR"

    def is_number(self, cell: str) -> bool:
        return self.types[cell].endswith(("INT", "INTEGER", "FLOAT", "DOUBLE"))

    def is_time(self, cell: str) -> bool:
        return self.types[cell] in ("DATE", "TIMESTAMP")

    def add_column(self, name: str, sql: str, *values: object) -> str:
        """Add a text column, filled by a SQL expression with these parameters. Returns its cell."""
        cell = f"c{len(self.types)}"
        self.connection.execute(f"alter table {self.table} add column {cell} varchar")
        self.connection.execute(f"update {self.table} set {cell} = {sql}", values)
        self.header = [*self.header, name]
        self.names = unique_names(self.header)
        self.cells[self.names[-1]], self.types[cell] = cell, "VARCHAR"
        return cell

    def first(self, select: str, where: str = "true") -> Any:
        """The first row of a query on this table, or None."""
        query = f"select {select} from {self.table} where {where} limit 1"
        return next(iter(self.connection.execute(query).fetchall()), None)

    def head(self, select: str, rows: int = 1000) -> list[tuple[Any, ...]]:
        return self.connection.execute(f"select {select} from {self.table} limit {rows}").fetchall()

    def arrow(self, columns: dict[str, str]) -> pa.Table:
        """Every remaining row, given a SQL expression for each name."""
        select = ", ".join(f"{sql} as v{index}" for index, sql in enumerate(columns.values()))
        rows = self.connection.sql(f"select {select} from {self.table}").to_arrow_table()
        return rows.rename_columns(list(columns))

    def skip(self, condition: str, reason: str | None, values: Iterable[object] = ()) -> None:
        """Remove rows, and count them when there is a reason to report."""
        query = f"delete from {self.table} where {condition}"
        [(count,)] = self.connection.execute(query, list(values)).fetchall()
        if count and reason:
            self.skipped[reason] += count

    def refuse(self, condition: str, shown: str, problem: str) -> None:
        """Stop at the first such row; `{}` in `problem` stands for the value of `shown`."""
        if found := self.first(f"{self.position}, ({shown})::varchar", condition):
            value = printable(found[1] or "")
            raise RecsqlError(f"{self.locate(found[0])}: {problem.replace('{}', value, 1)}")

    def reject(self, condition: str, shown: str, problem: str, *, reason: str) -> None:
        """Refuse bad rows, or skip and count them if the user chose that."""
        if self.skip_bad:
            self.skip(condition, reason)
        elif self.first("1", condition):
            # If most rows are bad, an option is probably wrong, and skipping them is no remedy.
            [is_rare] = self.first(f"2 * count(*) filter ({condition}) <= count(*)")
            if is_rare and self.skip_bad is False:
                problem += ", or pass --skip-bad to skip such rows"
            self.refuse(condition, shown, f"{problem}.")

    def require_rows(self, remedies: Iterable[str] = ()) -> None:
        if not self.first("1"):
            reasons = ", ".join(f"{reason}: {count:,}" for reason, count in self.skipped.items())
            problem = f"{self.label} has no rows to load" + (f" ({reasons})." if reasons else ".")
            raise RecsqlError(" ".join([problem, *remedies]))
