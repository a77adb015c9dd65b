"""The views and functions that recsql stores. All are made from sql/ and can be made again."""

from dataclasses import replace

from recsql.engines.base import Engine, Function
from recsql.errors import RecsqlError
from recsql.models import ALGORITHMS
from recsql.models.scoring import Scorer
from recsql.plans.plan import Plan, Source
from recsql.state import health, relations, rights
from recsql.state.catalog import Catalog, Fit
from recsql.state.functions import VERBS, function_name, functions
from recsql.state.installation import Installation

VIEWS = ("user_means", "item_means", "item_deviations", "item_similarities", "user_similarities")
_INPUTS = ("ratings", "events", "timed_events", "items")


def input_view(catalog: Catalog, name: str) -> str:
    """Functions read through views with a name that no other installation has."""
    return f"recsql_{name}_{catalog.suffix}"


def _can_store_views(engine: Engine, catalog: Catalog) -> bool:
    if catalog.origin:
        return engine.can_store_view_of(catalog.origin.ratings.name)
    return engine.stores_ratings


def define_views(installation: Installation, catalog: Catalog) -> None:
    engine = installation.engine
    if not _can_store_views(engine, catalog):
        return
    data = installation.data(catalog, engine.name_in_view)
    views = {}
    if catalog.origin:
        views["ratings"] = data.render("ratings")
        if (items := catalog.origin.items) and engine.can_store_view_of(items.name):
            installation.claim(catalog, {"items": "view"})
            engine.create_items_view(
                items.name,
                items.columns,
                lambda table: installation.data(catalog, lambda _: table).render("items"),
            )
    for name in _INPUTS:
        if engine.functions_need_views:
            views[input_view(catalog, name)] = data.render(name)
        else:
            installation.release(catalog, input_view(catalog, name))
    defaults = data.set(**ALGORITHMS["user_knn"].complete({}))
    views |= {name: defaults.render(name) for name in VIEWS}
    store_views(installation, catalog, views, foreign=bool(catalog.origin))


def store_views(
    installation: Installation, catalog: Catalog, views: dict[str, str], *, foreign: bool = True
) -> None:
    installation.claim(catalog, dict.fromkeys(views, "view"))
    for name, select in views.items():
        installation.engine.create_view(name, select, foreign=foreign)


def _function_names(model: str) -> set[str]:
    return {function_name(model, verb) for verb in VERBS}


def _ready_scorer(engine: Engine, catalog: Catalog, data: Plan, name: str) -> Scorer | None:
    """A model that cannot answer yet, such as an unfitted `ease`, has no functions."""
    fit, options = relations.fit_of(catalog, name), relations.list_options(catalog, name)
    tables = {s: engine.stored_name([t]) for s, t in fit.tables.items()} if fit else {}
    try:
        scorer = relations.scorer(
            catalog, data, name, *relations.declared(catalog, name), tables, options
        )
        return None if scorer.needs_fit else scorer
    except RecsqlError:
        return None


def define_functions(installation: Installation, catalog: Catalog, *models: str) -> None:
    engine = installation.engine
    if not engine.stores_functions:
        return
    define_status(installation, catalog)
    data = installation.data(catalog, engine.stored_name)
    if engine.functions_need_views:
        data = data.bind({n: Source(engine.stored_name([input_view(catalog, n)])) for n in _INPUTS})
    scorers = list(filter(None, (_ready_scorer(engine, catalog, data, name) for name in models)))
    for_roles = engine.has_granted()
    made = [f for each in scorers for f in functions(engine, catalog, each, for_roles=for_roles)]
    names = {function.name: "function" for function in made}
    for unused in set[str]().union(*map(_function_names, models)) - names.keys():
        installation.release(catalog, unused)
    installation.claim(catalog, names)
    for function in made:
        engine.create_function(function)
    for scorer in scorers:
        if fit := relations.fit_of(catalog, scorer.name):
            _publish(installation, catalog, scorer, fit)


def _publish(installation: Installation, catalog: Catalog, scorer: Scorer, fit: Fit) -> None:
    """The views of what a fit has learned."""
    engine = installation.engine
    name = engine.name_in_view
    shown = replace(scorer, tables={s: Source(name([t])) for s, t in fit.tables.items()}).plan
    published = scorer.recipe.published
    views = {f"{scorer.name}_{key}": shown.render(stage) for key, stage in published.items()}
    # PostgreSQL cannot replace a view by one with other columns, as a new signal brings.
    for view in views.keys() & catalog.objects.keys() if engine.guard else ():
        old, new = engine.columns(engine.name([view])), engine.columns(f"({views[view]})")
        if list(old) != list(new):
            installation.release(catalog, view)
    store_views(installation, catalog, views, foreign=False)
    fit.views = list(dict.fromkeys([*fit.views, *views]))


def define_status(installation: Installation, catalog: Catalog) -> None:
    """The view holds the time of each fit, so it must be defined again after every fit."""
    engine = installation.engine
    if not _can_store_views(engine, catalog):
        return
    select = health.query(
        catalog, installation.data(catalog, engine.name_in_view), engine.name_in_view
    )
    if engine.guard:
        installation.claim(catalog, {health.FUNCTION: "function"})
        engine.create_function(Function(health.FUNCTION, [], health.COLUMNS, select))
        select = f"select * from {engine.name([health.FUNCTION])}()"
    store_views(installation, catalog, {health.VIEW: select})


def define_guard(installation: Installation, catalog: Catalog) -> None:
    """The checks that every view and function makes on its caller, on an engine with roles."""
    engine = installation.engine
    if engine.guard:
        installation.claim(catalog, engine.guard)
        engine.create_guard(rights.owned(engine, catalog), rights.queries(engine, catalog))


def define(installation: Installation, catalog: Catalog) -> None:
    define_guard(installation, catalog)
    define_views(installation, catalog)
    define_functions(installation, catalog, *relations.model_names(catalog))


def undefine(installation: Installation, catalog: Catalog) -> None:
    """Drop what `define` made, as is needed before an id changes its type."""
    kinds = ("table",) if catalog.origin else ("table", "view")  # A view would lock its source.
    ours = {name for name, kind in catalog.objects.items() if kind in kinds}
    installation.engine.lock([name] for name in ours - {"recsql_catalog", "recsql_version"})
    names = [name for model in relations.model_names(catalog) for name in _function_names(model)]
    views = [*VIEWS, *(view for fit in catalog.fits.values() for view in fit.views)]
    for name in (*names, *views, *(input_view(catalog, name) for name in _INPUTS), *_INPUTS):
        if catalog.objects.get(name) != "table":
            installation.release(catalog, name)


def drop_fits(installation: Installation, catalog: Catalog, *names: str) -> None:
    """The models' functions must be defined again afterwards."""
    for name in names:
        if fit := catalog.fits.pop(name, None):
            installation.engine.lock([table] for table in fit.tables.values())
            for table in (*fit.views, *fit.tables.values()):
                installation.release(catalog, table)


def drop_all_fits(installation: Installation, catalog: Catalog) -> None:
    drop_fits(installation, catalog, *catalog.fits)
    catalog.epoch += 1
