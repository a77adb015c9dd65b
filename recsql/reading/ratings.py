"""Ratings, interactions and user-item pairs."""

import math
from dataclasses import dataclass

import pyarrow as pa

from recsql import ids
from recsql.checks import checked_scale, listed
from recsql.errors import RecsqlError
from recsql.reading.amounts import Amounts
from recsql.reading.columns import Column, Columns, printable
from recsql.reading.id_lists import unnest_ids
from recsql.reading.layout import Hints
from recsql.reading.paths import Source
from recsql.reading.remedies import remedies
from recsql.reading.roles import settle, start_choice
from recsql.reading.sheet import Sheet
from recsql.reading.sources import FileOptions, open_sheet
from recsql.reading.values import (
    absent,
    blank,
    check_ids,
    clear_missing_ids,
    id_sql,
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


def read_ratings(
    source: Source,
    *,
    user: Columns = None,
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
    named: dict[str, Columns] = {"user": user, "item": item, "rating": rating, "time": time}
    named |= {"basket": basket, "event": event}
    if wide:
        lines = basket_lines or None
        _refuse(
            "wide", rating=rating, basket=basket, event=event, as_user=as_user, basket_lines=lines
        )
    if basket_lines:
        _refuse("basket-lines", ignore=ignore or None, **named)
        named["basket"] = "basket"
    amounts = Amounts(
        None if missing is None else str(missing).strip(),
        None if unrated is None else _number(unrated, "unrated"),
        checked_scale(scale) or [],
        decimal,
        wide,
    )
    is_table = wide or not (user is None or item is None)
    names = [name for option in named.values() for name in listed(option)]
    hints = Hints(header, wide, basket_lines, columns=names, may_be_baskets=not is_table)
    with open_sheet(source, FileOptions(encoding, delimiter, sheet, hints, skip_bad)) as table:
        choice = start_choice(table, ignore, **named)
        if wide:
            table, cells, roles = unpivot(table, choice, amounts, implicit=implicit)
        else:
            roles = settle(choice, implicit=implicit, one_user=as_user is not None)
            cells = {role: table.cells[name] for role, name in roles.columns.items()}
            for role in sorted(cells.keys() & {"user", "item"}):
                table = unnest_ids(table, cells[role])
            if "user_2" in cells:
                cells["user"] = _first_user(table, cells)
        if roles.implicit and unrated is not None:
            raise RecsqlError("--unrated needs a rating column, and does not go with --implicit.")
        if as_user is not None:
            cells["user"] = table.add_column("", "?", _own_id(as_user))

        rated, quantity, is_event = "null::double", "1::double", _has(table, cells, "event")
        if not roles.implicit:
            is_unnamed = not (choice.has_header or rating or wide)
            rated = amounts.ratings(table, cells["rating"], is_event, is_unnamed=is_unnamed)
            may_lack = unrated is not None or "event" in cells
            quantity = f"if({rated} is null, 1, null)::double" if may_lack else "null::double"
        elif "rating" in cells:
            quantity = amounts.counts(table, cells["rating"], is_event)
        _check_labels(table, cells)
        values = {"rating": rated, "rated_at": _times(table, cells, dayfirst), "quantity": quantity}
        rows = table.arrow(_ids(table, cells) | values | _labels(table, cells))
        advice = remedies(choice, table.skipped, len(rows))
        table.require_rows(advice)
        notes = roles.notes + advice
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


def _first_user(table: Sheet, cells: dict[str, str]) -> str:
    """Add a column with each row's first user id, out of several columns. Returns its cell."""
    users = [cell for role, cell in cells.items() if role.startswith("user")]
    for cell in users:
        clear_missing_ids(table, cell)
        check_ids(table, cell, "user", optional="true")
    texts = ", ".join(f"({id_sql(table, cell)})::varchar" for cell in users)
    return table.add_column("", f"coalesce({texts})")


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


def _times(table: Sheet, cells: dict[str, str], dayfirst: bool | None) -> str:
    if "time" not in cells:
        return "null::timestamp"
    cell = cells["time"]
    time = time_sql(table, cell, dayfirst)
    table.reject(
        f"not {absent(table, cell)} and not coalesce(year({time}) between 1 and 9999, false)",
        cell,
        "cannot read {} as a time. Write it like 2024-01-31 18:30, or pass --time none to load "
        "every row without its time",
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
