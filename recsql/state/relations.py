"""Bind the names that every model starts from: `ratings`, `events`, `user_events` and `items`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

from recsql.errors import RecsqlError
from recsql.ids import SQL_TYPES
from recsql.models import ALGORITHMS, BUILT_IN, newest
from recsql.models.declaration import Data
from recsql.models.scoring import Scorer
from recsql.plans.dialects import OWN_TYPE, Dialect, Raw
from recsql.plans.plan import Node, Nodes, Plan, Source, Step, inline
from recsql.state import event_types
from recsql.state.catalog import Catalog, Fit, ForeignTable, Origin

Duplicates = Literal["latest", "first", "mean", "error"]
DUPLICATES: dict[str, Step] = {
    "latest": inline("latest_ratings"),
    "first": inline("first_ratings"),
    "mean": inline("combined_events"),
    "error": inline("combined_events"),
}
"""For each rule, the step that reduces a user's repeated ratings of an item to one row."""

Namer = Callable[[Sequence[str]], str]
"""Spells a table's name for the engine. A name of one part is in recsql's own schema."""


def resolved(duplicates: str) -> Nodes:
    """Binds `ratings` to one row per user and item of `events`."""
    if duplicates not in DUPLICATES:
        raise RecsqlError(f"duplicates must be one of {', '.join(DUPLICATES)}, not {duplicates!r}.")
    return {"ratings": DUPLICATES[duplicates]}


def _column(table: ForeignTable, role: str, dialect: Dialect, kind: str | None = None) -> str:
    kind = kind or table.casts.get(role)
    column = Raw(dialect.quote(table.columns[role]) if role in table.columns else "null")
    return dialect.cast(column, kind) if kind else column


def _user(source: ForeignTable, dialect: Dialect) -> str:
    """The user's id. Of several columns, it is the first that has a value."""
    ids = [_column(source, role, dialect) for role in source.columns if role.startswith("user")]
    if len(ids) < 2:
        return ids[0] if ids else dialect.cast(None, "bigint")
    if kind := source.casts.get("any_user"):
        ids = [f"nullif({dialect.cast(Raw(column), kind)}, '')" for column in ids]
    return f"coalesce({', '.join(ids)})"


def _time(source: ForeignTable, dialect: Dialect) -> str:
    unit = source.casts.get("time")
    if unit == "zoned":
        return f"({dialect.quote(source.columns['time'])} at time zone 'UTC')"
    if unit == OWN_TYPE:
        return dialect.quote(source.columns["time"])
    if unit:
        return dialect.from_epoch(f"{_column(source, 'time', dialect, 'double')} / {unit}")
    time = _column(source, "time", dialect, "timestamp")
    if "clock" in source.columns:
        day = dialect.cast(Raw(_column(source, "time", dialect, "date")), "varchar")
        both = Raw(f"{day} || ' ' || {_column(source, 'clock', dialect, 'varchar')}")
        return f"coalesce({dialect.cast(both, 'timestamp')}, {time})"
    return time


def _is_converted(source: ForeignTable) -> bool:
    """Whether the time is converted in a way that keeps its order but hides its index."""
    return source.casts.get("time", OWN_TYPE) != OWN_TYPE


def source_rows(origin: Origin, dialect: Dialect, table: str) -> Source:
    """A subquery that gives the user's own table the column names that recsql uses."""
    source = origin.ratings
    number = _column(source, "rating", dialect, "double")
    columns = {
        "user_id": _user(source, dialect),
        "item_id": _column(source, "item", dialect),
        "rating": number if origin.has_ratings else dialect.cast(None, "double"),
        "rated_at": _time(source, dialect),
        "quantity": number if origin.has_counts else dialect.cast(1, "double"),
        "basket_id": _column(source, "basket", dialect, "varchar"),
        "seq": "0",
        "event": _column(source, "event", dialect, "varchar"),
    }
    if _is_converted(source):
        columns["raw_time"] = dialect.quote(source.columns["time"])
    listed = ", ".join(f"{value} as {name}" for name, value in columns.items())
    return Source(f"(select {listed} from {table} as origin)")


def weights(event_weights: Mapping[str, float], dialect: Dialect) -> Source:
    columns = {"event": "varchar", "weight": "double"}
    return Source(dialect.values(columns, list(event_weights.items())))


def usable(rows: Node, *, typed: bool, counted: bool = True) -> Nodes:
    """Binds `usable_events` to the rows that can be used.

    `typed` rows have a type of event, and `counted` rows have a quantity. If both are true, the
    plan must also bind `event_weights`.
    """
    nodes: Nodes = {"source_rows": rows}
    last = "source_rows"
    if typed:
        nodes["typed_rows"], last = inline("typed_rows"), "typed_rows"
    if typed and counted:
        nodes["unsigned_rows"], last = inline("unsigned_rows"), "unsigned_rows"
    return nodes | {"usable_events": inline("usable_events", source_rows=last)}


