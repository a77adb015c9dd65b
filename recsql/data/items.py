"""Store titles and other attributes of items."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from recsql import ids
from recsql.data import id_types, store
from recsql.data.reports import ItemsReport
from recsql.engines.types import is_integer, is_number, is_text
from recsql.errors import RecsqlError
from recsql.jobs.job import Job
from recsql.state import definitions, relations
from recsql.state.catalog import Catalog
from recsql.state.installation import Installation

if TYPE_CHECKING:
    from recsql.reading import Items

# As DuckDB, PostgreSQL, pgvector and Spark name the type.
_VECTOR = re.compile(r"(float[48]?|double)\[\d*\]|(half)?vec(tor)?(\(\d+\))?|array<(float|double)>")


def load_items(installation: Installation, read: "Items", *, replace: bool) -> ItemsReport:
    """Insert new items. A stored item takes the values that the source has, and keeps the rest."""
    import pyarrow as pa

    engine, quote = installation.engine, installation.engine.dialect.quote
    table = engine.name(["items"])
    with engine.exclusive(), Job(engine, installation.progress) as job:
        staged = job.stage(read.rows).sql
        with installation.change() as catalog, store.reshaping(installation, catalog):
            if catalog.objects.get("items") != "table":
                raise RecsqlError(
                    "This schema was set up to read its items from a table of yours. Name that "
                    "table in use(items=...), or uninstall and start again."
                )
            integers = pa.types.is_integer(read.rows["item_id"].type)
            if not integers:
                _accept_text_ids(installation, catalog)
            installation.release(catalog, definitions.input_view(catalog, "items"))
            old = engine.columns(table)
            names = _align_columns(installation, staged, replace)
            if "title" not in read.columns:
                names.pop("title", None)
            kind = engine.dialect.type(ids.SQL_TYPES[catalog.ids["item_id"]])
            before = engine.value(f"select count(*) from {table}")
            columns = [quote(name) for name in names.values()]
            selected = [f"cast(item_id as {kind})" if n == "item_id" else quote(n) for n in names]
            updates = ", ".join(f"{c} = coalesce(excluded.{c}, kept.{c})" for c in columns[1:])
            engine.run(
                f"insert into {table} as kept ({', '.join(columns)}) "
                f"select {', '.join(selected)} from {staged} as t on conflict (item_id) "
                + (f"do update set {updates}" if updates else "do nothing")
            )
            engine.analyze(table)
            added = engine.value(f"select count(*) from {table}") - before
            after = engine.columns(table)
            _check_text_models(catalog, after)
            retyped = [
                n for n, kind in old.items() if not is_text(kind) and is_text(after.get(n, ""))
            ]
            described_by = (catalog.text_columns, catalog.vector_columns)
            catalog.text_columns = text_columns(after)
            catalog.vector_columns = vector_columns(after)
            if lost := set(described_by[1]) - set(catalog.vector_columns):
                _check_vector_models(installation, catalog, min(lost))
            if replace and integers:
                id_types.narrow(installation, catalog, ["item_id"])
            definitions.define_views(installation, catalog)
            if described_by != (catalog.text_columns, catalog.vector_columns):
                definitions.define_functions(installation, catalog, *relations.model_names(catalog))
            ratings = store.query(installation.data(catalog), "ratings").sql
            unlisted = store.unlisted(engine, ratings)
    replaced = len(read.rows) - added
    return ItemsReport(
        added, replaced, read.skipped, read.columns, unlisted, retyped, read.left_out
    )


def text_columns(columns: dict[str, str]) -> list[str]:
    return [name for name, kind in columns.items() if is_text(kind) and name != "item_id"]


def vector_columns(columns: dict[str, str]) -> list[str]:
    """The columns that hold arrays of floats, given each column's type in the database."""
    return [name for name, kind in columns.items() if _VECTOR.fullmatch(kind)]


def _check_text_models(catalog: Catalog, columns: Iterable[str]) -> None:
    present = {column.lower() for column in columns}
    for name in catalog.models:
        for column in relations.declared(catalog, name)[1].get("columns") or ():
            if column.lower() not in present:
                raise RecsqlError(f"The model {name} reads {column}. Keep it, or drop that model.")


def _check_vector_models(installation: Installation, catalog: Catalog, lost: str) -> None:
    """A stored or fitted model, or a member of such a blend, must still find its vectors."""
    data = installation.data(catalog)
    for name in (*catalog.models, *catalog.fits):
        try:
            assert relations.scorer(catalog, data, name, *relations.declared(catalog, name)).recipe
        except RecsqlError:
            raise RecsqlError(
                f"The model {name} reads vectors, and this load would remove the column {lost}. "
                "Keep it, or drop that model."
            ) from None


def _accept_text_ids(installation: Installation, catalog: Catalog) -> None:
    if catalog.ids["item_id"] != "integer":
        return
    if catalog.origin:
        raise RecsqlError("These items have text ids, and the ratings table has integer ones.")
    id_types.widen(installation, catalog, ["item_id"])


def _align_columns(installation: Installation, staged: str, replace: bool) -> dict[str, str]:
    """Add the loaded columns to `items`, and widen any type that cannot hold the new values.
    Returns the stored name of each loaded column that is to be written."""
    engine, quote = installation.engine, installation.engine.dialect.quote
    table = engine.name(["items"])
    if replace:
        for name in engine.columns(table).keys() - {"item_id", "title"}:
            engine.run(f"alter table {table} drop column {quote(name)}")
    stored = {name.lower(): (name, kind) for name, kind in engine.columns(table).items()}
    names = {}
    for name, kind in engine.columns(staged).items():
        if name.lower() not in stored:
            names[name] = engine.fold(name)
            engine.run(f"alter table {table} add column {quote(names[name])} {kind}")
            continue
        names[name], old = stored[name.lower()]
        was_vector, is_vector = (bool(_VECTOR.fullmatch(one)) for one in (old, kind))
        if name == "item_id" or old == kind or (was_vector and is_vector):
            continue
        if not engine.value(f"select count({quote(name)}) from {staged}"):
            del names[name]
        elif was_vector or is_vector:
            _replace_column(installation, staged, name, names[name], kind)
        elif is_number(old) and is_number(kind):
            if is_integer(old) and not is_integer(kind):
                engine.retype(table, names[name], "double")
        elif not is_text(old):
            engine.retype(table, names[name], "varchar")
    if replace:
        engine.run(f"delete from {table}")
    return names


def _replace_column(
    installation: Installation, staged: str, loaded: str, stored: str, kind: str
) -> None:
    """No type holds both vectors and other values. So a column can change from one to the other
    only if the load has a new value for every item that has an old one."""
    engine, quote = installation.engine, installation.engine.dialect.quote
    table = engine.name(["items"])
    for (item,) in engine.run(
        f"select item_id from {table} as kept where kept.{quote(stored)} is not null "
        f"and not exists (select 1 from {staged} as t where t.{quote(loaded)} is not null "
        "and cast(t.item_id as varchar) = cast(kept.item_id as varchar)) limit 1"
    ).rows:
        raise RecsqlError(
            f"The column {stored} would mix vectors with other values: this load has one kind, and "
            f"item {item} has the other. Write every value as a list of numbers, such as "
            "[0.1, 0.2], and load them all at once."
        )
    engine.run(f"alter table {table} drop column {quote(stored)}")
    engine.run(f"alter table {table} add column {quote(stored)} {kind}")
