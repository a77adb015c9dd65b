"""Look up the sources in a model's settings, and keep a DataFrame's or a file's rows in a table."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from recsql.engines.types import is_number
from recsql.errors import DatabaseError, RecsqlError
from recsql.jobs.job import Job
from recsql.models import own_sources
from recsql.models.declaration import Settings, as_text
from recsql.models.own_sources import Given
from recsql.state.catalog import Catalog
from recsql.state.installation import Installation

if TYPE_CHECKING:
    import pyarrow as pa


def looked_up(installation: Installation, settings: Settings) -> dict[str, Any]:
    """The settings, with each table and SELECT checked and spelled as the database spells it."""
    engine, state = installation.engine, installation.state()
    items = state.data.reference("items")

    def look_up(source: Given) -> Given:
        if source.keys() & {"rows", "relation", "query"}:
            return source
        name = f"The source {as_text(source)}"
        found = own_sources.divided(source["as given"], engine.dialect, items, engine)
        if unsplit := [t for t in found.pop("tables") if _has_users_rows(installation, t)]:
            found["unsplit"] = ".".join(unsplit[0])
        table = found.get("relation")
        if table is None:
            steps = own_sources.raw_steps("given", found, items)
            table = f"({state.data.bind(steps).render('given')})"
        try:
            have = engine.columns(table)
        except DatabaseError as error:
            raise RecsqlError(f"{name} cannot be read: {error}") from error
        spelled = own_sources.present(name, list(source["columns"]), list(have))
        types = {column: have[each] for column, each in spelled.items()}
        for column, kind in types.items():
            if not (column.endswith("_id") or is_number(kind)):
                raise RecsqlError(f"{name} has a {column} of type {kind}. Cast it to a number.")
        return {**source, **found, "columns": types}

    return own_sources.mapped(settings, look_up)


def _has_users_rows(installation: Installation, table: list[str]) -> bool:
    """Whether it is the table behind `use`, or something that recsql has made from the ratings."""
    engine, catalog = installation.engine, installation.state().catalog
    if catalog.origin and table == engine.locate([*filter(None, catalog.origin.ratings.name)]):
        return True
    is_ours = engine.is_ours(table[:1]) and table[-1] in catalog.objects
    return is_ours and table[-1] not in ("items", *_held(catalog))


def with_tables(
    installation: Installation, settings: Settings
) -> tuple[dict[str, Any], dict[str, "pa.Table"]]:
    """The settings as they are stored, and the rows of the tables that they then read."""
    suffix, tables = installation.state().catalog.suffix, {}

    def held(source: Given) -> Given:
        if "rows" not in source:
            return source
        name = f"recsql_{source['as given']}_{suffix}"
        tables[name] = source["rows"]
        kept = {key: each for key, each in source.items() if key != "rows"}
        return kept | {"held": name, "relation": installation.engine.stored_name([name])}

    return own_sources.mapped(settings, held), tables


@contextmanager
def change(installation: Installation, tables: Mapping[str, "pa.Table"]) -> Iterator[Catalog]:
    """A change to the stored models. It makes these tables first, and at the end drops those
    that no model reads any more."""
    installation.require_writable()
    engine = installation.engine
    with engine.exclusive(), Job(engine, installation.progress) as job:
        staged = {name: job.stage(rows).sql for name, rows in tables.items()}
        with installation.change() as catalog:
            before = _held(catalog)
            for name in staged.keys() - before.keys():
                installation.claim(catalog, {name: "table"})
                rows = f"select * from {staged[name]} as t order by 1"
                engine.publish(engine.name([name]), rows, exists=False)
            yield catalog
            for name in before.keys() - _held(catalog).keys():
                installation.release(catalog, name)


def _held(catalog: Catalog) -> dict[str, Given]:
    found = (own_sources.sources_in(model["settings"]) for model in catalog.models.values())
    return {each["held"]: each for sources in found for each in sources if "held" in each}


def of_users(catalog: Catalog) -> list[list[str]]:
    """The tables of ours that hold a source with users in it."""
    return [[name] for name, source in _held(catalog).items() if "user_id" in source["columns"]]
