"""Ratings, interactions and user-item pairs."""

import math
from dataclasses import dataclass

import pyarrow as pa

from recsql import ids
from recsql.checks import checked_scale
from recsql.errors import RecsqlError
from recsql.reading.columns import Column, Columns, flag, printable, role_of
from recsql.reading.layout import Hints
from recsql.reading.markers import far_marker, matrix_marker
from recsql.reading.questions import LARGEST_UNNAMED_RATING
from recsql.reading.roles import settle, start_choice
from recsql.reading.sheet import Sheet
from recsql.reading.sources import FileOptions, Source, open_sheet
from recsql.reading.values import (
    absent,
    blank,
    check_ids,
    clear_missing_ids,
    id_sql,
    number_sql,
    time_sql,
)
from recsql.reading.wide import unpivot


@dataclass(frozen=True)
class Ratings:
    """`user_id, item_id, rating, rated_at, quantity, basket_id, event`, in source order.

    A guest's row has a basket and no user. A return has a negative quantity.
    """

    rows: pa.Table
    implicit: bool
    columns: dict[str, str]
    skipped: dict[str, int]
    left_out: list[str]
    notes: list[str]


@dataclass(frozen=True)
class _Numbers:
    """What the caller has said about the ratings or counts."""

    missing: str | None
    unrated: float | None
    bounds: list[float]
    decimal: str | None
    wide: bool


def read_ratings(
    source: Source,
    *,
    user: Column = None,
    item: Column = None,
    rating: Column = None,
    time: Column = None,
    basket: Column = None,
    event: Column = None,
    ignore: Columns = None,
    as_user: str | int | None = None,
    basket_lines: bool = False,
    wide: bool = False,
    missing: float | str | None = None,
    implicit: bool = False,
    unrated: float | str | None = None,
    scale: tuple[float, float] | None = None,
    encoding: str = "utf-8",
    skip_bad: bool = False,
    dayfirst: bool | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    delimiter: str | None = None,
    sheet: str | int | None = None,
) -> Ratings:
    """Read a long table, a matrix or baskets. The options are described in docs/loading.md."""
    named = {"user": user, "item": item, "rating": rating, "time": time}
    named |= {"basket": basket, "event": event}
    if wide:
        lines = basket_lines or None
        _refuse(
            "wide", rating=rating, basket=basket, event=event, as_user=as_user, basket_lines=lines
        )
    if basket_lines:
        _refuse("basket-lines", ignore=ignore or None, **named)
        named["basket"] = "basket"
    numbers = _Numbers(
        None if missing is None else str(missing).strip(),
        None if unrated is None else _number(unrated, "unrated"),
        checked_scale(scale) or [],
        decimal,
        wide,
    )
    hints = Hints(header, wide, basket_lines, columns=[*named.values()], may_be_baskets=not wide)
    with open_sheet(source, FileOptions(encoding, delimiter, sheet, hints, skip_bad)) as table:
        choice = start_choice(table, ignore, **named)
        if wide:
            table, cells, roles = unpivot(
                table, choice, implicit=implicit, marker=numbers.missing, bounds=numbers.bounds
            )
        else:
            roles = settle(choice, implicit=implicit, one_user=as_user is not None)
            cells = {role: table.cells[name] for role, name in roles.columns.items()}
        if roles.implicit and unrated is not None:
            raise RecsqlError("--unrated needs a rating column, and does not go with --implicit.")
        if as_user is not None:
            cells["user"] = table.add_column("", _own_id(as_user))

        value = _values(table, cells, numbers, "count" if roles.implicit else "rating")
        if roles.implicit:
            amounts = _counts(table, cells, value, wide)
        else:
            is_unnamed = not (choice.has_header or rating or wide)
            amounts = _ratings(table, cells, value, numbers, is_unnamed)
        times = _times(table, cells, dayfirst)
        rows = table.arrow(
            _ids(table, cells)
            | {"rating": amounts[0], "rated_at": times, "quantity": amounts[1]}
            | _labels(table, cells)
        )
        table.require_rows()
        notes = roles.notes + _guest_note(table, roles.left_out if "basket" not in cells else [])
        columns = {} if basket_lines else roles.columns
        return Ratings(rows, roles.implicit, columns, dict(table.skipped), roles.left_out, notes)


