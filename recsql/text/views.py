"""TF-IDF views over text columns of any table."""

from collections.abc import Callable, Sequence
from typing import Any

from recsql.checks import listed
from recsql.errors import RecsqlError
from recsql.jobs.job import Job
from recsql.models.text import joined_text
from recsql.plans.plan import Plan, Source
from recsql.state import definitions
from recsql.state.catalog import Catalog, ForeignTable, TextModel
from recsql.state.installation import Installation
from recsql.text.classifier import define_function, store_tables, text_plan

_VIEWS = {"tokens": "term_counts", "terms": "vocabulary", "tfidf": "tfidf"}


def _plan(
    installation: Installation, model: TextModel, name: Callable[[Sequence[str]], str]
) -> Plan:
    dialect, table = installation.engine.dialect, model.table
    assert table
    key, text = dialect.quote(table.columns["id"]), joined_text(dialect, table.others)
    documents = Source(f"(select {key} as id, {text} as text from {name(table.name)} as t)")
    return text_plan(dialect, model, name).bind(documents=documents)


def create(
    installation: Installation, name: str, table: str, key: str, text: Any, settings: dict[str, Any]
) -> list[str]:
    from recsql.reading.columns import find_column

    engine = installation.engine
    installation.require_writable()
    if not (found := engine.find(table)):
        raise RecsqlError(f"There is no table or view {table}.")
    names = list(engine.columns(engine.name(found)))
    key = find_column(names, key, label=table, option="id")
    texts = [find_column(names, column, label=table, option="text") for column in listed(text)]
    model = TextModel(settings, table=ForeignTable(found, {"id": key}, others=texts))
    with engine.exclusive(), Job(engine, installation.progress) as job:
        queries = {}
        if settings["stem"]:
            plan = job.compute(_plan(installation, model, engine.name), "stems")
            queries["stems"] = plan.render("stems")
        with installation.change() as catalog:
            store_tables(installation, catalog, name, model, queries)
            define_views(installation, catalog, name)
    return [f"{name}_{suffix}" for suffix in _VIEWS]


def define_views(installation: Installation, catalog: Catalog, name: str) -> None:
    plan = _plan(installation, catalog.texts[name], installation.engine.name_in_view)
    views = {f"{name}_{suffix}": plan.render(relation) for suffix, relation in _VIEWS.items()}
    definitions.store_views(installation, catalog, views)


def define_all(installation: Installation, catalog: Catalog) -> None:
    """Define every classifier's function and every set of TF-IDF views again. Views whose source
    table is gone are skipped."""
    for name, model in catalog.texts.items():
        if model.table is None:
            define_function(installation, catalog, name)
        elif installation.engine.locate(model.table.name):
            define_views(installation, catalog, name)
