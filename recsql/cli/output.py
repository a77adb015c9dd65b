"""Print results to standard output and notes to standard error.

Text from the data is escaped, so that neither a terminal nor a spreadsheet acts on it.
"""

import csv
import json
import math
import re
import sys
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from recsql import Rows

if TYPE_CHECKING:
    import pandas as pd

FORMATS = ("table", "csv", "json")
# Control characters other than tab and newline, and the marks that reverse the direction of text.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
# Text that a spreadsheet would run as a formula. Ids such as -x9 and @ann are left as they are,
# because a formula cannot call anything without brackets or a vertical bar.
_FORMULA = re.compile(r"(?![-\w.@+]+\Z)\s*[-=+@]|\t")


def harmless(text: str) -> str:
    return _CONTROLS.sub(lambda control: ascii(control[0])[1:-1], text)


def note(message: object) -> None:
    print(harmless(str(message)), file=sys.stderr)


def say(message: object) -> None:
    print(harmless(str(message)))


def rows_of(frame: "pd.DataFrame") -> Rows:
    cells = frame.astype(object).where(frame.notna(), None)
    return Rows([str(name) for name in frame.columns], list(cells.itertuples(False, None)))


def show(result: Rows, form: str | None) -> None:
    """Without a format, a terminal gets a table and a pipe gets CSV."""
    form = form or ("table" if sys.stdout.isatty() else "csv")
    {"table": _table, "csv": _csv, "json": _json}[form](result)


def _csv(result: Rows) -> None:
    def cell(value: Any) -> Any:
        if value is None or isinstance(value, int | float | Decimal):
            return value
        text = harmless(str(value))
        return f"'{text}" if _FORMULA.match(text) else text

    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(map(cell, result.columns))
    writer.writerows(map(cell, row) for row in result.rows)


def _json(result: Rows) -> None:
    def cell(value: Any) -> Any:
        value = float(value) if isinstance(value, Decimal) else value
        return None if isinstance(value, float) and not math.isfinite(value) else value

    records = (dict(zip(result.columns, map(cell, row), strict=True)) for row in result.rows)
    print("[" + ",\n ".join(json.dumps(record, default=str) for record in records) + "]")


def _table(result: Rows) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    def cell(value: Any) -> Text:
        if isinstance(value, float):
            return Text(f"{value:.4f}" if abs(value) >= 1e-3 or not value else f"{value:.2e}")
        return Text("" if value is None else harmless(str(value)).replace("\n", "\\n"))

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for position, name in enumerate(result.columns):
        number = any(isinstance(row[position], int | float) for row in result.rows[:100])
        table.add_column(
            cell(name), justify="right" if number else "left", no_wrap=number, overflow="fold"
        )
    for row in result.rows:
        table.add_row(*map(cell, row))
    Console(width=None if sys.stdout.isatty() else 1000).print(table)
