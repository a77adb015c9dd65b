"""A column of ratings or counts: its gaps, its markers and its scale."""

from dataclasses import dataclass

from recsql.reading.markers import column_marker, far_marker, matrix_marker
from recsql.reading.questions import LARGEST_UNNAMED_RATING
from recsql.reading.sheet import Sheet
from recsql.reading.values import absent, number_sql


@dataclass(frozen=True)
class Amounts:
    """What the caller has said about the ratings or counts."""

    missing: str | None
    unrated: float | None
    bounds: list[float]
    decimal: str | None
    wide: bool

    def counts(self, table: Sheet, cell: str, is_event: str) -> str:
        """SQL for each row's count. A row with an event type and no count counts once."""
        value = self._read(table, cell, is_event, "count")
        table.skip(f"{value} = 0 and not ({is_event})", None if self.wide else "zero count")
        if self.wide:
            table.skip(f"{value} < 0", "negative count")
        return f"coalesce(nullif({value}, 0), 1)"

    def ratings(self, table: Sheet, cell: str, is_event: str, *, is_unnamed: bool) -> str:
        """SQL for each row's rating, or null if it was only seen. Checks the scale first."""
        rating = self._read(table, cell, is_event, "rating")
        if self.unrated is not None:
            rating = f"nullif({rating}, '{self.unrated}'::double)"
        shown = f"without_point({rating}::varchar)"
        if self.bounds:
            low, high = self.bounds
            table.reject(
                f"{rating} not between '{low}'::double and '{high}'::double",
                shown,
                f"rating {{}} is outside the scale {low:g} to {high:g}. Correct it or --scale",
                reason="rating outside the scale",
            )
            return rating
        counts = _tally(table, cell, rating)
        is_large = any(value > LARGEST_UNNAMED_RATING for value in counts)
        if is_unnamed and is_large and far_marker(counts) is None:
            table.refuse(
                f"{rating} > {LARGEST_UNNAMED_RATING}",
                shown,
                "{} looks more like a count than a rating. Pass --implicit for counts, "
                "or --scale with the lowest and highest rating.",
            )
        if (self.missing or "").lower() != "none":
            self._ask_about_markers(table, rating, counts)
        return rating

    def _read(self, table: Sheet, cell: str, is_event: str, noun: str) -> str:
        """Skip the rows that have no value or the marker for none, and read the others."""
        is_gap, reason = absent(table, cell), None if self.wide else f"empty {noun}"
        table.skip(f"{is_gap} and not ({is_event})", reason)
        if self.missing is not None and table.is_text(cell):
            table.skip(f"trim({cell}) = ?", reason, [self.missing])
        value = number_sql(table, cell, self.decimal, money=noun == "count")
        if table.first("1", is_gap):
            value = f"if({is_gap}, null, {value})"
        if self.missing is not None:
            table.skip(f"{value} = try_cast(? as double)", reason, [self.missing])
        remedy = 'Correct it, pass --missing if it means "not rated"' if self.wide else "Correct it"
        table.reject(
            f"not coalesce(isfinite({value}), {is_gap})",
            f"concat({cell}, ' under ', c1)" if self.wide else cell,
            f"{noun} {{}} is not a finite number. {remedy}",
            reason=f"bad {noun}",
        )
        return value

    def _ask_about_markers(self, table: Sheet, rating: str, counts: dict[float, int]) -> None:
        if self.wide:
            [has_gaps] = table.first("count(*) < count(distinct source_row) * count(distinct c1)")
            declared = self.missing is not None or self.unrated is not None
            marker = matrix_marker(counts, has_gaps=has_gaps, declared=declared)
        else:
            marker = column_marker(counts)
        if marker is None:
            return
        text = f"{marker:.15g}"
        remedy = f"--unrated {text} to keep such rows as seen, --missing {text} to skip them"
        if self.wide:
            remedy = f"--missing {text} if it does"
        table.refuse(
            f"{rating} = '{marker}'::double",
            f"'{text}'",
            f'{{}} may mean "not rated". Pass {remedy}, '
            "or --missing none if every number is on the scale.",
        )


def _tally(table: Sheet, cell: str, rating: str) -> dict[float, int]:
    return dict(
        table.connection.execute(f"""
            select {rating} as value, sum(n)
            from (select {cell}, count(*) as n from {table.table} group by {cell})
            group by value having value is not null
        """).fetchall()
    )
