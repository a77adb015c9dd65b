"""A matrix of users and items, as one row per cell."""

from dataclasses import replace

from recsql.errors import RecsqlError
from recsql.reading.amounts import Amounts
from recsql.reading.choice import Choice
from recsql.reading.columns import is_row_number, listed, printable
from recsql.reading.layout import look_like_labels
from recsql.reading.looks import Look
from recsql.reading.odd_columns import find_text_columns
from recsql.reading.questions import refuse_times_as_ids
from recsql.reading.roles import Roles, give_time
from recsql.reading.sheet import Sheet
from recsql.reading.stray_rows import TOTAL

_MORE_ITEMS = r"(dish|show|series|album|video|restaurant|place|hotel|course|app)s?( name| id)?$"


def unpivot(
    sheet: Sheet, choice: Choice, amounts: Amounts, *, implicit: bool
) -> tuple[Sheet, dict[str, str], Roles]:
    """Returns a sheet with one row per cell of the matrix, that sheet's column for each role, and
    the roles of the matrix's own columns, for the report."""
    roles = {look.role for look in choice.looks.values()}
    if len(sheet.names) < 6 and {"user", "item", "rating"} <= roles:
        raise RecsqlError(f"{sheet.label} has one row per rating. Load it without --wide.")
    _give_labels(choice)
    down, across = ("item", "user") if choice["item"] else ("user", "item")
    names = _rating_columns(sheet, choice, across)
    long = _cells(sheet, choice, down, names)
    others = find_text_columns(long, choice, names, amounts, implicit=implicit)
    long.skip("list_contains(?, c1)", None, [[names[name] for name in others]])
    if others and not sheet.has_header:  # positions count only the columns of ratings
        choice.ignored += others
        return unpivot(sheet, choice, amounts, implicit=implicit)
    notes = []
    if items := choice["item"]:
        notes.append(f"Each row is an item, named by {printable(items.name)}.")
    if others:
        notes.append(f"These columns hold no ratings: {listed(others)}.")
    cells = {down: "c0", across: "c1", "rating": "c2"}
    cells |= {role: cell for role, cell in (("time", "c3"), ("clock", "c4")) if choice[role]}
    left_out = [name for name in choice.left_out if name not in names or name in others]
    return long, cells, Roles(choice.columns, implicit, left_out, notes)


def _give_labels(choice: Choice) -> None:
    """Settle the time, and the column that names each row's user or item."""
    if choice["user"] and choice["item"]:
        raise RecsqlError("With --wide, a row is a user or an item. Pass only --user or --item.")
    if choice["user_2"]:
        raise RecsqlError("With --wide, one column names the users. Pass a single --user.")
    give_time(choice)
    undated = [look for look in choice.free if not (look.has_dates or look.has_clocks)]
    if undated and "user" not in choice.chosen and not choice["item"]:
        first = undated[0]
        is_item = first.role == "item" or first.is_named(_MORE_ITEMS)
        if is_item and (first.is_identifier or first.has_words):
            choice.give("item", first)
        else:
            choice.give("user", _user_labels(choice, undated))
    refuse_times_as_ids(choice)


def _user_labels(choice: Choice, looks: list[Look]) -> Look | None:
    first = looks[0]
    if choice.has_header:
        for look in looks:
            # Further right, a `Player` or `Reader` with numbers is more likely an item.
            is_plain = look is first or look.has_words or look.is_named(r"user|customer|.*id$")
            if is_plain and look.role == "user" and (look is first or look.tells_rows_apart):
                return look
        if first.role == "id" or is_row_number(first.name):
            return first
        if is_row_number(looks[-1].name):  # where Parquet keeps a pandas index
            return looks[-1]
        for look in looks:
            if look.is_named("(your |full )?name$") and not look.has_numbers:
                return look
    if first.has_words:
        if first.tells_rows_apart and not first.is_fact:
            return first
        raise choice.ask(
            f"starts with {printable(first.name)}, which does not tell its rows apart",
            "--user with the column of users",
            "--user none to number the rows",
        )
    ratings = (value for look in looks[1:50] for value in look.values)
    if not first.is_fact and look_like_labels(first.values, ratings):
        position = list(choice.looks).index(first.name) + 1
        raise choice.ask(
            f"could have user ids or ratings in column {position}",
            f"--user {position} if it holds ids",
            "--user none",
        )
    return None


def _rating_columns(sheet: Sheet, choice: Choice, across: str) -> dict[str, str]:
    """The id that each column of ratings stands for."""
    given = dict(zip(sheet.names, sheet.header, strict=True))
    edges = (sheet.names[0], sheet.names[-1])
    ids: dict[str, str] = {}
    for name in (look.name for look in choice.free):
        if not sheet.has_header:
            ids[name] = str(len(ids))
        elif name in edges and is_row_number(name):
            continue
        elif not given[name]:
            problem = f"{{}} is in a column with no {across} label. Label the column or remove it."
            sheet.refuse(f"not is_blank({sheet.cells[name]}::varchar)", sheet.cells[name], problem)
        elif name == sheet.names[-1] and TOTAL.fullmatch(name):
            sheet.skipped["totals column"] += 1
        elif name != given[name].strip() and not _is_remark(choice.looks[name]):
            raise RecsqlError(
                f"{sheet.label} has two columns for {printable(given[name])}. Keep one."
            )
        else:
            ids[name] = name
    if not ids:
        raise RecsqlError(f"{sheet.label} has no {across} columns. Check --delimiter.")
    return ids


def _is_remark(look: Look) -> bool:
    """Whether a column was sampled, and showed no rating."""
    return bool(look.cells) and not (look.numbers or look.has_thumbs)


def _cells(sheet: Sheet, choice: Choice, down: str, ids: dict[str, str]) -> Sheet:
    """A sheet of row label, column label, rating, time and clock."""
    cells = [sheet.cells[name] for name in ids]
    kind = "double" if all(map(sheet.is_number, cells)) else "varchar"
    own = {role: sheet.cells[name] for role, name in choice.columns.items()}
    sheet.connection.execute(
        f"""
        create or replace table unpivoted as
        select c0, unnest($ids) as c1, unnest(ratings) as c2, c3, c4, source_row
        from (
            select
                {own.get(down, "row_number() over () - 1")} as c0,
                [{", ".join(f"{cell}::{kind}" for cell in cells)}] as ratings,
                {own.get("time", "null")} as c3,
                {own.get("clock", "null")} as c4,
                rowid as source_row
            from {sheet.table}
        )
        """,
        {"ids": list(ids.values())},
    )
    header = ["row", "column", "rating", "time", "clock"]
    return replace(sheet, table="unpivoted", header=header, position="source_row")
