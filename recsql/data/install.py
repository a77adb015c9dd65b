"""Install recsql in a schema, and remove it."""

import secrets

from recsql.data import store
from recsql.errors import DatabaseError, RecsqlError
from recsql.state import definitions, functions, list_tables, migrate
from recsql.state.catalog import Catalog
from recsql.state.installation import VERSION, Installation


def install(installation: Installation) -> None:
    engine = installation.engine
    with installation.change(Catalog(secrets.token_hex(3), VERSION)) as catalog:
        if engine.objects(functions=False) is None:
            engine.create_schema()
            catalog.made_schema = True
        tables = migrate.TABLES if engine.stores_ratings else ("recsql_catalog",)
        installation.claim(catalog, dict.fromkeys(tables, "table"))
        migrate.upgrade(engine, None)
        if engine.copy_guard(marker := functions.marker(catalog)):
            installation.claim(catalog, {marker: "sequence"})
            engine.run(f"create sequence {engine.name([marker])}")
        definitions.define(installation, catalog)


def uninstall(installation: Installation, *, delete_ratings: bool) -> list[str]:
    engine = installation.engine
    with installation.change() as catalog:
        counts = {name: store.count(engine, catalog, name) for name in ("ratings", "items")}
        if any(counts.values()) and not delete_ratings:
            stored = " and ".join(f"{count:,} {name}" for name, count in counts.items() if count)
            raise RecsqlError(
                f"recsql stores {stored} here, and uninstalling would delete them. "
                "Pass --delete-ratings (delete_ratings=True) if that is what you want."
            )
        list_tables.tables(engine, catalog)
        names = sorted(catalog.objects)
        for kind in ("function", "view", "table", "sequence"):
            for name in reversed([n for n, k in catalog.objects.items() if k == kind]):
                if name not in engine.guard:
                    installation.release(catalog, name)
        engine.drop_guard()
        catalog.objects.clear()
    if catalog.made_schema:
        try:
            engine.drop_schema()
        except DatabaseError:
            return names  # It holds something of the user's by now.
    return names
