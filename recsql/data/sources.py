"""Point recsql at tables that belong to the user. They are only ever read."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from recsql import ids
from recsql.checks import check_number
from recsql.data import id_types, store
from recsql.data.items import text_columns, vector_columns
from recsql.data.reports import Choices, reported_columns
from recsql.engines.base import Engine
from recsql.engines.types import is_integer, is_number, is_plain_text, is_time, is_zoned
from recsql.errors import RecsqlError
from recsql.plans.dialects import Raw
from recsql.plans.plan import Plan
from recsql.state import definitions, event_types, indexes, relations
from recsql.state.catalog import Catalog, ForeignTable, Origin
from recsql.state.installation import Installation

_SAMPLE = 1000
_YEAR_FIRST = re.compile(r"\s*\d{4}[-/]\d\d?[-/]\d")
_CLOCK = re.compile(r"\d\d?:\d\d(:[\d.]+)?")


@dataclass(frozen=True)
class Rules:
    """How the rows of a table are to be read."""

    implicit: bool = False
    unrated: object = None
    duplicates: str = "latest"
    scale: list[float] | None = None
    event_weights: dict[str, float] = field(default_factory=dict)


def _id_kind(
    engine: Engine, table: list[str], column: str, kind: str
) -> tuple[ids.Kind, str | None]:
    """The kind of id in a column of this type, and the cast that it needs, if any."""
    if is_integer(kind):
        return "integer", None
    if kind == "uuid":
        return "uuid", None
    if is_number(kind):  # as pandas leaves an integer column that had gaps
        name = engine.dialect.quote(column)
        odd = f"{name} <> floor({name}) or abs({name}) > 9.2e18"
        if not engine.run(f"select 1 from {engine.name(table)} where {odd} limit 1").rows:
            return "integer", "bigint"
    return "exact", None if is_plain_text(kind) else "varchar"


def _id_kinds(engine: Engine, table: ForeignTable, types: dict[str, str]) -> dict[str, ids.Kind]:
    """The kinds of the user's and the item's id. Adds the casts that they need to `table`."""
    kinds: dict[str, ids.Kind] = {}
    for role, column in table.columns.items():
        if role.startswith(("user", "item")):
            kinds[role], cast = _id_kind(engine, table.name, column, types[column])
            table.casts |= {role: cast} if cast else {}
    user_kinds = {kind for role, kind in kinds.items() if role != "item"}
    if "user_2" in kinds and user_kinds not in ({"integer"}, {"uuid"}):
        kinds["user"], table.casts["any_user"] = "exact", "varchar"
    return {"user_id": kinds.get("user", "integer"), "item_id": kinds["item"]}


def _find(
    installation: Installation, table: str | Sequence[str]
) -> tuple[list[str], dict[str, str]]:
    engine = installation.engine
    found = engine.find(table) if isinstance(table, str) else engine.locate(table or [""])
    if found is None:
        raise RecsqlError(
            f"There is no table or view {table}. Name it as schema.table; a temporary table or "
            "registered DataFrame must be stored first, or passed to load."
        )
    if engine.is_ours(found[:1]) and found[-1] in installation.state().catalog.objects:
        raise RecsqlError(f"{table} is recsql's own. Name your table as schema.table.")
    return found, engine.columns(engine.name(found))


def _unreadable_dates(table: ForeignTable, example: object) -> RecsqlError:
    return RecsqlError(
        f"{table.columns['time']} holds dates like {example!s:.40}. Use a view that makes them "
        "dates, or pass --time none."
    )


def _epoch_unit(engine: Engine, table: ForeignTable) -> str:
    """How many of the time column's units make a second, judged from its largest value."""
    column = engine.dialect.quote(table.columns["time"])
    largest = abs(engine.value(f"select max({column}) from {engine.name(table.name)}") or 0)
    if 19000101 <= largest <= 21001231 or 20_000 <= largest <= 80_000:
        raise _unreadable_dates(table, largest)
    return str(next((unit for unit in (10**9, 10**6, 10**3) if largest > unit * 10**8), 1))


