"""A matrix of users and items, as one row per cell."""

from dataclasses import dataclass, replace

from recsql.errors import RecsqlError
from recsql.reading.choice import Choice
from recsql.reading.columns import is_row_number, listed, name_words, printable
from recsql.reading.layout import look_like_labels
from recsql.reading.looks import Look
from recsql.reading.markers import FAR_MARKERS, far_marker
from recsql.reading.questions import refuse_times_as_ids
from recsql.reading.roles import Roles, give_time
from recsql.reading.sheet import Sheet
from recsql.reading.stray_rows import TOTAL

_REMARKS = r"(?i)\b(remarks?|comments?|notes|feedback|suggestions?|why)\b"
_TALLY = r"(row |(n|num|number)( of)? )?(count|rated|ratings|total|sum|mean|avg)$"
_USUAL_TOP = 10  # of a rating scale


@dataclass(frozen=True)
class _Column:
    """What a column of the matrix holds. The range leaves markers out."""

    name: str
    kind: str  # number, thumb or text
    low: float | None
    middle: float | None
    high: float | None
    markers: list[float]


def unpivot(
    sheet: Sheet, choice: Choice, *, implicit: bool, marker: str | None, bounds: list[float]
) -> tuple[Sheet, dict[str, str], Roles]:
    """A sheet with a row per filled cell, its cell for each role, and the matrix's own roles."""
    roles = {look.role for look in choice.looks.values()}
    if len(sheet.names) < 6 and {"user", "item", "rating"} <= roles:
        raise RecsqlError(f"{sheet.label} has one row per rating. Load it without --wide.")
    _give_labels(choice)
    down, across = ("item", "user") if choice["item"] else ("user", "item")
    names = _rating_columns(sheet, choice, across)
    long = _cells(sheet, choice, down, names)
    columns = _describe(long, names, marker)
    kinds = [column.kind for column in columns]
    kind = "thumb" if kinds.count("thumb") > kinds.count("number") else "number"
    rated = [column for column in columns if column.kind == kind]
    if columns and not rated:
        raise RecsqlError(f"{sheet.label} has no column of numbers. Write the ratings as numbers.")
    _ask_about_odd_columns(choice, rated, across, implicit, bounds)
    others = [column.name for column in columns if column.kind != kind]
    long.skip("list_contains(?, c1)", None, [[names[name] for name in others]])
    if others and not sheet.has_header:  # positions count only the columns of ratings
        choice.ignored += others
        return unpivot(sheet, choice, implicit=implicit, marker=marker, bounds=bounds)
    notes = (
        [f"Each row is an item, named by {printable(choice.columns[down])}."]
        if choice["item"]
        else []
    )
    notes += [f"These columns hold no ratings: {listed(others)}."] * bool(others)
    cells = {down: "c0", across: "c1", "rating": "c2"}
    cells |= {role: cell for role, cell in (("time", "c3"), ("clock", "c4")) if choice[role]}
    left_out = [name for name in choice.left_out if name not in names or name in others]
    return long, cells, Roles(choice.columns, implicit, left_out, notes)


def _give_labels(choice: Choice) -> None:
    """Settle the time, and the column that names each row's user or item."""
    if choice["user"] and choice["item"]:
        raise RecsqlError("With --wide, a row is a user or an item. Pass only --user or --item.")
    give_time(choice)
    undated = [look for look in choice.free if not (look.has_dates or look.has_clocks)]
    if undated and "user" not in choice.chosen and not choice["item"]:
        first = undated[0]
        if first.role == "item" and (first.is_identifier or first.has_words):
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
            if is_plain and look.role == "user":
                return look
        if first.role == "id" or is_row_number(first.name):
            return first
        if is_row_number(looks[-1].name):  # where Parquet keeps a pandas index
            return looks[-1]
        for look in looks:
            if look.is_named("(your |full )?name$") and not look.has_numbers:
                return look
    if first.has_words:
        if 2 * len(set(first.values)) > len(first.values) and not first.is_fact:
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
        elif name != given[name].strip():
            raise RecsqlError(
                f"{sheet.label} has two columns for {printable(given[name])}. Keep one."
            )
        else:
            ids[name] = given[name]
    if not ids:
        raise RecsqlError(f"{sheet.label} has no {across} columns. Check --delimiter.")
    return ids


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


def _describe(long: Sheet, ids: dict[str, str], marker: str | None) -> list[_Column]:
    """The columns that hold something. One has text if it has more words than numbers."""
    found = long.connection.execute(
        """
        select
            c1,
            case
                when count(number) < count(*) and regexp_matches(c1, $remarks) then 'text'
                when 2 * count(number) >= count(*) then 'number'
                when 2 * count(thumb(cell)) >= count(*) then 'thumb'
                else 'text'
            end,
            min(plain), median(plain), max(plain),
            coalesce(list(number) filter (list_contains($markers, number)), [])
        from (
            select
                c1, cell,
                coalesce(point_number(cell), comma_number(cell)) as number,
                if(list_contains($markers, number), null, number) as plain
            from (select distinct c1, c2::varchar as cell from unpivoted)
            where not is_absent(cell)
                and trim(cell) is distinct from $marker
                and not coalesce(try_cast(cell as double) = try_cast($marker as double), false)
        )
        group by c1
        """,
        {
            "markers": [float(value) for value in FAR_MARKERS[2:]],
            "marker": marker,
            "remarks": _REMARKS,
        },
    ).fetchall()
    by_id = {label: facts for label, *facts in found}
    return [_Column(name, *by_id[label]) for name, label in ids.items() if label in by_id]


def _ask_about_odd_columns(
    choice: Choice, columns: list[_Column], across: str, implicit: bool, bounds: list[float]
) -> None:
    """An age or a row total is no item. It would also widen the scale and so hide a marker."""
    ranges = {
        column.name: (column.low, column.middle, column.high)
        for column in columns
        if column.low is not None and column.middle is not None and column.high is not None
    }
    if len(ranges) < 2:
        return
    highs = sorted(high for _, _, high in ranges.values())
    usual = max(_USUAL_TOP, 2 * highs[(len(highs) - 1) // 2])
    # `Age` is a fact about the user, and `Ice Age` a film.
    facts = {name for name in ranges if choice.looks[name].is_fact and " " not in name_words(name)}
    # Counts have no scale: there, only a name can give a column away.
    suspects = {
        name
        for name, (_, middle, _) in ranges.items()
        if name in facts or (middle > usual and not implicit)
    }
    ends = [end for name in ranges.keys() - suspects for end in ranges[name]]
    if not ends:
        return
    low, high = bounds or (min(ends), max(ends))

    def is_odd(name: str) -> bool:
        least, middle, most = ranges[name]
        if TOTAL.fullmatch(name) or choice.looks[name].is_named(_TALLY):
            return True
        if name in facts:
            return least < low or most > high
        return name in suspects and middle > high

    if not (odd := list(filter(is_odd, ranges))):
        return
    problem = f"has columns whose values are unlike the others' ({listed(odd)})"
    remedy = " ".join(choice.flag("ignore", choice.looks[name]) for name in odd)
    markers = [value for column in columns if column.name not in odd for value in column.markers]
    if (hidden := far_marker([*ends, *markers])) and not implicit:
        problem += f', and {hidden:g} may mean "not rated"'
        remedy += f" --missing {hidden:g}"
    raise choice.ask(problem, remedy, f"--scale if they are {across}s" * (suspects >= set(odd)))
