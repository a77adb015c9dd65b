"""The views and functions that recsql stores. All are made from sql/ and can be made again."""

from collections.abc import Iterator, Sequence

from recsql.engines.base import Engine, Function, Parameter
from recsql.errors import RecsqlError
from recsql.jobs.shortcuts import with_heaps
from recsql.models import ALGORITHMS, scoring
from recsql.models.filters import Filters
from recsql.models.scoring import Scorer
from recsql.plans.dialects import Raw
from recsql.plans.plan import Plan, Source, Step, step
from recsql.state import relations, role_functions
from recsql.state.catalog import Catalog
from recsql.state.installation import Installation

VIEWS = ("user_means", "item_means", "item_deviations", "item_similarities", "user_similarities")
VERBS = ("predict", "rank", "scores", "similar", "explain")
_INPUTS = ("ratings", "events", "items")


def input_view(catalog: Catalog, name: str) -> str:
    """Functions read through views with a name that no other installation has."""
    return f"recsql_{name}_{catalog.suffix}"


def define_views(installation: Installation, catalog: Catalog) -> None:
    engine = installation.engine
    if catalog.origin and not engine.can_store_view_of(catalog.origin.ratings.name):
        return
    if not catalog.origin and not engine.stores_ratings:
        return
    data = installation.data(catalog, engine.name_in_view)
    views = {}
    if catalog.origin:
        views["ratings"] = data.render("ratings")
        if catalog.origin.items and engine.can_store_view_of(catalog.origin.items.name):
            views["items"] = data.render("items")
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
        installation.engine.create_view(name, select, foreign=foreign, shared=name == "items")


def arguments(engine: Engine, catalog: Catalog, names: Sequence[str]) -> Step:
    """A function's arguments, read once: DuckDB pastes them in wherever they are named."""
    values = {n: Raw(engine.parameter(i, n)) for i, n in enumerate(names, 1)}
    select = "select " + ", ".join(f":{name} as recsql_{name}" for name in names)
    if guard := engine.copy_guard(marker(catalog)):
        select, values["guard"] = f"{select} where :guard", Raw(guard)
    return Step(select, values=values)


def marker(catalog: Catalog) -> str:
    return f"recsql_{catalog.suffix}"


def _functions(engine: Engine, catalog: Catalog, scorer: Scorer) -> Iterator[Function]:
    user, item = (f"{catalog.ids[f'{n}_id']}_id(recsql_{n}) as {n}_id" for n in ("user", "item"))
    types = scoring.column_types(scorer)
    declared = {"n": Parameter("n", "bigint", "10")} | {
        name: Parameter(name, "uuid_id" if catalog.ids[f"{name}_id"] == "uuid" else "id")
        for name in ("user", "item")
    }

    def function(
        verb: str, parameters: Sequence[str], plan: Plan, target: str, names: Sequence[str]
    ) -> Function:
        columns = {name: types[name] for name in names}
        casts = ", ".join(f"{plan.dialect.cast(Raw(c), t)} as {c}" for c, t in columns.items())
        order = "result.rank" if verb in ("rank", "similar", "explain") else ""
        plan = plan.bind(arguments=arguments(engine, catalog, parameters))
        if verb in ("rank", "scores"):
            plan = with_heaps(plan, "scores")
        body = plan.render(target, casts, order)
        neighbours = verb == "explain" and scorer.recipe.neighbour == "user"
        taken = [declared[name] for name in parameters]
        return Function(f"{scorer.name}_{verb}", taken, columns, body, shows_ratings=neighbours)

    n = Raw("(select recsql_n from _arguments)")
    own = step("select * from occasions where user_id = (select user_id from request)")
    pair = scorer.predictions(few=True).bind(
        scoring.ONE_PAIR, own_occasions=own, asked=step(f"select {user}, {item} from arguments")
    )
    yield function("predict", ("user", "item"), pair, "predictions", scoring.PREDICTION)
    yield function("explain", ("user", "item"), pair, "explanation", scoring.EXPLANATION)
    lists = scorer.lists(n, Filters(), few=True).bind(request=step(f"select {user} from arguments"))
    lists = lists.bind(own_occasions=own)
    yield function("rank", ("user", "n"), lists, "lists", scoring.LIST)
    everything = lists.set(depth=scoring.EVERY_ITEM)
    yield function("scores", ("user",), everything, "all_scores", scoring.PREDICTION)
    if scorer.has_similar:
        similar = scorer.similar(n, Filters(), few=True).bind(
            scoring.ONE_ITEM, asked=step(f"select {item} from arguments")
        )
        yield function("similar", ("item", "n"), similar, "its_neighbours", scoring.SIMILAR)


def _function_names(model: str) -> set[str]:
    return {*(f"{model}_{verb}" for verb in VERBS), *role_functions.function_names(model)}


def define_functions(installation: Installation, catalog: Catalog, name: str) -> None:
    """A model that cannot answer yet, such as an unfitted `ease`, has no functions."""
    engine = installation.engine
    if not engine.stores_functions:
        return
    data = installation.data(catalog, engine.stored_name)
    if engine.functions_need_views:
        data = data.bind({n: Source(engine.stored_name([input_view(catalog, n)])) for n in _INPUTS})
    fit = catalog.fits.get(name)
    tables = {s: engine.stored_name([t]) for s, t in fit.tables.items()} if fit else {}
    try:
        scorer = relations.scorer(catalog, data, name, *relations.declared(catalog, name), tables)
        functions = [] if scorer.needs_fit else list(_functions(engine, catalog, scorer))
        if functions and engine.has_granted():
            functions += role_functions.functions(engine, scorer)
    except RecsqlError:
        functions = []
    names = {function.name: "function" for function in functions}
    for unused in _function_names(name) - names.keys():
        installation.release(catalog, unused)
    installation.claim(catalog, names)
    for function in functions:
        engine.create_function(function)
    if fit and functions:
        shown = {f"{name}_{key}": fit.tables[s] for key, s in scorer.recipe.published.items()}
        views = {view: f"select * from {engine.name_in_view([t])}" for view, t in shown.items()}
        store_views(installation, catalog, views, foreign=False)
        fit.views = list(views)


def define(installation: Installation, catalog: Catalog) -> None:
    if guard := installation.engine.guard:
        installation.claim(catalog, {guard: "function"})
        installation.engine.create_guard()
    define_views(installation, catalog)
    for name in relations.model_names(catalog):
        define_functions(installation, catalog, name)


def undefine(installation: Installation, catalog: Catalog) -> None:
    """Drop what `define` made, as is needed before an id changes its type."""
    kinds = ("table",) if catalog.origin else ("table", "view")  # A view would lock its source.
    ours = {name for name, kind in catalog.objects.items() if kind in kinds}
    installation.engine.lock([name] for name in ours - {"recsql_catalog", "recsql_version"})
    functions = [
        name for model in relations.model_names(catalog) for name in _function_names(model)
    ]
    views = [*VIEWS, *(view for fit in catalog.fits.values() for view in fit.views)]
    for name in (*functions, *views, *(input_view(catalog, name) for name in _INPUTS), *_INPUTS):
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
