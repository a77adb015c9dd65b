"""Columns of users or items that hold a list of ids in each row."""

from dataclasses import replace

from recsql.reading.sheet import Sheet


def unnest_ids(sheet: Sheet, cell: str) -> Sheet:
    """The sheet with one row per id, if this column holds lists. An empty list is an empty id."""
    if sheet.types[cell].endswith("]"):
        ids = cell
    elif _holds_written_lists(sheet, cell):
        ids = f"if(is_written_list({cell}), {cell}::varchar[], [{cell}])"
    else:
        return sheet
    table = f"{sheet.table}_{cell}"
    position = "" if "source_row" in sheet.types else ", rowid as source_row"
    sheet.connection.execute(f"""
        create table {table} as
        select * replace (unnest(if(len({ids}) > 0, {ids}, [null])) as {cell}) {position}
        from {sheet.table}
    """)
    return replace(sheet, table=table, position="source_row")


def _holds_written_lists(sheet: Sheet, cell: str) -> bool:
    """JSON may mix lists with single ids. In other text, a lone `[7]` is just an odd id."""
    if not sheet.is_text(cell):
        return False
    if not sheet.is_json and sheet.first("1", f"not (is_blank({cell}) or is_written_list({cell}))"):
        return False
    return bool(sheet.first("1", f"is_written_list({cell})"))
