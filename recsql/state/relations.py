"""Bind the names that every model starts from: `ratings`, `events` and `items`."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from recsql.errors import RecsqlError
from recsql.ids import SQL_TYPES
from recsql.models import ALGORITHMS
from recsql.models.declaration import Data, Nodes
from recsql.models.scoring import Scorer
from recsql.models.shared import COMMON
from recsql.plans.dialects import OWN_TYPE, Dialect, Raw
from recsql.plans.plan import Plan, Source, inline
from recsql.state.catalog import Catalog, ForeignTable, Origin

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
    return {"ratings": inline("combined_events", events=DUPLICATES[duplicates])}


def _column(table: ForeignTable, role: str, dialect: Dialect, kind: str | None = None) -> str:
    kind = kind or table.casts.get(role)
    column = Raw(dialect.quote(table.columns[role]) if role in table.columns else "null")
    return dialect.cast(column, kind) if kind else column


def foreign_events(origin: Origin, dialect: Dialect, table: str) -> Source:
    """The rows of someone else's table that `load` would keep, under our names."""
    source = origin.ratings
    user, item = _column(source, "user", dialect), _column(source, "item", dialect)
    number, nothing = _column(source, "rating", dialect, "double"), dialect.cast(None, "double")
    one = dialect.cast(1, "double")
    kept = [f"{user} is not null", f"{item} is not null"]
    if "rating" not in source.columns:
        rating, quantity = nothing, one
    elif origin.implicit:
        rating, quantity = nothing, number
        kept.append(f"{number} > 0 and {number} < 1e300")
    else:
        rating, quantity = number, nothing
        kept.append(f"{number} between -1e300 and 1e300")
        if origin.unrated is not None:
            marker = dialect.literal(origin.unrated)
            rating = f"nullif({number}, {marker})"
            quantity = f"case when {number} = {marker} then {one} end"
    time = _column(source, "time", dialect, "timestamp")
    if (unit := source.casts.get("time")) == "zoned":
        time = f"({dialect.quote(source.columns['time'])} at time zone 'UTC')"
    elif unit == OWN_TYPE:
        time = dialect.quote(source.columns["time"])
    elif unit:
        column = _column(source, "time", dialect, "double")
        time = dialect.from_epoch(f"{column} / {unit}")
    return Source(
        f"(select {user} as user_id, {item} as item_id, {rating} as rating, {time} as rated_at,\n"
        f"    {quantity} as quantity, {_column(source, 'basket', dialect, 'varchar')} as basket_id,"
        f" 0 as seq\nfrom {table} as origin\nwhere {' and '.join(kept)})"
    )


def foreign_items(items: ForeignTable, dialect: Dialect, table: str) -> Source:
    columns = [
        f"{_column(items, 'item', dialect)} as item_id",
        f"{_column(items, 'title', dialect, 'varchar')} as title",
        *map(dialect.quote, items.others),
    ]
    return Source(f"(select {', '.join(columns)} from {table} as origin)")


def data_plan(catalog: Catalog, dialect: Dialect, name: Namer) -> Plan:
    """The plan that every model of an installation starts from."""
    nodes: Nodes
    if origin := catalog.origin:
        nodes = resolved(origin.duplicates)
        nodes["events"] = foreign_events(origin, dialect, name(origin.ratings.name))
    else:
        nodes = {
            "ratings": Source(name(["ratings"])),
            "event_log": Source(name(["recsql_events"])),
            "events": "stored_events",
        }
    if origin and origin.items:
        nodes["items"] = foreign_items(origin.items, dialect, name(origin.items.name))
    elif "items" in catalog.objects:
        nodes["items"] = Source(name(["items"]))
    else:
        columns = {"item_id": SQL_TYPES[catalog.ids["item_id"]], "title": "varchar"}
        nodes["items"] = Source(dialect.values(columns, []))
    lowest, highest = catalog.scale or (None, None)
    not_text = frozenset(name for name, kind in catalog.ids.items() if SQL_TYPES[kind] != "varchar")
    return Plan(dialect, COMMON | nodes, {"lowest": lowest, "highest": highest}, not_text)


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
        data.dialect, data.reference("items"), catalog.baskets, tuple(catalog.text_columns)
    )
    fitted = {step: Source(table) for step, table in (tables or {}).items()}
    return Scorer(name, chosen, complete, chosen.recipe(complete, facts), data, catalog.ids, fitted)
