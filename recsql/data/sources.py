"""Point recsql at tables that belong to the user. They are only ever read."""

import re
from collections.abc import Sequence
from typing import Any

from recsql import ids
from recsql.checks import check_number
from recsql.data import id_types, loading
from recsql.data.items import text_columns
from recsql.engines.base import Engine
from recsql.errors import RecsqlError
from recsql.state import definitions, relations
from recsql.state.catalog import Catalog, ForeignTable, Origin
from recsql.state.installation import Installation

_INTEGER = re.compile(r"(tiny|small|big|utiny|usmall)?int[248]?|u?integer")
_NUMBER = re.compile(r"u?(tiny|small|big|huge)?int(eger|[248])?$|decimal|numeric|double|float|real")


def _id_kind(
    engine: Engine, table: list[str], column: str, kind: str
) -> tuple[ids.Kind, str | None]:
    """The kind of id in a column of this type, and the cast that it needs, if any."""
    if _INTEGER.fullmatch(kind):
        return "integer", None
    if kind == "uuid":
        return "uuid", None
    if _NUMBER.match(kind):  # as pandas leaves an integer column that had gaps
        name = engine.dialect.quote(column)
        odd = f"{name} <> floor({name}) or abs({name}) > 9.2e18"
        if not engine.run(f"select 1 from {engine.name(table)} where {odd} limit 1").rows:
            return "integer", "bigint"
    return "exact", None if kind in ("varchar", "text", "string") else "varchar"


def _find(
    installation: Installation, table: str | Sequence[str]
) -> tuple[list[str], dict[str, str]]:
    engine = installation.engine
    found = engine.find(table) if isinstance(table, str) else engine.locate(table)
    if found is None:
        raise RecsqlError(
            f"There is no table or view {table}. Name it as schema.table; a temporary table or "
            "registered DataFrame must be stored first, or passed to load."
        )
    if engine.is_ours(found[:1]) and found[-1] in installation.state().catalog.objects:
        raise RecsqlError(f"{table} is recsql's own. Name your table as schema.table.")
    return found, engine.columns(engine.name(found))


def _epoch_unit(engine: Engine, table: ForeignTable) -> str:
    """How many of the time column's units make a second, judged from its largest value."""
    column = engine.dialect.quote(table.columns["time"])
    largest = abs(engine.value(f"select max({column}) from {engine.name(table.name)}") or 0)
    if 19000101 <= largest <= 21001231:
        raise RecsqlError(
            f"{table.columns['time']} holds dates like {largest}. Use a view that makes them "
            "dates, or pass --time none."
        )
    return str(next((unit for unit in (10**9, 10**6, 10**3) if largest > unit * 10**8), 1))


def _ratings_table(
    installation: Installation, table: str | Sequence[str], implicit: bool, roles: dict[str, Any]
) -> tuple[ForeignTable, dict[str, ids.Kind]]:
    from recsql.reading import pick_columns

    name, types = _find(installation, table)
    numeric = [column for column, kind in types.items() if _NUMBER.match(kind)]
    columns = pick_columns(list(types), label=name[-1], implicit=implicit, numeric=numeric, **roles)
    found, kinds = ForeignTable(name, columns), {}
    for role in ("user", "item"):
        kinds[f"{role}_id"], cast = _id_kind(
            installation.engine, name, columns[role], types[columns[role]]
        )
        found.casts |= {role: cast} if cast else {}
    if columns.get("time") in numeric:
        found.casts["time"] = _epoch_unit(installation.engine, found)
    elif "time" in columns and types[columns["time"]].endswith(("time zone", "tz")):
        found.casts["time"] = "zoned"
    return found, kinds


def _items_table(
    installation: Installation, table: str | Sequence[str], kind: ids.Kind, *roles: str | None
) -> tuple[ForeignTable, list[str]]:
    from recsql.reading import pick_item_columns

    name, types = _find(installation, table)
    columns = pick_item_columns(list(types), name[-1], *roles)
    own_kind, cast = _id_kind(installation.engine, name, columns["item"], types[columns["item"]])
    if own_kind != kind:
        cast = ids.SQL_TYPES[kind]
    key = installation.engine.dialect.quote(columns["item"])
    for (repeated,) in installation.engine.run(
        f"select {key} from {installation.engine.name(name)} group by {key} "
        f"having count({key}) > 1 limit 1"
    ).rows:
        raise RecsqlError(
            f"{name[-1]} has several rows for item {repeated}. Use a view with one row per item."
        )
    others = [c for c in types if c.lower() not in ("item_id", "title")]
    texts = [c for c in text_columns(types) if c in others and c not in columns.values()]
    return ForeignTable(name, columns, {"item": cast} if cast else {}, others), ["title", *texts]


def use(
    installation: Installation,
    table: str | Sequence[str],
    roles: dict[str, Any],
    items: tuple[Any, str | None, str | None],
    *,
    implicit: bool,
    unrated: object,
    duplicates: str,
    scale: list[float] | None,
) -> None:
    engine = installation.engine
    installation.require_writable()
    relations.resolved(duplicates)
    ratings, kinds = _ratings_table(installation, table, implicit, roles)
    marker = None if unrated is None else check_number("unrated", unrated, float, -1e9, 1e9)
    origin, texts = Origin(ratings, None, implicit, marker, duplicates), None
    if items[0] is not None:
        origin.items, texts = _items_table(installation, items[0], kinds["item_id"], *items[1:])
    _check_rows(engine, origin)
    with installation.change() as catalog:
        if (catalog.origin, catalog.ids) != (origin, kinds):
            for name in ("ratings", "items")[: 2 if origin.items else 1]:
                _give_up(installation, catalog, name)
            id_types.retype(installation, catalog, kinds)
            catalog.origin, catalog.baskets = origin, "basket" in ratings.columns
        if texts or "items" not in catalog.objects:
            catalog.text_columns = texts or ["title"]
        catalog.scale = scale
        definitions.define(installation, catalog)


def _check_rows(engine: Engine, origin: Origin) -> None:
    """Read the table once, so that a value of the wrong type is found now."""
    plan = relations.data_plan(Catalog("", "", origin=origin), engine.dialect, engine.name)
    events = f"({plan.render('events')})"
    engine.run(f"select max(rating), max(quantity), max(rated_at) from {events} as t")
    if origin.duplicates == "error":
        loading.refuse_repeats(engine, events)


def _give_up(installation: Installation, catalog: Catalog, name: str) -> None:
    """Drop a table of ours, if it is empty, to make way for a view of the user's."""
    engine = installation.engine
    if catalog.objects.get(name) != "table":
        return
    if engine.run(f"select 1 from {engine.name([name])} limit 1").rows:
        raise RecsqlError(
            f"Schema {engine.schema} holds {name} that were loaded, and use would hide them. "
            'Choose another schema: schema="recs" (--schema).'
        )
    definitions.undefine(installation, catalog)
    installation.release(catalog, name)