def _ratings_table(
    installation: Installation, table: str | Sequence[str], implicit: bool, roles: dict[str, Any]
) -> tuple[Origin, dict[str, ids.Kind], Choices]:
    from recsql.reading import choose_roles

    engine = installation.engine
    name, types = _find(installation, table)
    texts = ", ".join(engine.dialect.cast(Raw(engine.dialect.quote(c)), "varchar") for c in types)
    rows = engine.run(f"select {texts} from {engine.name(name)} limit {_SAMPLE}").rows
    sample = {column: [row[place] for row in rows] for place, column in enumerate(types)}
    chosen = choose_roles(
        sample,
        label=name[-1],
        numeric=[column for column, kind in types.items() if is_number(kind)],
        times=[column for column, kind in types.items() if is_time(kind)],
        implicit=implicit,
        **roles,
    )
    found, left_out = ForeignTable(name, dict(chosen.columns)), list(chosen.left_out)
    columns = found.columns
    kinds = _id_kinds(engine, found, types)
    if "time" in columns and is_number(types[columns["time"]]):
        found.casts["time"] = _epoch_unit(engine, found)
    elif "time" in columns and is_zoned(types[columns["time"]]):
        found.casts["time"] = "zoned"
    elif "time" in columns and not is_time(types[columns["time"]]):
        # A database would guess whether the day or the month comes first.
        for text in filter(None, sample[columns["time"]]):
            if not _YEAR_FIRST.match(text):
                raise _unreadable_dates(found, text)
    if "clock" in columns:
        is_plain = all(_CLOCK.fullmatch(clock) for clock in filter(None, sample[columns["clock"]]))
        if "time" in found.casts or not is_plain:
            left_out.append(columns.pop("clock"))
    origin = Origin(found, implicit=implicit or (chosen.implicit and "rating" in columns))
    reported = reported_columns(columns, implicit=origin.implicit)
    return origin, kinds, Choices(reported, left_out, notes=chosen.notes)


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
    rules: Rules,
) -> Choices:
    engine, texts = installation.engine, None
    installation.require_writable()
    engine.refuse_publication()
    origin, kinds, choices = _ratings_table(installation, table, rules.implicit, roles)
    origin.duplicates = rules.duplicates
    if rules.unrated is not None:
        origin.unrated = check_number("unrated", rules.unrated, float, -1e9, 1e9)
    if items[0] is not None:
        origin.items, texts = _items_table(installation, items[0], kinds["item_id"], *items[1:])
    data = relations.data_plan(Catalog("", "", origin=origin), engine.dialect, engine.name)
    _check_rows(engine, data, origin, rules)
    weights = {}
    if "event" in origin.ratings.columns:
        types = engine.run(data.render("typed_rows", "distinct event")).rows
        weights = event_types.weigh((name for (name,) in types if name), rules.event_weights)
    elif rules.event_weights:
        raise RecsqlError("event_weights needs a column of event types. Name it with --event.")
    with installation.change() as catalog:
        if (catalog.origin, catalog.ids) != (origin, kinds):
            for name in ("ratings", "items")[: 2 if origin.items else 1]:
                _give_up(installation, catalog, name)
            id_types.retype(installation, catalog, kinds)
            catalog.origin, catalog.baskets = origin, "basket" in origin.ratings.columns
        if texts or "items" not in catalog.objects:
            catalog.text_columns = texts or ["title"]
            columns = engine.columns(engine.name(origin.items.name)) if origin.items else {}
            catalog.vector_columns = vector_columns(columns)
        catalog.scale, catalog.event_weights = rules.scale, rules.event_weights | weights
        definitions.define(installation, catalog)
    advice = indexes.advice(indexes.missing(engine, origin))
    return replace(choices, event_weights=weights, notes=[*choices.notes, *advice])


def _check_rows(engine: Engine, data: Plan, origin: Origin, rules: Rules) -> None:
    """Read the table once, so that a value of the wrong type is found now."""
    from recsql.reading import column_marker

    engine.run(data.render("source_rows", "max(rating), max(quantity), max(rated_at)"))
    if origin.duplicates == "error":
        store.refuse_repeats(engine, data)
    if origin.has_ratings and not rules.scale and origin.unrated is None:
        counts = engine.run(
            f"select rating, count(*) from ({data.render('events', 'rating')}) as t "
            f"where rating is not null group by rating limit {_SAMPLE}"
        ).rows
        if (marker := column_marker(dict(counts), allow_outliers=True)) is not None:
            raise RecsqlError(
                f'{marker:g} stands out from the other ratings. If it means "not rated", pass '
                f"--unrated {marker:g}. Otherwise pass --scale with the lowest and highest rating."
            )


def _give_up(installation: Installation, catalog: Catalog, name: str) -> None:
    """Drop a table of ours, if it is empty, to make way for a view of the user's."""
    engine = installation.engine
    if catalog.objects.get(name) != "table":
        return
    if store.count(engine, catalog, name):
        raise RecsqlError(
            f"Schema {engine.schema} holds {name} that were loaded, and use would hide them. "
            'Choose another schema: schema="recs" (--schema).'
        )
    definitions.undefine(installation, catalog)
    installation.release(catalog, name)
