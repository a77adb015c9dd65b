"""Find an installation, or make one, and bring it up to this version."""

from collections.abc import Callable

from recsql.data import install, store
from recsql.errors import NeedsUpgradeError, RecsqlError, advise
from recsql.serving.handles import Handle
from recsql.state import definitions, list_tables, migrate, relations, rights
from recsql.state.catalog import Catalog
from recsql.state.installation import VERSION, Installation

Define = Callable[[Installation, Catalog], None]
# Before this version, default privileges could open our objects to a role.
_FIRST_GUARDED = [0, 3, 0]


def _number(version: str) -> list[int]:
    return [int(part) for part in version.split(".")]


def _revision(installation: Installation) -> str:
    engine = installation.engine
    if not engine.stores_ratings:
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


def open_installation(installation: Installation, *, create: bool, define_texts: Define) -> None:
    """`define_texts` makes the functions and views of classifiers and TF-IDF anew."""
    engine = installation.engine
    installed = engine.installations()
    if not create and not engine.named_schema and len(installed) == 1:
        engine.schema = installed[0]
        engine.enter_schema()
    if engine.is_ours(installed):
        if _is_current(installation) and not installation.state().catalog.to_refit:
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
            install.install(installation)
        elif not _is_current(installation):
            _upgrade(installation, define_texts)
    _refit(installation)


def _upgrade(installation: Installation, define_texts: Define) -> None:
    """One transaction. A fit whose formulas have changed is dropped, and noted for `_refit`."""
    engine = installation.engine
    with engine.transaction():
        if (revision := _revision(installation)) != migrate.revisions()[-1]:
            migrate.upgrade(engine, revision)
        old, granted = Catalog.loads(installation.read()), []
        if _number(old.version) < _FIRST_GUARDED:
            granted = engine.close_unguarded(rights.owned(engine, old))
        with installation.change() as catalog:
            catalog.version = VERSION
            _drop_internal_functions(installation, catalog)
            definitions.define_guard(installation, catalog)
            if engine.stores_ratings and not catalog.origin:
                store.take_stock(engine, catalog)
            data = installation.data(catalog)
            for name, fit in list(catalog.fits.items()):
                scorer = relations.scorer(catalog, data, name, *relations.declared(catalog, name))
                if scorer.digest != fit.digest:
                    definitions.drop_fits(installation, catalog, name)
                    catalog.to_refit.append(name)
            # A source that is gone for now must not lock its owner out. `use` defines all again.
            if not catalog.origin or engine.locate([*filter(None, catalog.origin.ratings.name)]):
                definitions.define(installation, catalog)
            define_texts(installation, catalog)
            for role in granted:
                list_tables.tables(engine, catalog)  # This forgets the tables that were dropped.
                engine.grant(role, rights.owned(engine, catalog), trusted=False)
    installation.changed()


def _drop_internal_functions(installation: Installation, catalog: Catalog) -> None:
    """Each version has its own. They are made again if this version needs them."""
    for name, kind in list(catalog.objects.items()):
        is_internal = kind == "function" and name.startswith("recsql_")
        if is_internal and name not in installation.engine.guard:
            installation.release(catalog, name)


def _refit(installation: Installation) -> None:
    """Each fit commits by itself, so the next open goes on where an interrupted one stopped."""
    for name in installation.state().catalog.to_refit:
        try:
            if name not in installation.state().catalog.fits:
                Handle(installation, name).fit()
        except RecsqlError as error:
            advise(f"The upgrade could not fit {name} again, so run `recsql fit`: {error}")
        with installation.change() as catalog:
            catalog.to_refit = [other for other in catalog.to_refit if other != name]
