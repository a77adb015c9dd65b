"""Item catalogues, and tables of any other kind."""

import re
from dataclasses import dataclass

import pyarrow as pa

from recsql.reading.columns import Column, name_words, pick_item_columns, role_of
from recsql.reading.layout import DATE_START, Hints
from recsql.reading.paths import Source
from recsql.reading.sheet import Sheet
from recsql.reading.sources import FileOptions, open_sheet
from recsql.reading.values import (
    blank,
    check_ids,
    clear_missing_ids,
    id_sql,
    number_sql,
    written_time_sql,
)

_VECTOR_NAME = re.compile(r"embed|\b(emb|vec|vectors?)\b")
_NUMBER = r"([-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|(?i:nan|null|-?inf(inity)?))"
_WRITTEN_VECTOR = rf"\s*\[\s*({_NUMBER}((\s*,\s*{_NUMBER})*|(\s+{_NUMBER})*)\s*)?\]\s*"


@dataclass(frozen=True)
class Items:
    """`item_id, title` and the source's other columns, one row per item."""

    rows: pa.Table
    columns: dict[str, str]
    skipped: dict[str, int]
    left_out: list[str]


def read_items(
    source: Source,
    *,
    item: Column = None,
    title: Column = None,
    encoding: str = "utf-8",
    skip_bad: bool = False,
    dayfirst: bool | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    delimiter: str | None = None,
    sheet: str | int | None = None,
) -> Items:
    """Read a catalogue. Of several rows for one item, the last value in each column is kept."""
    hints = Hints(header, columns=(item, title))
    with open_sheet(source, FileOptions(encoding, delimiter, sheet, hints, skip_bad)) as table:
        columns = pick_item_columns(
            table.names, table.label, item, title, has_header=table.has_header
        )
        clear_missing_ids(table, table.cells[columns["item"]])
        check_ids(table, table.cells[columns["item"]], "item")
        ids = id_sql(table, table.cells[columns["item"]])
        others = {n: c for n, c in _used_columns(table).items() if n not in columns.values()}
        titles = table.cells[columns["title"]] if "title" in columns else None
        left_out = _merge_repeats(table, ids, titles, others)
        if title is None and titles and table.has_header and not role_of(columns["title"]):
            others[columns["title"]] = titles  # a description is also a column in its own right
        select = {"item_id": ids, "title": f"tidy({titles or 'null'}::varchar)"}
        for name, cell in others.items():
            if name not in left_out:
                # Databases compare column names without case.
                while name.casefold() in map(str.casefold, select):
                    name += "_2"
                vectors = _vector_sql(table, name, cell)
                select[name] = vectors or _attribute_sql(table, cell, dayfirst, decimal)
        rows = table.arrow(select)
        table.require_rows()
        return Items(rows, columns, dict(table.skipped), left_out)


def read_table(
    source: Source,
    *,
    encoding: str = "utf-8",
    header: bool | None = None,
    delimiter: str | None = None,
    sheet: str | int | None = None,
) -> pa.Table:
    """Any table under its own column names. Text stays untrimmed text; empty is null."""
    hints = Hints(header, prefer_header=True)
    options = FileOptions(encoding, delimiter, sheet, hints, None, keep_totals=True)
    with open_sheet(source, options) as table:
        return table.arrow(
            {
                name: f"nullif({cell}, '')" if table.is_text(cell) else cell
                for name, cell in _used_columns(table).items()
            }
        )


