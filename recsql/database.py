"""`connect`, and the `Database` that it returns."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace as replaced
from typing import TYPE_CHECKING, Any, Literal, Self, TypeVar

from recsql import progress
from recsql.checks import checked, checked_scale, listed, public
from recsql.data import edits, install, loading, opening, other_sources, refitting, sources, store
from recsql.data.items import load_items
from recsql.data.reports import Choices, ItemsReport, LoadReport
from recsql.engines import open_engine
from recsql.engines.base import Rows, Tracer
from recsql.engines.options import Options
from recsql.errors import RecsqlError
from recsql.model import Model, Prediction
from recsql.models import DEFAULT_PREDICTOR, DEFAULT_RANKER, blend_settings
from recsql.models.text import token_settings
from recsql.serving import fitting, handles
from recsql.serving.handles import Handle
from recsql.serving.status import Status, status
from recsql.state import event_types, grants, names, relations
from recsql.state.installation import Installation
from recsql.text import classifier, views
from recsql.text.classifier import Classifier

if TYPE_CHECKING:
    import pandas as pd

T = TypeVar("T")


@checked
def connect(
    target: Any = None,
    *,
    schema: str | None = None,
    read_only: bool = False,
    memory_limit: str | None = None,
    compute: str = "local",
    create: bool = True,
    show_progress: bool = False,
    tracer: Tracer | None = None,
) -> "Database":
    """Open recsql in memory, a DuckDB file or connection, a SQLAlchemy URL or engine, or Spark.

    With `create=False`, a missing file or installation is an error. On PostgreSQL, `compute`
    says where jobs run: in an embedded DuckDB ("local"), or on the "server". A `tracer` is
    called with the text and the seconds of each statement that recsql runs.
    """
    how = Options(schema, read_only, memory_limit, compute, tracer)
    engine = open_engine(target, how, create=create)
    installation = Installation(engine, progress.bar if show_progress else progress.silent)
    try:
        opening.open_installation(installation, create=create, define_texts=views.define_all)
    except BaseException:
        engine.close()
        raise
    return Database(installation)


@public
class Database:
    """Ratings, items and models in one schema. One object may serve many threads."""

    def __init__(self, installation: Installation) -> None:
        self.installation = installation
        #: How the last `use` read its table.
        self.report: Choices | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self.installation.engine.close()

    def load(
        self,
        source: Any = None,
        *,
        table: str | None = None,
        duplicates: relations.Duplicates = "latest",
        counts: Literal["add", "replace"] | None = None,
        scale: tuple[float, float] | None = None,
        event_weights: Mapping[str, float] | None = None,
        replace: bool = False,
        items: Any = None,
        items_id: str | int | None = None,
        title: str | int | None = None,
        fit: refitting.Choice = None,
        **options: Any,
    ) -> LoadReport:
        """Add or update ratings from a file, DataFrame or Arrow table, in one transaction.

        With `table`, the source is another database's URL, and `items` may name a table there.
        `options` are user, item, rating, time, basket, event, wide, implicit and the others in
        docs/loading.md. Without a source, only `scale` and `event_weights` are set. Afterwards,
        fits that the load left materially stale are made again; `fit` forces or prevents that.
        """
        from recsql import reading

        installation, weights = self.installation, event_types.checked(event_weights)
        rules = loading.Rules(duplicates, counts, checked_scale(scale), weights, replace)
        installation.require_writable()
        catalog = installation.state().catalog
        store.require(installation, catalog)
        if items is None and (items_id, title) != (None, None):
            raise RecsqlError("--items-id and --title name columns of --items. Pass that too.")
        if source is None:
            report = loading.configure(
                installation, rules, has_options=bool(options or table) or items is not None
            )
            return refitting.after_load(installation, report, fit)
        bounds = rules.scale or (None if replace else catalog.scale)
        with installation.progress("Loading", None):
            # Both are read before either is stored, so that a bad file stops the whole call.
            rows = other_sources.fetched(source, table)
            items = other_sources.fetched_items(items, source if table else None)
            catalogue = None if items is None else _read_catalogue(items, items_id, title, options)
            read = _called(reading.read_ratings, rows, scale=bounds, **options)
            label = table or loading.label(source)
            report = loading.load(installation, read, replaced(rules, label=label))
            if catalogue:
                report = replaced(
                    report, catalogue=load_items(installation, catalogue, replace=replace)
                )
        report = refitting.after_load(installation, report, fit)
        if catalogue:
            fitting.link_new_items(installation)
        return report

    def load_items(
        self, source: Any, *, table: str | None = None, replace: bool = False, **options: Any
    ) -> ItemsReport:
        """Add or update titles and other attributes. `item=` and `title=` name those columns."""
        from recsql import reading

        self.installation.require_writable()
        read = _called(reading.read_items, other_sources.fetched(source, table), **options)
        report = load_items(self.installation, read, replace=replace)
        fitting.link_new_items(self.installation)
        return report

    def use(
        self,
        table: str | Sequence[str],
        *,
        user: str | int | Sequence[str | int] | None = None,
        item: str | int | None = None,
        rating: str | int | None = None,
        time: str | int | None = None,
        basket: str | int | None = None,
        event: str | int | None = None,
        event_weights: Mapping[str, float] | None = None,
        ignore: str | Sequence[str] | None = None,
        implicit: bool = False,
        unrated: float | None = None,
        duplicates: relations.Duplicates = "latest",
        scale: tuple[float, float] | None = None,
        items: str | Sequence[str] | None = None,
        items_id: str | None = None,
        title: str | None = None,
    ) -> Self:
        """Work on an existing table or view in place, and on a table of `items` if one is named.

        `report` then says which columns were chosen.
        """
        roles = {"user": user, "item": item, "rating": rating, "time": time, "basket": basket}
        weights = event_types.checked(event_weights)
        self.report = sources.use(
            self.installation,
            table,
            roles | {"event": event, "ignore": ignore},
            (items, items_id, title),
            sources.Rules(implicit, unrated, duplicates, checked_scale(scale), weights),
        )
        return self

    def rate(
        self,
        user: Any,
        item: Any,
        rating: float | None = None,
        *,
        event: str | int | None = None,
        time: Any = None,
    ) -> None:
        """Set a rating or, without one, count an interaction of the type `event`."""
        edits.rate(self.installation, user, item, rating, event, time)

    def unrate(self, user: Any, item: Any) -> bool:
        """Remove a rating or, if there is none, the interactions. Returns whether there was any."""
        return edits.unrate(self.installation, user, item)

    def forget(self, user: Any) -> int:
        """Clear a user from every table of ours. Returns the number of ratings removed."""
        return edits.forget(self.installation, user)

    def sql(self, query: str, params: Any = None) -> "pd.DataFrame":
        """Run any query. `params` fill the driver's placeholders."""
        return self.installation.engine.frame(_checked_query(query), _plain(params))

    def rows(self, query: str) -> Rows:
        """`sql` as plain `columns` and `rows`, without importing pandas."""
        return self.installation.engine.run_user(_checked_query(query))

    def model(self, algorithm_or_name: str, *, name: str | None = None, **settings: Any) -> Model:
        """A stored model; with settings, a private one; with `name`, one stored under that name.

        With `name`, the settings may include options of `rank`, which then shape all its lists.
        """
        if "models" in settings:
            settings["models"] = [*map(self._copied, blend_settings.entries(settings["models"]))]
        return Model(handles.find(self.installation, algorithm_or_name, name, settings))

    def _copied(self, model: Any) -> Any:
        """One of a blend's models, with the settings that it has now."""
        model = self.model(model) if isinstance(model, str) else model
        if not isinstance(model, Model):
            return model
        return {"name": model.name, "algorithm": model.algorithm, "settings": model.settings}

    def drop_model(self, name: Any) -> None:
        """Remove a named model, classifier or TF-IDF views, or a built-in model's fit."""
        names.drop(self.installation, str(getattr(name, "name", name)).lower())

    def classifier(
        self,
        name: str,
        labelled: Any = None,
        *,
        text: str | None = None,
        label: str | None = None,
        min_df: int = 1,
        stem: str | None = None,
        ngrams: int | None = None,
        encoding: str = "utf-8",
    ) -> Classifier:
        """Train a naive Bayes classifier on a table, file or DataFrame; or get a stored one."""
        name = names.check_name(name)
        if labelled is not None:
            settings = token_settings(min_df=min_df, stem=stem, ngrams=ngrams)
            classifier.train(self.installation, name, labelled, (text, label), settings, encoding)
        return Classifier(self.installation, name)

    def tfidf(
        self,
        name: str,
        table: str,
        *,
        id: str,
        text: str | Sequence[str],
        min_df: int = 1,
        stem: str | None = None,
        ngrams: int | None = None,
    ) -> list[str]:
        """Create the views `<name>_tokens`, `<name>_terms` and `<name>_tfidf` over text columns."""
        settings = token_settings(min_df=min_df, stem=stem, ngrams=ngrams)
        return views.create(self.installation, names.check_name(name), table, id, text, settings)

    def evaluate(self, models: Any = None, **options: Any) -> "pd.DataFrame":
        """Compare models on held-out rows. The options are in docs/evaluation.md."""
        from recsql.evaluation import evaluate

        return _called(evaluate, self.installation, models, **options)

    def tune(self, model: Any, **options: Any) -> Any:
        """Search a model's settings on a validation split, and store the best under a name."""
        from recsql.evaluation import tune

        return tune(self.installation, model, **options)

    def outcomes(self, table: str, days: float = 7, **options: Any) -> "pd.DataFrame":
        """What users did in the `days` after the lists in a table were written, with each model's
        gain over the control group. `options` are `hit_events`, `report` and `to`."""
        from recsql.evaluation import outcomes

        return _called(outcomes, self.installation, table, days=days, **options)

    def _default(self, name: str) -> Model:
        return Model(Handle(self.installation, name))

    def predict(self, user: Any, item: Any, **options: Any) -> Prediction:
        return self._default(DEFAULT_PREDICTOR).predict(user, item, **options)

    def predict_many(self, pairs: Any = None) -> "pd.DataFrame":
        return self._default(DEFAULT_PREDICTOR).predict_many(pairs)

    def rank(self, user: Any = None, n: int = 10, **options: Any) -> "pd.DataFrame":
        return self._default(DEFAULT_RANKER).rank(user, n, **options)

    def rank_all(self, n: int = 10, **options: Any) -> Any:
        return self._default(DEFAULT_RANKER).rank_all(n, **options)

    def rerank(self, user: Any, items: Any, **options: Any) -> "pd.DataFrame":
        return self._default(DEFAULT_RANKER).rerank(user, items, **options)

    def similar(self, item: Any, n: int = 10, **options: Any) -> "pd.DataFrame":
        return self._default(DEFAULT_RANKER).similar(item, n, **options)

    def similar_all(self, n: int = 10, **options: Any) -> Any:
        return self._default(DEFAULT_RANKER).similar_all(n, **options)

    def audience(self, item: Any, n: int = 10, **options: Any) -> "pd.DataFrame":
        return self._default(DEFAULT_RANKER).audience(item, n, **options)

    def explain(self, user: Any, item: Any, **options: Any) -> "pd.DataFrame":
        """Why the default ranker gives this item its place."""
        return self._default(DEFAULT_RANKER).explain(user, item, **options)

    def grant(self, role: str, *, trusted: bool = False) -> None:
        """Let a PostgreSQL role ask for recommendations, without reading anyone's ratings.

        Under row-level security, it gets a visitor's list for a user whose rows it may not see.
        A `trusted` role, such as a web server's, may ask about any user.
        """
        grants.grant(self.installation, role, trusted=trusted)

    def status(self) -> Status:
        return status(self.installation)

    def uninstall(self, *, delete_ratings: bool = False) -> list[str]:
        """Drop everything that recsql created, close this object, and return the names."""
        names = install.uninstall(self.installation, delete_ratings=delete_ratings)
        self.close()
        return names


def _checked_query(query: str) -> str:
    if not query.strip(" \n;"):
        raise RecsqlError(f"{query!r} is not a query.")
    return query


def _plain(params: Any) -> Any:
    """Parameters as drivers want them: an id taken from a DataFrame is a NumPy scalar."""

    def plain(value: Any) -> Any:
        return value.item() if getattr(value, "shape", None) == () else value

    if isinstance(params, Mapping):
        return {name: plain(value) for name, value in params.items()}
    return None if params is None else [plain(value) for value in listed(params)]


def _called(function: Callable[..., T], *arguments: Any, **options: Any) -> T:
    return checked(function)(*arguments, **options)


def _read_catalogue(
    source: Any, item: str | int | None, title: str | int | None, options: Mapping[str, Any]
) -> Any:
    """The items of a `load`. An error is reworded to name the options that `load` has."""
    from recsql import reading

    shared = {name: options[name] for name in ("encoding", "skip_bad") if name in options}
    try:
        return _called(reading.read_items, source, item=item, title=title, **shared)
    except RecsqlError as error:
        message = str(error).replace("--item ", "--items-id ")
        if "--d" in message:
            message += "\nThat is an option of `recsql load-items`."
        raise RecsqlError(message) from error
