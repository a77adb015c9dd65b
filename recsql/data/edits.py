"""Single changes to the stored ratings: rate, unrate and forget."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, TypeVar

from recsql import ids
from recsql.checks import check_number, checked_time
from recsql.data import id_types, store
from recsql.errors import RecsqlError
from recsql.plans.dialects import Raw
from recsql.plans.plan import Plan, Source, step
from recsql.serving import fitting
from recsql.state import definitions, event_types, list_tables, source_tables
from recsql.state.catalog import Catalog
from recsql.state.installation import Installation, State

T = TypeVar("T")
_BOUNDS = object()


@dataclass(frozen=True)
class _Event:
    ids: dict[str, object]
    rating: float | None
    type: str | None
    time: datetime | None


class _CatalogMustChangeError(Exception):
    """Rolls back a write that needs a change to the catalog, such as a first text id or a new
    type of event. `rate` then writes again in a transaction that changes both."""


def _literal(installation: Installation, catalog: Catalog, column: str, value: object) -> str:
    kind = catalog.ids[column]
    return installation.engine.dialect.cast(ids.convert(value, kind), ids.SQL_TYPES[kind])


def _where(installation: Installation, catalog: Catalog, given: dict[str, object]) -> str:
    return " and ".join(f"{c} = {_literal(installation, catalog, c, v)}" for c, v in given.items())


def _edit(installation: Installation, work: Callable[[State], T]) -> T:
    """One transaction that changes rows and leaves the catalog alone."""
    installation.require_writable()

    def on_store(state: State) -> T:
        store.require(installation, state.catalog)
        return work(state)

    return installation.attempt(on_store, within=installation.engine.transaction)


def _as_if_deleted(plan: Plan) -> Plan:
    """A plan in which `prune_log` removes a pair's counted lines from the event log.

    It is for a pair that had no count in `ratings`. Any such lines were left behind when plain
    SQL deleted the pair's row.
    """
    return plan.bind(
        ratings=Source(f"(select * from {plan.reference('ratings')} as t limit 0)"),
        event_log=Source(f"(select * from {plan.reference('event_log')} as t where quantity > 0)"),
    )


def _check_range(installation: Installation, state: State, rating: float | None) -> None:
    """Refuse a rating that is out of range. The accepted range is cached, so that an ordinary
    rating needs no query."""
    lower, upper = state.cache.get(_BOUNDS, (math.inf, -math.inf))
    if rating is None or lower <= rating <= upper:
        return
    if bounds := store.check_range(installation.engine, state.catalog, rating, rating):
        state.cache[_BOUNDS] = bounds


def _write(installation: Installation, catalog: Catalog, event: _Event) -> bool:
    """Store one rating or interaction. Returns True if the data now needs the event log for the
    first time, because this event has a type or is a further event for its user and item."""
    engine, rated = installation.engine, event.rating is not None
    cells: dict[str, tuple[str, Any]] = {
        column: (ids.SQL_TYPES[kind], ids.convert(event.ids[column], kind))
        for column, kind in catalog.ids.items()
    }
    cells |= {
        "rating": ("double", event.rating),
        "rated_at": ("timestamp", event.time or datetime.now(UTC).replace(tzinfo=None)),
        "quantity": ("double", None if rated else 1),
        "returned": ("double", None),
        "basket_id": ("varchar", None),
        "event": ("varchar", event.type),
    }
    types = {column: kind for column, (kind, _) in cells.items()}
    row = Source(engine.dialect.values(types, [[value for _, value in cells.values()]]))
    plan = store.plan(engine, _where(installation, catalog, event.ids))
    plan = plan.bind(incoming=row, new_lines=row)
    # Without a time of its own, a rating replaces even one that is dated tomorrow.
    plan = plan.set(duplicates="latest" if event.time else "mean", undated_is_latest=True)
    ((rating, count),) = engine.run(
        f"{plan.body(step('merge_pairs'))} returning rating, coalesce(quantity, 0)"
    ).rows
    if count == (0 if rated else 1) and (catalog.has_events or not rated):
        store.run(engine, _as_if_deleted(plan), "prune_log")
    if event.type or not rated:
        store.run(engine, plan, "log_lines")
    return not catalog.has_events and bool(event.type or count > (1 if rating is None else 0))


def rate(
    installation: Installation,
    user: object,
    item: object,
    rating: object,
    event: object = None,
    time: object = None,
) -> None:
    """Set a user's rating of an item or, if `rating` is None, count one more interaction."""
    for value in (user, item):
        if ids.convert(value, "text") is None or (isinstance(value, float) and value % 1):
            raise RecsqlError(f"{value!r} is not an id. Call rate(user, item, rating).")
    new = _Event(
        {"user_id": user, "item_id": item},
        None if rating is None else check_number("rating", rating, float, -1e15, 1e15),
        None if event is None else event_types.spelled(event),
        checked_time("time", time),
    )

    def text_columns(catalog: Catalog) -> list[str]:
        return [c for c, value in new.ids.items() if ids.convert(value, catalog.ids[c]) is None]

    def weights(catalog: Catalog) -> dict[str, float]:
        return event_types.weigh([new.type] if new.type else [], catalog.event_weights)

    def write(state: State) -> None:
        catalog = state.catalog
        _check_range(installation, state, new.rating)
        is_new_type = weights(catalog).keys() - catalog.event_weights.keys()
        if is_new_type or text_columns(catalog) or _write(installation, catalog, new):
            raise _CatalogMustChangeError

    try:
        _edit(installation, write)
    except _CatalogMustChangeError:
        with installation.change() as catalog, store.reshaping(installation, catalog):
            store.require(installation, catalog)
            id_types.widen(installation, catalog, text_columns(catalog))
            catalog.event_weights |= weights(catalog)
            catalog.stores_events |= _write(installation, catalog, new)