def _merge_repeats(table: Sheet, ids: str, titles: str | None, others: dict[str, str]) -> list[str]:
    """Keep each item's last row, with its blanks filled from the rows before it.

    In a file of order lines, a later row is not a correction. So there an item gets its commonest
    title, and the columns about the order are left out. Returns the names of those columns.
    """
    if not table.first(f"count(*) > count(distinct {ids})")[0]:
        return []
    roles = {name: role_of(name) for name in others}
    is_orders = bool({"user", "basket"} & set(roles.values()))
    of_order = ("user", "basket", "count", "time", "rating", "event") if is_orders else ()
    left_out = [name for name, role in roles.items() if role in of_order]
    cells = [cell for name, cell in others.items() if name not in left_out]
    order = dict.fromkeys(cells, "position")
    times = "0"
    if titles:
        order[titles] = "(times, position)"
        times = f"count(*) over (partition by {ids}, {titles})" if is_orders else "0"
    if order:
        kept = (
            f"arg_max({cell}, {rank}) filter (not {blank(table, cell)}) as {cell}"
            for cell, rank in order.items()
        )
        table.connection.execute(f"""
            update {table.table} set {", ".join(f"{cell} = merged.{cell}" for cell in order)}
            from (
                select max(position) as position, {", ".join(kept)}
                from (select *, rowid as position, {ids} as id, {times} as times from {table.table})
                group by id having count(*) > 1
            ) as merged
            where {table.table}.rowid = merged.position
        """)
    last_rows = f"select max(rowid) from {table.table} group by {ids}"
    table.skip(f"rowid not in ({last_rows})", "repeated item")
    return left_out


def _used_columns(table: Sheet) -> dict[str, str]:
    """Every column but those with neither a name nor a value."""
    return {
        name: cell
        for (name, cell), given in zip(table.cells.items(), table.header, strict=True)
        if given or table.first("1", f"not is_blank({cell}::varchar)")
    }


def _vector_sql(table: Sheet, name: str, cell: str) -> str | None:
    """The column as lists of floats, if it holds vectors, typed or written like `[0.1, 0.2]`.

    Lists of whole numbers are usually ids of tags, so they need a name such as `embedding`.
    """
    is_named = bool(_VECTOR_NAME.search(name_words(name)))
    element, bracket, _ = table.types[cell].partition("[")
    if table.types[cell].count("[") > 1:
        return None
    if bracket and element == "FLOAT":
        return f"{cell}::float[]"
    if bracket:
        is_whole = element.endswith(("INT", "INTEGER"))
        is_vector = element.startswith(("DOUBLE", "DECIMAL")) or (is_whole and is_named)
        return f"{cell}::double[]" if is_vector else None
    if not table.is_text(cell):
        return None
    is_other = f"if(regexp_full_match({cell}, '{_WRITTEN_VECTOR}'), false, not is_absent({cell}))"
    evidence = "[0-9]" if is_named else "[0-9][.eE]"
    if table.first("1", is_other) or not table.first("1", f"regexp_matches({cell}, '{evidence}')"):
        return None
    # NumPy prints an array with spaces, and no commas, between its numbers.
    spaced = rf"regexp_extract_all({cell}, '[^\s\[\]]+')"
    return f"""case
        when contains({cell}, ',') then {cell}::double[]
        when contains({cell}, '[') then {spaced}::double[]
    end"""


def _attribute_sql(table: Sheet, cell: str, dayfirst: bool | None, decimal: str | None) -> str:
    """The narrowest type that holds every value of a column without loss."""
    if not table.is_text(cell):
        return cell
    text = f"tidy({cell})"

    def always(condition: str) -> bool:
        return not table.first("1", f"not is_absent({cell}) and not coalesce({condition}, false)")

    def present(value: str) -> str:
        return f"case when not is_absent({cell}) then {value} end"

    if always("false"):
        return text
    if always(f"is_integer({text})"):
        return present(f"{text}::bigint")
    if always(f"truth({cell}) is not null"):
        return f"truth({cell})"
    is_code = rf"regexp_matches({text}, '^(\+|0\d|\d{{16}})|_')"
    amount = f"without_currency({cell})"
    number = f"coalesce(point_number({amount}), comma_number({amount}))"
    currencies = rf"count(distinct nullif(regexp_extract({cell}, '\p{{Sc}}'), ''))"
    if always(f"not {is_code} and isfinite({number})") and table.first(currencies)[0] <= 1:
        return present(number_sql(table, cell, decimal, money=True))
    if always(f"regexp_matches({text}, '{DATE_START}')"):
        time = written_time_sql(table, cell, dayfirst)
        if always(f"{time} is not null"):
            return time if table.first("1", f"contains({cell}, ':')") else f"{time}::date"
    return text
