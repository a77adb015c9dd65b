"""A Bernoulli naive Bayes classifier, stored as three small tables and a function."""

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

from recsql.checks import public
from recsql.engines.base import Function, Parameter
from recsql.errors import RecsqlError
from recsql.jobs.job import Job
from recsql.models.text import token_steps
from recsql.plans.dialects import Dialect, Raw
from recsql.plans.plan import Plan, Source, step
from recsql.state import arguments, functions, names, relations
from recsql.state.catalog import Catalog, TextModel
from recsql.state.installation import Installation
from recsql.text import labelled

if TYPE_CHECKING:
    import pandas as pd

_STORED = ("vocabulary", "term_chances", "label_priors")


def text_plan(dialect: Dialect, model: TextModel, name: Callable[[Sequence[str]], str]) -> Plan:
    """The plan for a text model, which reads its stored tables. The caller binds `documents`."""
    tables = {stage: Source(name([table])) for stage, table in model.tables.items()}
    plain_labels = frozenset() if model.label_type == "varchar" else frozenset({"label"})
    return Plan(dialect, token_steps(model.settings) | tables, model.settings, plain_labels)


def store_tables(
    installation: Installation,
    catalog: Catalog,
    name: str,
    model: TextModel,
    queries: dict[str, str],
) -> None:
    """Store `model` and its tables, replacing any earlier text model of that name."""
    engine, old = installation.engine, catalog.texts.get(name)
    is_model = name in relations.model_names(catalog)
    if is_model or (old and (old.table is None) != (model.table is None)):
        raise RecsqlError(f"{name} is in use. Choose another name, or drop it with drop_model.")
    if old and (old.label_type != model.label_type or old.tables.keys() - queries.keys()):
        names.drop_text(installation, catalog, name)
    tables = {stage: installation.table_name(catalog, f"{name}_text", stage) for stage in queries}
    existing = set(catalog.objects)
    installation.claim(catalog, dict.fromkeys(tables.values(), "table"))
    for stage, table in tables.items():
        engine.publish(engine.name([table]), queries[stage], exists=table in existing)
    model.tables |= tables
    catalog.texts[name] = model


def train(
    installation: Installation,
    name: str,
    source: Any,
    columns: tuple[str | None, str | None],
    settings: dict[str, Any],
    encoding: str,
) -> None:
    engine = installation.engine
    installation.require_writable()
    if not engine.stores_functions:
        raise RecsqlError("Classifiers run on DuckDB and PostgreSQL.")
    with engine.exclusive(), Job(engine, installation.progress) as job:
        documents = labelled.documents(job, source, *columns, encoding)
        kind = engine.columns(documents.sql)["label"]
        label_type = "boolean" if "bool" in kind else "bigint" if "int" in kind else "varchar"
        label = engine.dialect.cast(Raw("label"), label_type)
        label = f"trim({label})" if label_type == "varchar" else label
        model = TextModel(settings, label_type=label_type)
        plan = text_plan(engine.dialect, model, engine.name).bind(
            documents=Source(f"(select id, text, {label} as label from {documents.sql} as t)")
        )
        plan = job.compute(plan, "label_sizes")
        if job.count(plan, "label_sizes") < 2:
            raise RecsqlError("A classifier needs examples of at least two labels.")
        for stage in ("term_counts", *_STORED):
            plan = job.compute(plan, stage)
        queries = {
            stage: plan.render(stage) for stage in (*_STORED, "stems") if stage in plan.nodes
        }
        with installation.change() as catalog:
            store_tables(installation, catalog, name, model, queries)
            define_function(installation, catalog, name)


def define_function(installation: Installation, catalog: Catalog, name: str) -> None:
    engine, model = installation.engine, catalog.texts[name]
    plan = text_plan(engine.dialect, model, engine.stored_name).bind(
        arguments=arguments.read_once(engine, ["message"]),
        documents=step("select 1 as id, cast(recsql_message as varchar) as text from arguments"),
    )
    columns = {"label": model.label_type, "probability": "double"}
    installation.claim(catalog, {f"{name}_classify": "function"})
    body = plan.render("classifications", ", ".join(columns))
    body = functions.guarded(engine, catalog, body)
    message = Parameter("message", "varchar")
    engine.create_function(Function(f"{name}_classify", [message], columns, body))


@public
class Classifier:
    """A stored classifier. Get one from `Database.classifier`."""

    def __init__(self, installation: Installation, name: str) -> None:
        self.installation, self.name = installation, name
        self._plan()

    def _plan(self) -> Plan:
        engine, texts = self.installation.engine, self.installation.state().catalog.texts
        stored = [name for name, model in texts.items() if model.table is None]
        if self.name not in stored:
            known = f"Classifiers: {', '.join(stored)}" if stored else "Train one on labelled texts"
            raise RecsqlError(f"There is no classifier {self.name!r}. {known}.")
        return text_plan(engine.dialect, texts[self.name], engine.name)

    def predict(self, texts: str | Iterable[str | None]) -> "pd.DataFrame":
        """A row per text, in order: its likeliest `label`, and that label's `probability`."""
        import pandas as pd
        import pyarrow as pa

        if isinstance(texts, pd.DataFrame):
            raise RecsqlError('Pass a column of texts, such as frame["text"], not a whole table.')
        given = pd.Series([texts] if isinstance(texts, str) else texts, dtype="string")
        words = pa.array(given.fillna("").str.replace("\0", " ").tolist(), pa.string())
        engine = self.installation.engine
        with Job(engine, self.installation.progress) as job:
            documents = job.spread(pa.table({"id": pa.arange(0, len(given)), "text": words}))
            plan = self._plan().bind(documents=documents)
            result = engine.arrow(plan.render("classifications", "label, probability", "id"))
        frame: pd.DataFrame = result.to_pandas().set_index(given.index)
        return frame

    def texts_in(self, file: str, *, text: str | None = None, encoding: str = "utf-8") -> list[Any]:
        """The texts in a file's column, to pass to `predict`."""
        return labelled.texts_in(file, text, encoding)

    def vocabulary(self) -> "pd.DataFrame":
        """A row per term, with its number of training documents and its idf."""
        engine = self.installation.engine
        query = self._plan().render("vocabulary", order="term" + engine.dialect.byte_order)
        frame: pd.DataFrame = engine.arrow(query).to_pandas()
        return frame
