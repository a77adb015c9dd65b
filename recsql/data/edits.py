"""Single changes to the stored ratings: rate, unrate and forget."""

from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from typing import Any, TypeVar

from recsql import ids
from recsql.data import id_types
from recsql.data.loading import COLUMNS, require_store
from recsql.errors import RecsqlError, advise
from recsql.plans.dialects import Raw
from recsql.serving import answers, fitting
from recsql.state import list_tables
from recsql.state.catalog import Catalog
from recsql.state.installation import Installation, State

T = TypeVar("T")


def _literal(installation: Installation, catalog: Catalog, column: str, value: object) -> str:
    kind = catalog.ids[column]
    return installation.engine.dialect.cast(ids.convert(value, kind), ids.SQL_TYPES[kind])


def _edit(installation: Installation, work: Callable[[Catalog], T]) -> T:
    """One transaction that changes rows and leaves the catalog alone."""
    installation.require_writable()

    def on_store(state: State) -> T:
        require_store(installation, state.catalog)
        return work(state.catalog)

    return installation.attempt(on_store, within=installation.engine.transaction)


def _write(
    installation: Installation, catalog: Catalog, given: dict[str, object], rating: float | None
) -> None:
    engine = installation.engine
    if rating is not None and catalog.scale and not catalog.scale[0] <= rating <= catalog.scale[1]:
        low, high = catalog.scale
        raise RecsqlError(f"A rating of {rating:g} is outside the scale, {low:g} to {high:g}.")
    user, item = (_literal(installation, catalog, *entry) for entry in given.items())
    now = engine.dialect.literal(datetime.now(UTC).replace(tzinfo=None))
    table, log = engine.name(["ratings"]), engine.name(["recsql_events"])

    def upsert(values: str, update: str) -> Any:
        return engine.value(
            f"insert into {table} as kept ({COLUMNS}) values ({user}, {item}, {values}) "
            f"on conflict (user_id, item_id) do update set {update} returning quantity"
        )

    if rating is not None:
        values = f"{engine.dialect.literal(rating)}, {now}, null"
        upsert(values, "rating = excluded.rating, rated_at = excluded.rated_at")
        return
    count = upsert(
        f"null, {now}, 1",
        "quantity = coalesce(kept.quantity, 0) + 1, "
        "rated_at = case when kept.rating is null then excluded.rated_at else kept.rated_at end",
    )
    # The log must add up to the count, which may have come from a load or from plain SQL.
    pair = f"user_id = {user} and item_id = {item}"
    if count == 1:
        engine.run(f"delete from {log} where {pair}")
    engine.run(
        f"insert into {log} (user_id, item_id, rated_at, quantity) select {user}, {item}, {now}, "
        f"{count!r} - coalesce(sum(quantity), 0) from {log} where {pair}"
    )


def rate(installation: Installation, user: object, item: object, rating: object) -> None:
    """Without a rating, count one more interaction."""
    number, given = answers.check_rating(rating), {"user_id": user, "item_id": item}
    for value in given.values():
        if ids.convert(value, "text") is None or (isinstance(value, float) and value % 1):
            raise RecsqlError(f"{value!r} is not an id. Call rate(user, item, rating).")

    def write(catalog: Catalog) -> list[str]:
        """Writes nothing if some ids need text columns, and returns those."""
        text = [c for c, value in given.items() if ids.convert(value, catalog.ids[c]) is None]
        if not text:
            _write(installation, catalog, given, number)
        return text

    if not (text := _edit(installation, write)):
        return
    with installation.change() as catalog:
        require_store(installation, catalog)
        fitted = sorted(catalog.fits)
        widened = id_types.widen(installation, catalog, text)
        _write(installation, catalog, given, number)
    if widened and fitted:
        advise(f"This text id made {widened[0]} text, so fit these again: {', '.join(fitted)}.")


def _delete(installation: Installation, catalog: Catalog, **given: object) -> int:
    engine = installation.engine
    where = " and ".join(f"{c} = {_literal(installation, catalog, c, v)}" for c, v in given.items())
    gone = engine.run(f"delete from {engine.name(['ratings'])} where {where} returning 1").rows
    engine.run(f"delete from {engine.name(['recsql_events'])} where {where}")
    return len(gone)


def unrate(installation: Installation, user: object, item: object) -> bool:
    return bool(_edit(installation, partial(_delete, installation, user_id=user, item_id=item)))


def forget(installation: Installation, user: object) -> int:
    engine = installation.engine
    with installation.change() as catalog:
        require_store(installation, catalog)
        count = _delete(installation, catalog, user_id=user)
        literal = _literal(installation, catalog, "user_id", user)
        for fit in catalog.fits.values():
            tables = {stage: engine.name([table]) for stage, table in fit.tables.items()}
            fit.rebuild |= fitting.forget(engine, tables, literal)
        # A table of lists may have another type of id.
        listed, theirs = (engine.dialect.cast(Raw(sql), "varchar") for sql in ("user_id", literal))
        for parts in list_tables.tables(engine, catalog):
            engine.run(f"delete from {engine.name(parts)} where {listed} = {theirs}")
    for handle in list(installation.private):
        handle.forget(literal)
    return count
