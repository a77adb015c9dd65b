"""Bind the names that every model starts from: `ratings`, `events`, `occasions` and `items`."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

from recsql.errors import RecsqlError
from recsql.ids import SQL_TYPES
from recsql.models import ALGORITHMS
from recsql.models.declaration import Data
from recsql.models.scoring import Scorer
from recsql.plans.dialects import OWN_TYPE, Dialect, Raw
from recsql.plans.plan import Node, Nodes, Plan, Source, Step, inline
from recsql.state import event_types
from recsql.state.catalog import Catalog, ForeignTable, Origin

Duplicates = Literal["latest", "first", "mean", "error"]
DUPLICATES = {
    "latest": "latest_events",
    "first": "first_events",
    "mean": "events",
    "error": "events",
}

Namer = Callable[[Sequence[str]], str]
"""Spells a table's name for the engine. A name of one part is in recsql's own schema."""


def resolved(duplicates: str) -> Nodes:
    """Binds `ratings` to one row per user and item of `events`."""
    if duplicates not in DUPLICATES:
        raise RecsqlError(f"duplicates must be one of {', '.join(DUPLICATES)}, not {duplicates!r}.")
    counted = DUPLICATES[duplicates]
    nodes: Nodes = {} if counted == "events" else {counted: inline(counted)}
    return nodes | {"ratings": inline("combined_events", events=counted)}


def _column(table: ForeignTable, role: str, dialect: Dialect, kind: str | None = None) -> str:
    kind = kind or table.casts.get(role)
    column = Raw(dialect.quote(table.columns[role]) if role in table.columns else "null")
    return dialect.cast(column, kind) if kind else column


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


def source_rows(origin: Origin, dialect: Dialect, table: str) -> Source:
    """Someone else's table under our column names."""
    source = origin.ratings
    number = _column(source, "rating", dialect, "double")
    columns = {
        "user_id": _column(source, "user", dialect, None if "user" in source.columns else "bigint"),
        "item_id": _column(source, "item", dialect),
        "rating": number if origin.has_ratings else dialect.cast(None, "double"),
        "rated_at": _time(source, dialect),
        "quantity": number if origin.has_counts else dialect.cast(1, "double"),
        "basket_id": _column(source, "basket", dialect, "varchar"),
        "seq": "0",
        "event": _column(source, "event", dialect, "varchar"),
    }
    listed = ", ".join(f"{value} as {name}" for name, value in columns.items())
    return Source(f"(select {listed} from {table} as origin)")


def weights(event_weights: Mapping[str, float], dialect: Dialect) -> Source:
    columns = {"event": "varchar", "weight": "double"}
    return Source(dialect.values(columns, list(event_weights.items())))


def usable(rows: Source, *, typed: bool, unrated: float | None = None) -> Nodes:
    """Binds `usable_events` to those of the rows that count. Types need `event_weights`."""
    nodes: Nodes = {"source_rows": rows}
    last = "source_rows"
    if unrated is not None:
        nodes["unmarked_rows"] = Step("unmarked_rows", values={"unrated": unrated}, inline=True)
        last = "unmarked_rows"
    if typed:
        nodes["typed_rows"], last = inline("typed_rows", source_rows=last), "typed_rows"
    return nodes | {"usable_events": inline("usable_events", source_rows=last)}


def _foreign(catalog: Catalog, origin: Origin, dialect: Dialect, name: Namer) -> Nodes:
    typed = "event" in origin.ratings.columns
    rows = source_rows(origin, dialect, name(origin.ratings.name))
    nodes = usable(rows, typed=typed, unrated=origin.unrated) | resolved(origin.duplicates)
    if origin.has_counts:
        nodes |= {"returned_units": inline("returned_units"), "events": inline("unreturned_events")}
    else:
        nodes["events"] = nodes.pop("usable_events")
    # The table may gain a type at any time.
    known = event_types.USUAL | catalog.event_weights if typed else {}
    return nodes | _occasions(known, dialect, nodes["ratings"] if origin.has_ratings else None)


def events_of(rows: Source, event_weights: Mapping[str, float], dialect: Dialect) -> Nodes:
    """Binds `occasions` to those of a file's rows, as a load would leave them."""
    nodes = usable(rows, typed=bool(event_weights)) | resolved("latest")
    nodes |= {"returned_units": inline("returned_units"), "events": inline("unreturned_events")}
    return nodes | _occasions(event_weights, dialect, nodes["ratings"])


def _stored(catalog: Catalog, dialect: Dialect, name: Namer) -> Nodes:
    nodes: Nodes = {
        "ratings": Source(name(["ratings"])),
        "event_log": Source(name(["recsql_events"])),
        "unlogged_counts": inline("unlogged_counts"),
    }
    if not catalog.has_events:
        return nodes | {"events": inline("plain_events"), "occasions": inline("plain_occasions")}
    nodes["events"] = inline("stored_events")
    return nodes | _occasions(catalog.event_weights, dialect, "events")


def _occasions(event_weights: Mapping[str, float], dialect: Dialect, rated: Node | None) -> Nodes:
    """`rated` holds one rating at most per user and item of `events`, if there can be any."""
    nodes: Nodes = {"interactions": inline("interactions")}
    last = "interactions"
    if event_weights:
        last = "weighed_interactions"
        nodes |= {"event_weights": weights(event_weights, dialect), last: inline(last)}
    if rated is None:
        return nodes | {"occasions": nodes[last]}
    both = inline("occasions", weighed_interactions=last)
    return nodes | {"combined_events": rated, "occasions": both}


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
    return list(dict.fromkeys([*ALGORITHMS, *catalog.models]))


def models_of(catalog: Catalog, algorithm: str) -> list[str]:
    return [name for name in model_names(catalog) if declared(catalog, name)[0] == algorithm]


def scorer(
    catalog: Catalog,
    data: Plan,
    name: str,
    algorithm: str,
    settings: Mapping[str, Any],
    tables: Mapping[str, str] | None = None,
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
        event_meanings=event_types.meanings(catalog.event_weights),
        deeds=event_types.deeds(catalog.event_weights),
    )
    fitted = {step: Source(table) for step, table in (tables or {}).items()}
    return Scorer(name, chosen.given(complete), complete, facts, data, catalog.ids, fitted)
