"""Change the kind of id that recsql's tables hold. The fits go, since ties move."""

from collections.abc import Iterable

from recsql import ids
from recsql.engines.base import Engine
from recsql.errors import RecsqlError
from recsql.state import definitions, list_tables
from recsql.state.catalog import Catalog
from recsql.state.installation import Installation

_STORES = {
    "user_id": ("ratings", "recsql_events"),
    "item_id": ("items", "ratings", "recsql_events"),
}


def _stores(engine: Engine, catalog: Catalog, column: str) -> list[str]:
    return [engine.name([name]) for name in _STORES[column] if catalog.objects.get(name) == "table"]


def _misfit(engine: Engine, table: str, column: str, kind: ids.Kind) -> object:
    """A value in the column that would not stay the same id as this kind, if there is one."""
    if ids.SQL_TYPES[kind] == "varchar":
        return None
    for (value,) in engine.run(f"select distinct {column} from {table}").rows:
        converted = None if value is None else ids.convert(value, kind)
        if value is not None and (converted is None or str(converted) != str(value).lower()):
            return value
    return None


def retype(installation: Installation, catalog: Catalog, kinds: dict[str, ids.Kind]) -> None:
    """Old lists whose ids do not fit keep them as text. Other people's tables are left alone."""
    engine = installation.engine
    definitions.undefine(installation, catalog)
    definitions.drop_all_fits(installation, catalog)
    lists = [
        engine.name(p) for p in list_tables.tables(engine, catalog) if p not in catalog.borrowed
    ]
    for column, kind in kinds.items():
        if (sql_type := ids.SQL_TYPES[kind]) == ids.SQL_TYPES[catalog.ids[column]]:
            continue
        for table in _stores(engine, catalog, column):
            if (misfit := _misfit(engine, table, column, kind)) is not None:
                raise RecsqlError(
                    f"The loaded items have the id {misfit!r}, and this table has {kind} ids. "
                    "Load items that match with --replace, or choose another schema."
                )
            engine.retype(table, column, sql_type)
        for table in lists:
            fits = _misfit(engine, table, column, kind) is None
            engine.retype(table, column, sql_type if fits else "varchar")
    catalog.ids |= kinds


def widen(installation: Installation, catalog: Catalog, columns: Iterable[str]) -> list[str]:
    """Make these id columns text, and return those that were not."""
    if changed := [column for column in columns if catalog.ids[column] == "integer"]:
        retype(installation, catalog, dict.fromkeys(changed, "text"))
        definitions.define(installation, catalog)
    return changed


def narrow(installation: Installation, catalog: Catalog, columns: Iterable[str]) -> None:
    """Make these id columns integers again, if no text id is left in them."""
    engine = installation.engine

    def is_plain(column: str) -> bool:
        tables = _stores(engine, catalog, column)
        return all(_misfit(engine, table, column, "integer") is None for table in tables)

    if changed := [c for c in columns if catalog.ids[c] == "text" and is_plain(c)]:
        retype(installation, catalog, dict.fromkeys(changed, "integer"))
        definitions.define(installation, catalog)