def usable_in_place(
    rows: Source, *, typed: bool, counted: bool = True, unrated: float | None = None
) -> Nodes:
    """Like `usable`, for rows that are read where they are and not loaded.

    Placeholder values, such as the `unrated` marker or an impossible time, become nulls here. A
    load stores a time as it was given, so stored times are checked each time they are read.
    """
    unmarked = Step("unmarked_rows", {"source_rows": "raw_rows"}, {"unrated": unrated}, inline=True)
    return usable(unmarked, typed=typed, counted=counted) | {"raw_rows": rows}


_LESS_RETURNS: Nodes = {
    "returned_units": inline("returned_units"),
    "events": inline("unreturned_events"),
}


def source_weights(catalog: Catalog) -> dict[str, float]:
    """The weight of each type of event that the table behind `use` may hold. It can gain a type
    at any time, so the usual ones are included."""
    if catalog.origin and "event" in catalog.origin.ratings.columns:
        return event_types.USUAL | catalog.event_weights
    return {}


def _foreign(catalog: Catalog, origin: Origin, dialect: Dialect, name: Namer) -> Nodes:
    rows = source_rows(origin, dialect, name(origin.ratings.name))
    known = source_weights(catalog)
    nodes = usable_in_place(
        rows, typed=bool(known), counted=origin.has_counts, unrated=origin.unrated
    )
    sort_time = Raw("raw_time" if _is_converted(origin.ratings) else "rated_at")
    lines = Step("source_lines", values={"unrated": origin.unrated, "sort_time": sort_time})
    nodes |= _timed_events(lines, known, dialect)
    if origin.has_counts:
        nodes |= _LESS_RETURNS
    else:
        nodes["events"] = nodes.pop("usable_events")
    nodes |= resolved(origin.duplicates)
    if origin.has_ratings:
        return nodes | _user_events(known, dialect, nodes["ratings"])
    # There are no ratings to choose among, so the rule does not matter. "mean" needs no sort.
    return nodes | resolved("mean") | _user_events(known, dialect)


def events_of(rows: Source, event_weights: Mapping[str, float], dialect: Dialect) -> Nodes:
    """Binds `user_events` to a file's rows, treated as a load would treat them."""
    nodes = usable_in_place(rows, typed=bool(event_weights)) | _LESS_RETURNS | resolved("latest")
    return nodes | _user_events(event_weights, dialect, nodes["ratings"])


def _stored(catalog: Catalog, dialect: Dialect, name: Namer) -> Nodes:
    nodes: Nodes = {
        "ratings": Source(name(["ratings"])),
        "event_log": Source(name(["recsql_events"])),
        "unlogged_counts": inline("unlogged_counts"),
    }
    lines = Step("rating_lines")
    if catalog.has_events and (catalog.baskets or catalog.event_weights):
        lines = Step("logged_lines", values={"typed": bool(catalog.event_weights), **newest.VALUES})
    nodes |= _timed_events(lines, catalog.event_weights, dialect)
    if not catalog.has_events:
        plain = inline("plain_user_events", events="ratings")
        return nodes | {"events": inline("plain_events"), "user_events": plain}
    return (
        nodes | {"events": inline("stored_events")} | _user_events(catalog.event_weights, dialect)
    )


def _user_events(
    event_weights: Mapping[str, float], dialect: Dialect, resolved_ratings: Node | None = None
) -> Nodes:
    """Binds `user_events` over `events`.

    Steps that the data does not need are left out, because on DuckDB each step slows every
    request. Pass `resolved_ratings` if `events` may hold several ratings of one item by one
    user.
    """
    nodes: Nodes = {"event_weights": weights(event_weights, dialect)}
    inputs = {}
    if resolved_ratings is not None:
        nodes["resolved_ratings"] = resolved_ratings
        nodes["separated_events"] = inline("separated_events")
        inputs["events"] = "separated_events"
    lookup = {"type_weight": _weight_lookup(event_weights, dialect)}
    weighed = Step("user_events", inputs, lookup, inline=True)
    opinions = event_types.opinions(event_weights)
    if not opinions:
        return nodes | {"user_events": weighed}
    listed = {"opinions": Raw(", ".join(map(dialect.literal, opinions)))}
    settled = Step("latest_opinions", values=listed, inline=True)
    return nodes | {"weighed_events": weighed, "user_events": settled}


