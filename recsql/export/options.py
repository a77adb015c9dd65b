"""What an export is asked for, checked as far as it can be without a database."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any

from recsql.checks import check_number, check_options, checked, checked_scale, listed
from recsql.errors import RecsqlError
from recsql.export import choices
from recsql.export.choices import Choice, Chosen
from recsql.lists.options import OPTIONS, ListOptions, options_of
from recsql.models import DEFAULT_RANKER, scoring, sources
from recsql.plans.dialects import DIALECTS, OWN_TYPE, Dialect
from recsql.state import event_types
from recsql.state.catalog import Catalog, ForeignTable, Origin

PAIR_OPTIONS = ("allow", "deny")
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
    #: A database, or what `connect` takes, whose fitted weights and stored models are used.
    weights_from: Any = None
    #: The options of each list, such as `where`. This field and the later ones are worked out.
    lists: ListOptions = field(default_factory=ListOptions)
    models: Sequence[Chosen] = ()
    #: The columns of the items that a model reads unless its settings name others.
    text_columns: Sequence[str] = ("title",)

    @classmethod
    def of(cls, table: str, given: Mapping[str, Any]) -> "Options":
        check_options(given, [*(each.name for each in fields(cls)[1:-3]), *OPTIONS])
        own = {name: value for name, value in given.items() if name not in OPTIONS}
        lists = ListOptions.checked("rank", {n: v for n, v in given.items() if n in OPTIONS})
        options = replace(checked(cls)(table, **own), lists=lists)
        with choices.opened(options.weights_from) as db:
            options = replace(options, models=choices.chosen(options.model, db))
            if db:
                options = options._with_defaults_of(db.installation.state().catalog)
        if not options.items and any(each.reads_items for each in options.all_lists):
            raise RecsqlError(
                "where, boost and max_per read the items' columns. Name their table with --items."
            )
        for name in PAIR_OPTIONS:
            if name in lists and not sources.is_in_database(lists[name]):
                raise RecsqlError(
                    f"An export reads only the database, so {name} must be a table or a SELECT. "
                    "Put these rows in a table first."
                )
        if not table.strip():
            raise RecsqlError(f"table names the source, such as sales.reviews, not {table!r}.")
        if options.event_weights and "event" not in options.columns():
            raise RecsqlError("event_weights needs the column of event types. Name it: --event.")
        excludes_events = any("exclude_events" in each for each in options.all_lists)
        if excludes_events and "event" not in options.columns():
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

    def _with_defaults_of(self, catalog: Catalog) -> "Options":
        """Read the rows as that database does, so that its weights mean the same."""
        options = self
        if catalog.scale and not self.scale:
            options = replace(options, scale=(catalog.scale[0], catalog.scale[1]))
        if self.items and catalog.text_columns:
            options = replace(options, text_columns=catalog.text_columns)
        if "event" in self.columns():
            given = event_types.checked(self.event_weights)
            options = replace(options, event_weights=catalog.event_weights | given)
        return options

    @property
    def all_lists(self) -> list[ListOptions]:
        """The options that are given, and those that each model has stored."""
        return [self.lists, *(model.lists for model in self.models)]

    @property
    def inputs(self) -> dict[str, str]:
        """The names of the user's tables that are read, by what they are read for."""
        pairs = {name: self.lists[name] for name in PAIR_OPTIONS if name in self.lists}
        tables = {name: source for name, source in pairs.items() if not sources.is_select(source)}
        return {"ratings": self.table, **({"items": self.items} if self.items else {}), **tables}

    def result_columns(self) -> tuple[str, ...]:
        """The first says whom or what a list is for, and the third what is on it."""
        stored = any(model.lists.reasons for model in self.models)
        reasons = scoring.REASON if self.lists.get("reasons", stored) else ()
        lists = ("user_id", *scoring.LIST, *reasons)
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
        catalog.text_columns = list(self.text_columns)
        if "event" in columns:
            # SQL looks types up as they are spelled, and addToCart is as usual as add_to_cart.
            joined = {name.replace("_", ""): weight for name, weight in event_types.USUAL.items()}
            catalog.event_weights = (
                event_types.USUAL | joined | event_types.checked(self.event_weights)
            )
        return catalog

    def _read(self, dialect: Dialect) -> list[str]:
        """The other columns of the items that a filter or a model names."""
        names = self.lists.item_columns(dialect)
        for model in self.models:
            names += model.lists_in(dialect).item_columns(dialect)
            names += model.settings.get("columns") or self.text_columns
        distinct = {name if dialect.byte_order else name.lower(): name for name in names}
        return [name for name in distinct.values() if name.lower() not in ("item_id", "title")]


def _present(columns: Mapping[str, str | None]) -> dict[str, str]:
    return {role: name for role, name in columns.items() if name and name != "none"}