def read_pairs(
    source: Source,
    *,
    user: Column = None,
    item: Column = None,
    encoding: str = "utf-8",
    header: bool | None = None,
    delimiter: str | None = None,
    sheet: str | int | None = None,
) -> pa.Table:
    """`user_id, item_id` for every row, in order."""
    hints = Hints(header, columns=(user, item))
    options = FileOptions(encoding, delimiter, sheet, hints, None, keep_totals=True)
    with open_sheet(source, options) as table:
        off = dict.fromkeys(("rating", "time", "basket", "event"), "none")
        choice = start_choice(table, None, user=user, item=item, **off)
        columns = settle(choice, implicit=True, is_file=False).columns
        cells = {role: table.cells[name] for role, name in columns.items()}
        for role, cell in cells.items():
            table.refuse(blank(table, cell), cell, f"the {role} is empty. Fill it in.")
            check_ids(table, cell, role)
        return table.arrow(_ids(table, cells))


def _refuse(layout: str, **options: object) -> None:
    for name, value in options.items():
        if value is not None:
            raise RecsqlError(f"--{name.replace('_', '-')} does not go with --{layout}. Drop one.")


def _own_id(user: object) -> str:
    if (text := ids.convert(user, "text")) is None:
        raise RecsqlError(f"--as-user needs an id, such as me or 42, not {user!r}.")
    return str(text)


def _number(option: float | str, name: str) -> float:
    try:
        if math.isfinite(number := float(option)):
            return number
    except (TypeError, ValueError):
        pass
    raise RecsqlError(f"--{name} needs a number, not {printable(str(option))}.")


def _ids(table: Sheet, cells: dict[str, str]) -> dict[str, str]:
    return {
        f"{role}_id": id_sql(table, cells[role]) if role in cells else "null::bigint"
        for role in ("user", "item")
    }


def _labels(table: Sheet, cells: dict[str, str]) -> dict[str, str]:
    basket, event = (
        f"({id_sql(table, cells[role])})::varchar" if role in cells else "null::varchar"
        for role in ("basket", "event")
    )
    return {"basket_id": basket, "event": f"lower({event})"}


def _guest_note(table: Sheet, unused: list[str]) -> list[str]:
    orders = [name for name in unused if role_of(name) == "basket"]
    if not (orders and table.skipped["empty user"]):
        return []
    return [
        f"To count the rows without a user as guests' orders, pass {flag('basket', orders[0])}."
    ]


def _has(table: Sheet, cells: dict[str, str], role: str) -> str:
    return f"not {blank(table, cells[role])}" if role in cells else "false"


def _check_labels(table: Sheet, cells: dict[str, str]) -> None:
    """Every row needs an item, and a user or a basket."""
    for role in cells.keys() & {"user", "item", "basket"}:
        clear_missing_ids(table, cells[role])
    in_basket = _has(table, cells, "basket")
    optional = {"user": in_basket, "item": "false", "basket": str("user" in cells), "event": "true"}
    for role, condition in optional.items():
        if role in cells:
            check_ids(table, cells[role], role, optional=condition)


def _values(table: Sheet, cells: dict[str, str], numbers: _Numbers, noun: str) -> str:
    """Skip the rows that lack something, and read the others' rating or count. An event needs
    neither, and its value is then null."""
    if "rating" not in cells:
        _check_labels(table, cells)
        return "null::double"
    cell, reason = cells["rating"], None if numbers.wide else f"empty {noun}"
    is_gap = absent(table, cell)
    table.skip(f"{is_gap} and not ({_has(table, cells, 'event')})", reason)
    if numbers.missing is not None and table.is_text(cell):
        table.skip(f"trim({cell}) = ?", reason, [numbers.missing])
    value = number_sql(table, cell, numbers.decimal)
    if "event" in cells:
        value = f"if({is_gap}, null, {value})"
    if numbers.missing is not None:
        table.skip(f"{value} = try_cast(? as double)", reason, [numbers.missing])
    _check_labels(table, cells)
    table.reject(
        f"not coalesce(isfinite({value}), {is_gap})",
        f"concat({cell}, ' under ', c1)" if numbers.wide else cell,
        f"{noun} {{}} is not a finite number. Correct it",
        reason=f"bad {noun}",
    )
    return value


