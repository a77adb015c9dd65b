"""What a column seems to hold, judged from its name and its first values."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from recsql.reading.columns import name_words, role_of
from recsql.reading.layout import DATE_START, as_numbers

_DAY = r"(0?[1-9]|[12]\d|3[01])"
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_YEAR = r"(19|20)\d\d"
_CLOCK = r"([01]?\d|2[0-3]):[0-5]\d(:[0-5]\d(\.\d+)?)?( ?[ap]m)?"
_DATE = (
    rf"({_YEAR}[-/.]{_DAY}[-/.]{_DAY}|{_DAY}[-/.]{_DAY}[-/.]{_YEAR}|{_DAY}/{_DAY}/\d\d"
    rf"|{_DAY}[- ]{_MONTH}[-, ]+\d\d(\d\d)?|{_MONTH} {_DAY},? {_YEAR})([T, ]+\d\d?(:\d.*)?)?"
    rf"|(mon|tue|wed|thu|fri|sat|sun),? .*{_MONTH} .*\d:\d\d.*"
)
# Seconds, or a finer unit, from 2001 to 2033.
_EPOCH = r"1\d{9}(\d{3}){0,3}(\.\d+)?"
# As 20240131, as a spreadsheet's day number, or as an epoch time of any age.
_NUMERIC_TIME = rf"{_YEAR}[01]\d[0-3]\d|(3[6-9]|4\d)\d{{3}}([.,]\d+)?|[1-9]\d{{8,}}"
_THUMB = r"true|false|yes|no|(dis)?liked?|(thumbs?[-_ ]?)?(up|down)(vote)?|👍|👎"
_EVENT = (
    r"(.*[-_ ])?(pv|fav\w*|(page|detail)?view|click|impression|\w*cart|\w*wishlist|checkout|buy"
    r"|bought|purchase|order|transaction|refund|return|(dis|un)?like|play|skip|watch|listen|share"
    r"|save|bookmark|download|comment|follow|rate)(e?[ds])?([-_ ].*)?"
)
_MAX_EVENT_TYPES = 50
# An object, a list of objects or a list of lists, as JSON or DuckDB writes it.
_RECORDS = r"""(?s)\[?\s*\{\s*["'][^"']*["']\s*:.*|\[\s*\[.*\]\s*\]"""

_IDENTIFIER = r".*id$|.*\b(no|nr|num|number|key|code|barcode|sku|isbn|ean|upc)$"
# Names of attributes of a user, an item or a sale. Such a column is never a rating or a count.
_FACT = (
    r"(.* )?((sub)?total|revenue|sales|tax(es)?|shipping|fee|currency|age|gender|sex|year|month"
    r"|week|day|weekday|hour|zip|postcode|phone|lat|latitude|lon|lng|longitude|country|city|region"
    r"|category|genres?|status|channel|order|position|line|ur[il]|link)$|.*(price|cost|discount)"
)
_TIME_WORD = r".*(date|time|stamp|\b(day|when|at|on|ts|dt|\w+ed)$)"
_OTHER_TIME = r".*(releas|birth|\bdob\b|\bborn\b|sign ?up|regist|\bjoin|publi|expir|\bsince\b)"
_DURATION = r".*(duration|length|elapsed|spent|(play|watch|run|dwell) ?time)"


@dataclass
class Look:
    """A column's name and a sample of its values, with tests of what they look like."""

    name: str
    cells: list[str]  # one per row; empty where the row has no value
    kind: str | None = None  # `number` or `time`, where the source has types
    is_empty: bool = False  # known to have no value in any row, sampled or not

    @classmethod
    def of(cls, name: str, values: Iterable[object], kind: str | None = None) -> "Look":
        return cls(name, ["" if value is None else str(value).strip() for value in values], kind)

    @cached_property
    def values(self) -> list[str]:
        return [cell for cell in self.cells if cell]

    @cached_property
    def numbers(self) -> list[float]:
        return as_numbers(self.values)

    @property
    def role(self) -> str | None:
        return role_of(self.name)

    def is_named(self, pattern: str) -> bool:
        return bool(re.match(pattern, name_words(self.name)))

    def mostly(self, pattern: str, share: float = 0.5) -> bool:
        """Whether more than this share of the first values match the pattern."""
        values, matches = self.values[:200], re.compile(pattern, re.IGNORECASE).fullmatch
        return sum(1 for value in values if matches(value)) > share * len(values)

    @property
    def is_identifier(self) -> bool:
        return self.is_named(_IDENTIFIER)

    @property
    def is_fact(self) -> bool:
        return self.is_named(_FACT)

    @property
    def has_numbers(self) -> bool:
        return self.kind == "number" or 2 * len(self.numbers) > len(self.values)

    @property
    def has_words(self) -> bool:
        return bool(self.values) and not (self.has_numbers or self.has_thumbs)

    @property
    def has_thumbs(self) -> bool:
        return self.mostly(_THUMB, 0.9)

    @property
    def has_lists(self) -> bool:
        return self.mostly(r"(?s)\[.*\]")

    @property
    def has_records(self) -> bool:
        filled = Look(self.name, [value for value in self.values if value != "[]"])
        return filled.mostly(_RECORDS)

    @property
    def is_handful(self) -> bool:
        """Whether it has only the few small numbers of a rating scale."""
        return self.has_numbers and all(0 <= number <= 10 for number in self.numbers)

    @property
    def has_dates(self) -> bool:
        return self.kind == "time" or self.mostly(_DATE, 0.7)

    @property
    def has_clocks(self) -> bool:
        return self.mostly(_CLOCK, 0.7)

    @property
    def has_epochs(self) -> bool:
        return self.mostly(_EPOCH, 0.99)

    @property
    def has_times(self) -> bool:
        """Whether it holds times. Under a name such as `date`, weaker evidence is enough."""
        if self.role == "time" or self.is_named(r"(.* )?date\b"):
            is_large = self.has_numbers and max(self.numbers, default=0) >= 20_000
            return is_large or self.has_dates or self.mostly(DATE_START + ".*")
        if self.role:
            return self.has_dates
        if self.is_named(_TIME_WORD) and self.mostly(_NUMERIC_TIME):
            return not self.is_named(_DURATION)
        return self.has_dates or (self.has_epochs and not (self.is_identifier or self.is_fact))

    @property
    def dates_something_else(self) -> bool:
        """Whether its times are those of a user or an item, and not of the row."""
        return self.is_named(_OTHER_TIME)

    @property
    def has_whole_days(self) -> bool:
        return not self.mostly(rf".*\d:\d\d(?<!00:00).*|{_EPOCH}", 0)

    @property
    def has_times_of_day(self) -> bool:
        return self.has_clocks and not self.is_named(_DURATION)

    @property
    def tells_rows_apart(self) -> bool:
        return 2 * len(set(self.values)) > len(self.values)

    @property
    def has_few_values(self) -> bool:
        return 0 < len(set(self.values)) <= _MAX_EVENT_TYPES

    def has_event_words(self, share: float = 0.5) -> bool:
        return self.has_few_values and self.mostly(_EVENT, share)

    def follows(self, other: "Look", *, repeats: int) -> bool:
        """Whether each value of `other` goes with a single value here, as a user goes with one
        age. At least `repeats` rows must repeat a value of `other` for that to count."""
        pairs = [pair for pair in zip(other.cells, self.cells, strict=False) if all(pair)]
        keys = len({key for key, _ in pairs})
        return len(set(pairs)) == keys <= len(pairs) - repeats