def _timed_events(lines: Step, event_weights: Mapping[str, float], dialect: Dialect) -> Nodes:
    """Binds `timed_events`, from which a request takes the newest rows."""
    lookup = {"type_weight": _weight_lookup(event_weights, dialect)}
    return {
        "timed_lines": replace(lines, inline=True),
        "timed_events": Step("indexed_events", {"lines": "timed_lines"}, lookup, inline=True),
    }


def _weight_lookup(event_weights: Mapping[str, float], dialect: Dialect) -> Raw:
    """A CASE expression for the weight of the type in the column `event`. It takes less time to
    plan than a join does."""
    if not event_weights:
        return Raw(dialect.literal(1.0))
    branches = " ".join(
        f"when {dialect.literal(name)} then {dialect.literal(float(weight))}"
        for name, weight in event_weights.items()
    )
    return Raw(f"case event {branches} else 0 end")


def foreign_items(items: ForeignTable, dialect: Dialect, table: str) -> Source:
    columns = [
        f"{_column(items, 'item', dialect)} as item_id",
        f"{_column(items, 'title', dialect, 'varchar')} as title",
        *map(dialect.quote, items.others),
    ]
    return Source(f"(select {', '.join(columns)} from {table} as origin)")


def data_plan(catalog: Catalog, dialect: Dialect, name: Namer) -> Plan:
    """The plan that every model of an installation starts from."""
    origin = catalog.origin
    nodes = _foreign(catalog, origin, dialect, name) if origin else _stored(catalog, dialect, name)
    if origin and origin.items:
        nodes["items"] = foreign_items(origin.items, dialect, name(origin.items.name))
    elif "items" in catalog.objects:
        nodes["items"] = Source(name(["items"]))
    else:
        columns = {"item_id": SQL_TYPES[catalog.ids["item_id"]], "title": "varchar"}
        nodes["items"] = Source(dialect.values(columns, []))
    lowest, highest = catalog.scale or (None, None)
    not_text = frozenset(name for name, kind in catalog.ids.items() if SQL_TYPES[kind] != "varchar")
    return Plan(dialect, nodes, {"lowest": lowest, "highest": highest}, not_text)


def declared(catalog: Catalog, name: str) -> tuple[str, dict[str, Any]]:
    """The algorithm and settings that a name stands for."""
    if stored := catalog.models.get(name):
        return stored["algorithm"], stored["settings"]
    if name in ALGORITHMS:
        return name, {}
    raise RecsqlError(f"There is no model {name!r}. Models: {', '.join(model_names(catalog))}.")


def model_names(catalog: Catalog) -> list[str]:
    return list(dict.fromkeys([*BUILT_IN, *catalog.models]))


def list_options(catalog: Catalog, name: str) -> dict[str, Any]:
    """The options that a named model applies to each of its lists."""
    options: dict[str, Any] = catalog.models.get(name, {}).get("options", {})
    return options


def same_model(catalog: Catalog, name: str) -> list[str]:
    """The names with the same algorithm and settings as this one, a built-in one first."""

    def complete(name: str) -> tuple[str, dict[str, Any]]:
        algorithm, settings = declared(catalog, name)
        return algorithm, ALGORITHMS[algorithm].complete(settings)

    names = model_names(catalog)
    return [other for other in names if complete(other) == complete(name)] if name in names else []


def fit_holder(catalog: Catalog, name: str) -> str:
    """The name that a model's fit is, or would be, stored under. Equal models share one."""
    if name in catalog.fits:
        return name
    names = same_model(catalog, name)
    return next((other for other in names if other in catalog.fits), names[0] if names else name)


def fit_of(catalog: Catalog, name: str) -> Fit | None:
    return catalog.fits.get(fit_holder(catalog, name))


def models_of(catalog: Catalog, algorithm: str) -> list[str]:
    return [name for name in model_names(catalog) if declared(catalog, name)[0] == algorithm]


def scorer(
    catalog: Catalog,
    data: Plan,
    name: str,
    algorithm: str,
    settings: Mapping[str, Any],
    tables: Mapping[str, str] | None = None,
    options: Mapping[str, Any] | None = None,
) -> Scorer:
    chosen = ALGORITHMS[algorithm]
    complete = chosen.complete(settings)
    facts = Data(
        data.dialect,
        data.reference("items"),
        catalog.baskets,
        tuple(catalog.text_columns),
        catalog.has_events,
        declared_scale=bool(catalog.scale),
        foreign=bool(catalog.origin),
        ids=catalog.ids,
        vector_columns=tuple(catalog.vector_columns),
        event_meanings=event_types.meanings(catalog.event_weights),
        action_phrases=event_types.action_phrases(catalog.event_weights),
    )
    fitted = {step: Source(table) for step, table in (tables or {}).items()}
    return Scorer(
        name, chosen.given(complete), complete, facts, data, catalog.ids, fitted, options or {}
    )
