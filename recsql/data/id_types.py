"""Change the kind of id, such as integer or text, that recsql's tables hold."""

from collections.abc import Iterable

from recsql import ids
from recsql.data import store
from recsql.engines.base import Engine
from recsql.errors import RecsqlError
from recsql.plans.dialects import Raw
from recsql.plans.plan import Source
from recsql.state import definitions, fit_ids, list_tables
from recsql.state.catalog import Catalog
from recsql.state.installation import Installation

_STORES = {
    "user_id": ("ratings", "recsql_events"),
    "item_id": ("items", "ratings", "recsql_events"),
}


def _stores(engine: Engine, catalog: Catalog, column: str) -> list[str]:
    return [engine.name([name]) for name in _STORES[column] if catalog.objects.get(name) == "table"]


def _misfit(engine: Engine, table: str, column: str, kind: ids.Kind) -> object:
    """A value in the column that converting to this kind would change or lose, as 007 would as
    an integer. None if there is no such value."""
    if ids.SQL_TYPES[kind] == "varchar":
        return None
    for (value,) in engine.run(f"select distinct {column} from {table}").rows:
        converted = None if value is None else ids.convert(value, kind)
        if value is not None and (converted is None or str(converted) != str(value).lower()):
            return value
    return None


def _retype_rows(installation: Installation, catalog: Catalog, kinds: dict[str, ids.Kind]) -> None:
    """Change the id columns of recsql's own tables. A table of lists whose ids do not fit the new
    kind holds them as text."""
    engine = installation.engine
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
        for parts, listed in list_tables.id_columns(engine, catalog, column):
            if parts not in catalog.borrowed:
                fits = _misfit(engine, engine.name(parts), listed, kind) is None
                engine.retype(engine.name(parts), listed, sql_type if fits else "varchar")
    catalog.ids |= kinds


def retype(installation: Installation, catalog: Catalog, kinds: dict[str, ids.Kind]) -> None:
    """Change the kind of id for a new set of rows, and drop the fits, which describe the old rows.
    The caller must define the views and functions again."""
    definitions.undefine(installation, catalog)
    definitions.drop_all_fits(installation, catalog)
    _retype_rows(installation, catalog, kinds)


def widen(installation: Installation, catalog: Catalog, columns: Iterable[str]) -> list[str]:
    """Make these id columns text, and return those that were integers. Fits are converted and
    marked as stale."""
    engine = installation.engine
    if not (changed := [column for column in columns if catalog.ids[column] == "integer"]):
        return []
    definitions.undefine(installation, catalog)
    _retype_rows(installation, catalog, dict.fromkeys(changed, "text"))
    for fit in catalog.fits.values():
        # The fit broke its ties by numeric id, and text ids sort differently.
        fit_ids.widen(engine, (engine.name([table]) for table in fit.tables.values()), changed)
        _carry_fingerprints(
            installation, catalog, engine.name([fit.tables["fingerprints"]]), changed
        )
        fit.rebuild = True
    return changed


def _carry_fingerprints(
    installation: Installation, catalog: Catalog, table: str, widened: list[str]
) -> None:
    """Update the hashes by which a fit tells whose rows have changed, since a hash depends on
    the ids' type. Every stored id is still a number, so the old hashes can be computed again by
    casting the ids back."""
    engine, now = installation.engine, installation.data(catalog)
    types = dict.fromkeys(widened, "bigint")
    before = now.bind(
        {n: Source(f"({engine.typed(now.reference(n), types)})") for n in ("ratings", "event_log")}
    )
    plan = now.set(fit_table=Raw(table)).bind(
        old_prints=store.query(before, "fingerprints"), new_prints=store.query(now, "fingerprints")
    )
    store.run(engine, plan, "carry_fingerprints")


def narrow(installation: Installation, catalog: Catalog, columns: Iterable[str]) -> None:
    """Make these id columns integers again, if no text id is left in them."""
    engine = installation.engine

    def is_plain(column: str) -> bool:
        tables = _stores(engine, catalog, column)
        return all(_misfit(engine, table, column, "integer") is None for table in tables)

    if changed := [c for c in columns if catalog.ids[c] == "text" and is_plain(c)]:
        retype(installation, catalog, dict.fromkeys(changed, "integer"))
