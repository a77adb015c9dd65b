"""Rows that are not data: blanks, repeated headers, totals, and rows of the wrong length."""

import re

from recsql.reading.layout import is_value
from recsql.reading.sheet import Sheet

TOTAL = re.compile(
    r"(?i)(grand |sub)?(totals?|sum|average|mean)"
    r"( (ratings?|scores?|stars|count|result|quantity|value|sum|total))?:?"
)


def remove_stray_rows(sheet: Sheet, *, wide: bool, keep_totals: bool) -> None:
    cells = list(sheet.cells.values())
    spare = list(sheet.types)[len(cells) :]  # only delimited text has these
    if spare:
        # The first cell settles nearly every row, so the others are read only when it is blank.
        is_blank = f"case when is_blank(c0) then is_blank(concat({', '.join(cells + spare)})) end"
        # In a matrix, a row of empty cells is a user with no ratings. It stays, so that the users
        # after it keep their numbers.
        sheet.skip(f"{cells[-1]} is null and {is_blank}" if wide else is_blank, None)
    if spare and any(sheet.header[1:2]):
        sheet.skip(
            "case when contains(c1, $2) then coalesce(tidy(c0), '') = $1 and tidy(c1) = $2 end",
            "repeated header",
            sheet.header[:2],
        )
    if not keep_totals:
        _remove_totals(sheet, wide)
    if spare:
        _reject_ragged_rows(sheet, cells, spare)


def _remove_totals(sheet: Sheet, wide: bool) -> None:
    """Drop last rows labelled `Total`, unless that could be an id like the ones above it."""
    texts = ", ".join(f"tidy({cell}::varchar)" for cell in list(sheet.cells.values())[:20])
    while last := sheet.first(f"rowid, {texts}", f"rowid = {sheet.first('max(rowid)')[0] or 0}"):
        position, *row = last
        index, label = next(((i, cell) for i, cell in enumerate(row) if cell), (0, ""))
        if not TOTAL.fullmatch(label):
            return
        above = sheet.head(f"tidy(c{index}::varchar)", 20)[:-1]
        among_numbers = above and all(is_value(cell or "0") for (cell,) in above if cell != label)
        if not (wide or among_numbers or None in row[:3]):
            return
        sheet.skip(f"rowid = {position}", "totals row")


def _reject_ragged_rows(sheet: Sheet, cells: list[str], spare: list[str]) -> None:
    """A row with a field too few or too many has its values under the wrong names."""
    named = [cell for cell, name in zip(cells, sheet.header, strict=True) if name] or cells
    fields = f"list_count([{', '.join(cells + spare)}])"
    problem = f"expected {len(cells)} fields, found {{}}. "
    sheet.reject(f"{named[-1]} is null", fields, problem + "Complete the row", reason="short row")
    sheet.reject(
        f"case when {spare[0]} is not null then not is_blank(concat({', '.join(spare)})) end",
        fields,
        problem + "Put quotes around values that contain the delimiter",
        reason="long row",
    )
