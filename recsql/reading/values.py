"""SQL expressions that read a column as ids, numbers or times, chosen by looking at all of it."""

from recsql.errors import RecsqlError
from recsql.reading.sheet import Sheet

_CLOCKS = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")
_WORDED_DATES = ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")
_NUMERIC_DATE = r"^(\d\d?)([-/.])(\d\d?)[-/.]\d\d"


def blank(sheet: Sheet, cell: str) -> str:
    return f"is_blank({cell})" if sheet.is_text(cell) else f"{cell} is null"


def absent(sheet: Sheet, cell: str) -> str:
    """The condition that a number or time is left out, also as `n/a` or `NaN`."""
    return f"is_absent({cell})" if sheet.is_text(cell) else f"{cell} is null"


def clear_missing_ids(sheet: Sheet, cell: str) -> None:
    """Set `NA`, `NULL` and the like to null in a column of numbers or hashes. In a column of
    names they could be names, so there only `\\N` is cleared."""
    if not sheet.is_text(cell):
        return
    is_name = f"""case
        when try_cast({cell} as double) is not null or is_absent({cell}) then false
        else not regexp_full_match({cell}, '[0-9a-fA-F-]{{32,}}')
    end"""
    is_missing = f"is_absent({cell})"
    if sheet.first("1", is_name):
        is_missing = f"{cell} = '\\N'"
    elif not sheet.first("1", f"not {is_missing}"):
        is_missing += f" and {cell} <> 'NA'"
    sheet.connection.execute(f"update {sheet.table} set {cell} = null where {is_missing}")


def check_ids(sheet: Sheet, cell: str, role: str, *, optional: str = "false") -> None:
    """Skip the rows without an id, except where the SQL condition `optional` holds, and reject ids
    that were damaged on their way into the file."""
    sheet.skip(f"{blank(sheet, cell)} and not ({optional})", f"empty {role}")
    exact_bits = {"FLOAT": 24, "DOUBLE": 53}.get(sheet.types[cell])
    if exact_bits:
        damaged = f"abs({cell}) > {2**exact_bits}"
    elif sheet.is_text(cell):
        # Most columns have none of the characters that the checks below look for.
        if not sheet.first("1", rf"regexp_matches({cell}, '[+\n\x00]')"):
            return
        problem = f"{role} {{}} holds a NUL character. Remove it"
        sheet.reject(f"contains({cell}, chr(0))", cell, problem, reason=f"bad {role}")
        problem = f"{role} {{}} spans several lines. Remove the stray quote or line break"
        sheet.reject(f"contains(tidy({cell}), chr(10))", cell, problem, reason=f"bad {role}")
        damaged = rf"regexp_full_match(tidy({cell}), '\d([.,]\d+)?[eE]\+\d\d')"
    else:
        return
    problem = f"{role} {{}} is a long number that has lost digits. Save the ids as text"
    sheet.reject(damaged, cell, problem, reason=f"bad {role}")


def id_sql(sheet: Sheet, cell: str) -> str:
    """Integers when every value is a plain integer, otherwise trimmed text."""
    if sheet.is_number(cell):
        whole = f"coalesce(try_cast({cell} as bigint) = {cell}, {cell} is null)"
        if not sheet.first("1", f"not {whole}"):
            return f"{cell}::bigint"
        return f"without_point({cell}::varchar)"
    text = f"{cell}::varchar"
    if not sheet.first("1", f"{cell} is not null and not is_integer({text})"):
        return f"{text}::bigint"
    if not sheet.first("1", f"not is_blank({text}) and not is_integer(without_point({text}))"):
        return f"without_point({text})::bigint"
    return f"tidy({text})"


