"""Describe an installation to the engine, which guards it against the database's other roles."""

from dataclasses import replace

from recsql.engines.base import Engine, Owned, SourceQueries
from recsql.plans.dialects import Raw
from recsql.plans.plan import step
from recsql.state import health, relations
from recsql.state.catalog import Catalog

_BOOKKEEPING = ("recsql_catalog", "recsql_version", "recsql_passes")


def owned(engine: Engine, catalog: Catalog) -> Owned:
    lists = [parts for parts in catalog.outputs if parts not in catalog.borrowed]
    current = [parts for parts in catalog.outputs if parts not in catalog.histories]
    our_lists = [parts[-1] for parts in current if engine.is_ours(parts[:1])]
    shared = [*_BOOKKEEPING, "items", health.VIEW, *our_lists]
    shared = [name for name in shared if name in catalog.objects]
    tables = [name for name, kind in catalog.objects.items() if kind == "table"]
    ratings, items = source_tables(catalog)
    return Owned(
        ratings=ratings,
        items=items,
        objects=list(catalog.objects),
        shared=shared,
        lists=lists,
        stores=[name for name in ("ratings", "items", "recsql_events") if name in tables],
        derived=[name for name in tables if name not in (*shared, "ratings")],
    )


def source_tables(catalog: Catalog) -> tuple[list[str], list[str]]:
    """The names of the tables that hold the ratings and the items."""
    origin = catalog.origin
    ratings = origin.ratings.name if origin else ["ratings"]
    return ratings, origin.items.name if origin and origin.items else ["items"]


def queries(engine: Engine, catalog: Catalog) -> SourceQueries:
    origin, dialect = catalog.origin, engine.dialect
    rows = "source_rows" if origin else "ratings"
    user, item = (f"{catalog.ids[column]}_id(:id)" for column in ("user_id", "item_id"))
    plan = relations.data_plan(catalog, dialect, engine.name).set(id=Raw("$1"))
    plan = plan.bind(
        ratings_of_user=step(f"select * from {rows} where user_id = (select {user})"),
        stored_id=step(f"select {item}"),
        item_keys="items",
    )
    if origin and origin.items:
        # A query fails if it so much as names a column that is denied, or was dropped.
        table = engine.name(origin.items.name)
        titled = replace(origin.items, others=[])
        keyed = replace(titled, columns={"item": titled.columns["item"]})
        plan = plan.bind(
            items=relations.foreign_items(titled, dialect, table),
            item_keys=relations.foreign_items(keyed, dialect, table),
        )
    return SourceQueries(
        all_ratings=plan.render(rows),
        ratings_of_user=plan.render("ratings_of_user"),
        titles=plan.render("items", "item_id, title"),
        item_ids=plan.render("item_keys", "item_id"),
        item_id=plan.render("stored_id"),
    )
