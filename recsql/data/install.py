"""Install recsql in a schema, upgrade it, repair it and remove it."""

import secrets

from recsql.errors import DatabaseError, NeedsUpgradeError, RecsqlError
from recsql.state import definitions, list_tables, migrate, relations
from recsql.state.catalog import Catalog
from recsql.state.installation import VERSION, Installation
from recsql.text import classifier, views


def _number(version: str) -> list[int]:
    return [int(part) for part in version.split(".")]


def _revision(installation: Installation) -> str:
    engine = installation.engine
    if not engine.transactional:
        return migrate.revisions()[-1]
    return str(engine.value(f"select version_num from {engine.name(['recsql_version'])}"))


def _is_current(installation: Installation) -> bool:
    """Raises for a database from a newer recsql."""
    revision = _revision(installation)
    version = Catalog.version_of(installation.read()) if revision in migrate.revisions() else ""
    if not version or _number(version) > _number(VERSION):
        raise RecsqlError(
            f"This database was written by a newer recsql ({version or f'format {revision}'}) "
            f"than this one ({VERSION}). Upgrade recsql to open it."
        )
    return revision == migrate.revisions()[-1] and version == VERSION


def open_installation(installation: Installation, *, create: bool) -> None:
    engine = installation.engine
    installed = engine.installations()
    if not create and not engine.named_schema and len(installed) == 1:
        engine.schema = installed[0]
        engine.enter_schema()
    if engine.is_ours(installed):
        if _is_current(installation):
            return
        if engine.read_only:
            raise NeedsUpgradeError(
                "This database is from an older recsql. Open it once without read_only to upgrade."
            )
    elif engine.read_only or not create:
        remedy = f"Pass schema= (--schema): {', '.join(installed)}" if installed else "Load some"
        raise RecsqlError(f"Schema {engine.schema} holds no recsql ratings. {remedy}.")
    with engine.exclusive():
        # Another process may have done the work while this one waited.
        if not engine.is_ours(engine.installations()):
            _install(installation)
        elif not _is_current(installation):
            _upgrade(installation)


def _install(installation: Installation) -> None:
    engine = installation.engine
    with installation.change(Catalog(secrets.token_hex(3), VERSION)) as catalog:
        if engine.objects() is None:
            engine.create_schema()
            catalog.made_schema = True
        tables = migrate.TABLES if engine.transactional else ("recsql_catalog",)
        installation.claim(catalog, dict.fromkeys(tables, "table"))
        migrate.upgrade(engine, None)
        if engine.copy_guard(marker := definitions.marker(catalog)):
            installation.claim(catalog, {marker: "sequence"})
            engine.run(f"create sequence {engine.name([marker])}")
        definitions.define(installation, catalog)


def _upgrade(installation: Installation) -> None:
    """One transaction. A fit is kept unless the formulas behind it have changed."""
    with installation.engine.transaction():
        if (revision := _revision(installation)) != migrate.revisions()[-1]:
            migrate.upgrade(installation.engine, revision)
        with installation.change() as catalog:
            catalog.version = VERSION
            data = installation.data(catalog)
            for name, fit in list(catalog.fits.items()):
                scorer = relations.scorer(catalog, data, name, *relations.declared(catalog, name))
                if scorer.digest != fit.digest:
                    definitions.drop_fits(installation, catalog, name)
            definitions.define(installation, catalog)
            for name, model in catalog.texts.items():
                if model.table is None:
                    classifier.define_function(installation, catalog, name)
                elif installation.engine.locate(model.table.name):
                    views.define_views(installation, catalog, name)
    installation.changed()


def repair(installation: Installation) -> None:
    """Restore the views that were lost when a source table was dropped with `cascade`."""
    catalog = installation.state().catalog
    if catalog.origin and catalog.objects.keys() - (installation.engine.objects() or set()):
        with installation.change() as catalog:
            definitions.define(installation, catalog)


def uninstall(installation: Installation, *, delete_ratings: bool) -> list[str]:
    engine = installation.engine
    with installation.change() as catalog:
        if catalog.objects.get("ratings") == "table" and not delete_ratings:
            count = engine.value(f"select count(*) from {engine.name(['ratings'])}")
            if count:
                raise RecsqlError(
                    f"recsql stores {count:,} ratings here, and uninstalling would delete them. "
                    "Pass --delete-ratings (delete_ratings=True) if that is what you want."
                )
        list_tables.tables(engine, catalog)
        names = sorted(catalog.objects)
        for kind in ("function", "view", "table", "sequence"):
            for name in reversed([n for n, k in catalog.objects.items() if k == kind]):
                installation.release(catalog, name)
    if catalog.made_schema:
        try:
            engine.drop_schema()
        except DatabaseError:
            return names  # It holds something of the user's by now.
    return names