def _delete(installation: Installation, where: str) -> int:
    engine = installation.engine
    gone = engine.run(f"delete from {engine.name(['ratings'])} where {where} returning 1").rows
    engine.run(f"delete from {engine.name(['recsql_events'])} where {where}")
    return len(gone)


def unrate(installation: Installation, user: object, item: object) -> bool:
    """Remove a user's rating of an item, and keep their interactions with it. If there is no
    rating, remove the interactions. Returns whether anything was removed."""
    engine = installation.engine

    def remove(state: State) -> bool:
        where = _where(installation, state.catalog, {"user_id": user, "item_id": item})
        if engine.run(
            f"update {engine.name(['ratings'])} set rating = null "
            f"where {where} and rating is not null and quantity > 0 returning 1"
        ).rows:
            store.run(engine, store.plan(engine, where).bind(incoming="ratings"), "redate_pairs")
            return True
        return bool(_delete(installation, where))

    return _edit(installation, remove)


def forget(installation: Installation, user: object) -> int:
    engine = installation.engine
    with installation.change() as catalog:
        store.require(installation, catalog)
        count = _delete(installation, _where(installation, catalog, {"user_id": user}))
        literal = _literal(installation, catalog, "user_id", user)
        for fit in catalog.fits.values():
            tables = {stage: engine.name([table]) for stage, table in fit.tables.items()}
            fit.rebuild |= fitting.forget(engine, tables, literal)
        if any(fit.rebuild for fit in catalog.fits.values()):
            definitions.define_status(installation, catalog)
        # Ids are compared as text. A table of lists may have another type of id than `ratings`
        # has, and may hold ids that do not fit that type.
        listed, theirs = (engine.dialect.cast(Raw(sql), "varchar") for sql in ("user_id", literal))
        spellings = f"{theirs}, {engine.dialect.literal(ids.convert(user, 'text'))}"
        for parts in (*list_tables.tables(engine, catalog), *source_tables.of_users(catalog)):
            engine.run(f"delete from {engine.name(parts)} where {listed} in ({spellings})")
    for handle in list(installation.private):
        handle.forget(literal)
    return count
