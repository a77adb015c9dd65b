"""What an export is asked for, checked as far as it can be without a database."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any

from recsql.checks import check_number, check_options, checked, checked_scale, listed
from recsql.errors import RecsqlError
from recsql.lists.options import OPTIONS, ListOptions, options_of
from recsql.models import ALGORITHMS, DEFAULT_RANKER, scoring
from recsql.plans.dialects import DIALECTS, OWN_TYPE, Dialect
from recsql.state import event_types
from recsql.state.catalog import Catalog, ForeignTable, Origin

Choice = str | tuple[str, Mapping[str, Any]]
"""An algorithm's name, alone or with its settings."""

TIME_UNITS = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


def dialect_named(name: str) -> Dialect:
    if name not in DIALECTS:
        raise RecsqlError(f"dialect must be one of {', '.join(DIALECTS)}, not {name!r}.")
    return DIALECTS[name]


@dataclass(frozen=True)
class Options:
    """Those of `Database.use` and `Model.rank_all` or, with `similar`, `Model.similar_all`.
    Columns are named, never recognised."""

    table: str
    model: Choice | Sequence[Choice] = DEFAULT_RANKER
    schema: str | None = None
    user: str | Sequence[str] = "user_id"
    item: str = "item_id"
    rating: str | None = None
    time: str | None = None
    time_unit: str | None = None
    basket: str | None = None
    event: str | None = None
    event_weights: Mapping[str, float] | None = None
    implicit: bool = False
    unrated: float | None = None
    duplicates: str = "latest"
    scale: tuple[float, float] | None = None
    items: str | None = None
    items_id: str | None = None
    title: str = "title"
    n: int = 10
    users: Any = None
    similar: bool = False
    #: The options of each list, such as `where`.
    lists: ListOptions = field(default_factory=ListOptions)

    @classmethod
    def of(cls, table: str, given: Mapping[str, Any]) -> "Options":
        check_options(given, [*(each.name for each in fields(cls)[1:-1]), *OPTIONS])
        own = {name: value for name, value in given.items() if name not in OPTIONS}
        lists = ListOptions.checked("rank", {n: v for n, v in given.items() if n in OPTIONS})
        options = replace(checked(cls)(table, **own), lists=lists)
        if not options.items and lists.reads_items:
            raise RecsqlError("where and max_per read the items' columns. Name a table: --items.")
        if not table.strip():
            raise RecsqlError(f"table names the source, such as sales.reviews, not {table!r}.")
        if options.event_weights and "event" not in options.columns():
            raise RecsqlError("event_weights needs the column of event types. Name it: --event.")
        if "exclude_events" in lists and "event" not in options.columns():
            raise RecsqlError("exclude_events needs the column of event types. Name it: --event.")
        if options.user == "none" and not (options.basket and options.similar):
            raise RecsqlError("Lists for users need a user column. Name it with --user.")
        for name in ("users", *lists) if options.similar else ():
            is_given = given.get(name) is not None and given[name] is not False
            if is_given and name not in options_of("similar"):
                raise RecsqlError(f"{name} is for users' lists. Leave it out with --similar.")
        if options.time_unit and not (options.time_unit in TIME_UNITS and options.time):
            raise RecsqlError(f"time_unit is one of {', '.join(TIME_UNITS)}, and needs --time.")
        return options

    def models(self) -> list[tuple[str, dict[str, Any]]]:
        """Each algorithm with its checked settings, once."""
        given: Any = self.model
        single = isinstance(given, str) or (len(given) == 2 and isinstance(given[1], Mapping))
        found = []
        for choice in [given] if single else given or [DEFAULT_RANKER]:
            name, settings = (choice, {}) if isinstance(choice, str) else choice
            if name not in ALGORITHMS:
                raise RecsqlError(f"There is no model {name!r}. Models: {', '.join(ALGORITHMS)}.")
            if (chosen := (name, ALGORITHMS[name].check(settings))) not in found:
                found.append(chosen)
        return found

    def result_columns(self) -> tuple[str, ...]:
        """The first says whom or what a list is for, and the third what is on it."""
        lists = ("user_id", *scoring.LIST, *(scoring.REASON if self.lists.reasons else ()))
        return (*(scoring.RELATED if self.similar else lists), "title", "model", "generated_at")

    @property
    def result(self) -> str:
        """The name of the table that is made."""
        return "similar_items" if self.similar else "recommendations"

    def columns(self) -> dict[str, str]:
        optional = _present({"time": self.time, "basket": self.basket, "event": self.event})
        rating = self.rating or (None if self.implicit or "event" in optional else "rating")
        first, *others = listed(self.user) or ["none"]
        users = {"user": first} | {f"user_{place}": name for place, name in enumerate(others, 2)}
        return {"item": self.item} | _present({**users, "rating": rating}) | optional

    def catalog(self, dialect: Dialect) -> Catalog:
        """Its tables have the names "ratings" and "items". Ids keep their type, whatever it is."""
        columns = self.columns()
        casts: dict[str, str] = {role: OWN_TYPE for role in ("user", "item") if role in columns}
        if "user_2" in columns:  # their types may differ, so all are read as text
            casts["any_user"] = "varchar"
        if "time" in columns:
            casts["time"] = str(TIME_UNITS[self.time_unit]) if self.time_unit else OWN_TYPE
        marker = self.unrated
        marker = None if marker is None else check_number("unrated", marker, float, -1e9, 1e9)
        ratings = ForeignTable(["ratings"], columns, casts)
        origin = Origin(ratings, None, self.implicit, marker, self.duplicates)
        if self.items:
            roles = _present({"item": self.items_id or self.item, "title": self.title})
            origin.items = ForeignTable(["items"], roles, {"item": OWN_TYPE}, self._read(dialect))
        catalog = Catalog(
            "", "", origin=origin, scale=checked_scale(self.scale), baskets="basket" in columns
        )
        if "event" in columns:
            # SQL looks types up as they are spelled, and addToCart is as usual as add_to_cart.
            joined = {name.replace("_", ""): weight for name, weight in event_types.USUAL.items()}
            catalog.event_weights = (
                event_types.USUAL | joined | event_types.checked(self.event_weights)
            )
        return catalog

    def _read(self, dialect: Dialect) -> list[str]:
        """The other columns of the items that a filter or a model names."""
        names = [c for _, settings in self.models() for c in settings.get("columns") or ()]
        names += self.lists.item_columns(dialect)
        distinct = {name if dialect.byte_order else name.lower(): name for name in names}
        return [name for name in distinct.values() if name.lower() not in ("item_id", "title")]


def _present(columns: Mapping[str, str | None]) -> dict[str, str]:
    return {role: name for role, name in columns.items() if name and name != "none"}