def number_sql(sheet: Sheet, cell: str, decimal: str | None, *, money: bool = False) -> str:
    """A double, or null. `1,234` follows the column's other values, or else is asked about."""
    if decimal not in (None, ".", ","):
        raise RecsqlError("--decimal takes a point or a comma.")
    if not sheet.is_text(cell):
        return f"try_cast({cell} as double)"
    if not sheet.first("1", f"regexp_matches({cell}, '\\pN')"):
        return f"thumb({cell})::double"
    text = f"without_currency({cell})" if money else cell
    point, comma = f"point_number({text})", f"comma_number({text})"
    if decimal is None:
        [(only_point, only_comma, has_commas, differ)] = sheet.connection.execute(f"""
            select
                bool_or(by_comma is null and by_point is not null),
                bool_or(by_point is null and by_comma is not null),
                bool_or(by_point <> by_comma and contains({cell}, ',')),
                bool_or(by_point <> by_comma)
            from (
                select {cell}, {point} as by_point, {comma} as by_comma
                from (select distinct {cell} from {sheet.table})
            )
        """).fetchall()
        if differ and only_point == only_comma and (has_commas or only_comma or sheet.semicolons):
            sheet.refuse(
                f"{point} <> {comma}",
                cell,
                "{} could have decimals or thousands. Pass --decimal . or --decimal , to say which "
                "mark starts the decimals.",
            )
        decimal = "," if only_comma and not only_point else "."
    if decimal == ",":
        plain = f"try_cast(replace(replace({cell}, '.', 'x'), ',', '.') as double)"
        return f"coalesce({plain}, {comma}, {point})"
    return f"coalesce(try_cast({cell} as double), {point}, {comma})"


def time_sql(sheet: Sheet, cell: str, dayfirst: bool | None) -> str:
    """A UTC timestamp, or null, from a typed time, an epoch number or a written date."""
    if sheet.is_time(cell):
        return f"{cell}::timestamp"
    amount = f"try_cast({cell} as double)"
    low, high, has_words = sheet.first(
        f"min({amount}), max({amount}), bool_or({amount} is null and not {absent(sheet, cell)})",
        f"{amount} is distinct from 'nan'::double",
    )
    text = f"without_point({cell}::varchar)"
    if low is None:
        from_number = "null::timestamp"
    elif 20_000 <= low <= high < 80_000:
        from_number = f"spreadsheet_time({amount})"
    elif 1900_01_01 <= low <= high < 2100_01_01 or 1900e10 <= low <= high < 2100e10:
        from_number = f"try_strptime({text}, ['%Y%m%d', '%Y%m%d%H%M%S'])"
    else:
        from_number = f"epoch_time({amount})"
    if not has_words:
        return from_number
    return f"coalesce({written_time_sql(sheet, f'{cell}::varchar', dayfirst)}, {from_number})"


def written_time_sql(sheet: Sheet, cell: str, dayfirst: bool | None) -> str:
    """A timestamp from ISO text or a date. Day and month are asked about when both orders fit."""
    text = f"with_minutes(tidy({cell}))"
    if dayfirst is None:
        one, mark, two = (f"regexp_extract({text}, '{_NUMERIC_DATE}', {n})" for n in (1, 2, 3))
        is_date = f"regexp_matches({cell}, '^\\s*{_NUMERIC_DATE[1:]}')"
        days_first, months_first = sheet.first(
            f"bool_or({one}::int > 12 or {mark} = '.'), bool_or({two}::int > 12)", is_date
        )
        if days_first is not None and days_first == months_first:
            sheet.refuse(
                f"case when {is_date} then {one}::int <> {two}::int end",
                cell,
                "the day or the month could come first in {}. Pass --dayfirst or --no-dayfirst.",
            )
        dayfirst = bool(days_first)
    order = "%d %m" if dayfirst else "%m %d"
    dates = (f"{order} %y", f"{order} %Y", "%d %b %y", *_WORDED_DATES, "%Y %m %d")
    formats = [date + clock for date in dates for clock in _CLOCKS]
    parts = r"'^(\w+)[-/., ]+(\w+)[-/., ]+(\d+),?', '\1 \2 \3'"
    written = f"try_strptime(regexp_replace({text}, {parts}), {formats})"
    other = f"coalesce({written}, weekday_time({text}))"
    return f"coalesce(iso_time({cell}), iso_time({text}), if(isfinite({other}), {other}, null))"