def _counts(table: Sheet, cells: dict[str, str], value: str, wide: bool) -> tuple[str, str]:
    """The `rating` and `quantity` columns of interactions."""
    table.skip(
        f"{value} = 0 and not ({_has(table, cells, 'event')})", None if wide else "zero count"
    )
    if wide:
        table.skip(f"{value} < 0", "negative count")
    return "null::double", f"coalesce(nullif({value}, 0), 1)"


def _ratings(
    table: Sheet, cells: dict[str, str], value: str, numbers: _Numbers, is_unnamed: bool
) -> tuple[str, str]:
    """The `rating` and `quantity` columns, once the ratings are known to be on one scale."""
    rating = value if numbers.unrated is None else f"nullif({value}, '{numbers.unrated}'::double)"
    shown = f"without_point({value}::varchar)"
    if numbers.bounds:
        low, high = numbers.bounds
        table.reject(
            f"{rating} not between '{low}'::double and '{high}'::double",
            shown,
            f"rating {{}} is outside the scale {low:g} to {high:g}. Correct it or --scale",
            reason="rating outside the scale",
        )
    elif str(numbers.missing).lower() != "none" or numbers.missing is None:
        _ask_about_markers(table, cells["rating"], rating, numbers)
    if is_unnamed and not numbers.bounds:
        table.refuse(
            f"{rating} > {LARGEST_UNNAMED_RATING}",
            shown,
            "{} looks more like a count than a rating. Pass --implicit for counts, "
            "or --scale with the lowest and highest rating.",
        )
    may_be_null = numbers.unrated is not None or "event" in cells
    return rating, f"if({rating} is null, 1, null)::double" if may_be_null else "null::double"


def _ask_about_markers(table: Sheet, cell: str, rating: str, numbers: _Numbers) -> None:
    counts = dict(
        table.connection.execute(f"""
            select {rating} as value, sum(n)
            from (select {cell}, count(*) as n from {table.table} group by {cell})
            group by value having value is not null
        """).fetchall()
    )
    if numbers.wide:
        [has_gaps] = table.first("count(*) < count(distinct source_row) * count(distinct c1)")
        declared = numbers.missing is not None or numbers.unrated is not None
        marker = matrix_marker(counts, has_gaps=has_gaps, declared=declared)
        remedy = f"--missing {marker} if it does"
    else:
        marker = far_marker(counts)
        remedy = f"--unrated {marker} to keep such rows as seen, --missing {marker} to skip them"
    if marker is not None:
        table.refuse(
            f"{rating} = {marker}",
            str(marker),
            f'{{}} may mean "not rated". Pass {remedy}, '
            "or --missing none if every number is a rating.",
        )


def _times(table: Sheet, cells: dict[str, str], dayfirst: bool | None) -> str:
    if "time" not in cells:
        return "null::timestamp"
    cell = cells["time"]
    time = time_sql(table, cell, dayfirst)
    table.reject(
        f"not {absent(table, cell)} and not coalesce(year({time}) between 1 and 9999, false)",
        cell,
        "cannot read {} as a time. Write it like 2024-01-31 18:30, pass --time none",
        reason="bad time",
    )
    if "clock" not in cells:
        return time
    clock = f"time_of_day({cells['clock']}::varchar)"
    table.reject(
        f"not {absent(table, cells['clock'])} and {clock} is null",
        cells["clock"],
        "cannot read {} as a time of day. Write it like 18:30",
        reason="bad time",
    )
    return f"coalesce({time}::date + {clock}, {time})"
