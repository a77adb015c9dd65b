"""The columns of a matrix that hold something other than ratings."""

from dataclasses import dataclass
from math import isclose

from recsql.errors import RecsqlError
from recsql.reading.amounts import Amounts
from recsql.reading.choice import Choice
from recsql.reading.columns import listed, name_words
from recsql.reading.layout import as_numbers
from recsql.reading.looks import Look
from recsql.reading.markers import FAR_MARKERS, far_marker
from recsql.reading.sheet import Sheet
from recsql.reading.stray_rows import TOTAL

_REMARKS = r"(?i)\b(remarks?|comments?|notes|feedback|suggestions?|why)\b"
_NO_ITEM = (
    r"(row |(n|num|number)( of)? )?(count|rated|ratings|total|sum|mean|avg)$"
    r"|(your )?(age|gender|sex)$|(.* )?id$"
)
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


def find_text_columns(
    long: Sheet, choice: Choice, ids: dict[str, str], amounts: Amounts, *, implicit: bool
) -> list[str]:
    """Return the names of the text columns, and ask about any whose numbers are no ratings."""
    columns = _describe(long, ids, amounts.missing)
    kinds = [column.kind for column in columns]
    kind = "thumb" if kinds.count("thumb") > kinds.count("number") else "number"
    rated = [column for column in columns if column.kind == kind]
    if columns and not rated:
        raise RecsqlError(f"{long.label} has no column of numbers. Write the ratings as numbers.")
    _ask_about_odd_columns(choice, rated, implicit, amounts.bounds)
    return [column.name for column in columns if column.kind != kind]


def _describe(long: Sheet, ids: dict[str, str], marker: str | None) -> list[_Column]:
    """Describe each column that has values. It counts as text if under a fifth are numbers."""
    found = long.connection.execute(
        """
        select
            c1,
            case
                when count(number) < count(*) and regexp_matches(c1, $remarks) then 'text'
                when 5 * count(number) >= count(*) then 'number'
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


def _row_total(looks: list[Look]) -> str | None:
    """A first or last column that is the sum of the others."""
    rows = [
        as_numbers(cell or "0" for cell in row)
        for row in zip(*(x.cells[:20] for x in looks), strict=False)
    ]
    if len(rows) > 1 and len(looks) > 3 and all(len(row) == len(looks) for row in rows):
        for edge in (0, -1):
            if any(row[edge] for row in rows) and all(isclose(2 * r[edge], sum(r)) for r in rows):
                return looks[edge].name
    return None


def _ask_about_odd_columns(
    choice: Choice, columns: list[_Column], implicit: bool, bounds: list[float]
) -> None:
    """Ask about a column such as an age or a row total. Loaded as an item, it would also widen the
    scale, so that a marker such as 99 would no longer stand out."""
    ranges = {
        column.name: (column.low, column.middle, column.high)
        for column in columns
        if column.low is not None and column.middle is not None and column.high is not None
    }
    if len(ranges) < 2:
        return
    highs = sorted(high for _, _, high in ranges.values())
    is_usual = highs[(len(highs) - 1) // 3] <= _USUAL_TOP
    usual = _USUAL_TOP if is_usual else 2 * highs[(len(highs) - 1) // 2]
    # `Age` is a fact about the user, and `Ice Age` a film.
    facts = {name for name in ranges if choice.looks[name].is_fact and " " not in name_words(name)}
    # Counts can be of any size, so among counts only its name makes a column suspect.
    suspects = {
        name
        for name, (_, middle, _) in ranges.items()
        if name in facts or (middle > usual and not implicit)
    }
    ends = [end for name in ranges.keys() - suspects for end in ranges[name]]
    if not ends:
        return
    low, high = bounds or (min(ends), max(ends))

    total = _row_total([choice.looks[name] for name in ranges])

    def is_odd(name: str) -> bool:
        least, middle, most = ranges[name]
        if TOTAL.fullmatch(name) or choice.looks[name].is_named(_NO_ITEM) or name == total:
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
    if suspects >= set(odd):
        raise choice.ask(problem, remedy, "--scale if they hold ratings")
    raise choice.ask(problem, remedy)
