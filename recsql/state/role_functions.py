"""The functions through which a granted role's Python calls reach data that it cannot read.

They run with their owner's rights, so they take values and never SQL: the caller works out its
own `where` on `items`, and passes the ids. They are stored once a role has been granted.
"""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import cast

from recsql import ids
from recsql.engines.base import Engine, Function, Parameter
from recsql.models import DEFAULT_PREDICTOR, pages, scoring
from recsql.models.scoring import Scorer
from recsql.models.similar import ONE_ITEM, similar_items
from recsql.plans.dialects import Raw
from recsql.plans.plan import Nodes, Plan, Source, Step, step
from recsql.state.catalog import Catalog
from recsql.state.functions import PassedFilters

_ASKER = ("user", "items", "ratings")
_FILTERS = ("matching", "offered", "excluded", "min_ratings", "grouped", "groups", "max_per")
PARAMETERS = {
    "predict": (*_ASKER, "item"),
    "explain": (*_ASKER, "item"),
    "rank": (*_ASKER, "n", *_FILTERS, "include_rated", "barring"),
    "similar": ("item", "n", *_FILTERS),
}
COLUMNS = {
    "predict": scoring.PREDICTION[2:],
    "explain": (*scoring.EXPLANATION, "title"),
    "rank": (*scoring.LIST, "title"),
    "similar": (*scoring.SIMILAR, "title"),
}
#: The options that change a plan's shape. A verb has a function for each choice of them.
SWITCHES = {
    "predict": (),
    "explain": (),
    "rank": ("own_items", "reasons", "max_per"),
    "similar": ("max_per",),
}


def function_name(model: str, verb: str, on: Mapping[str, bool]) -> str:
    return f"recsql_{model}_{verb}" + "".join(f"_{on[switch]:d}" for switch in SWITCHES[verb])


def _variants() -> Iterator[tuple[str, dict[str, bool]]]:
    for verb, switches in SWITCHES.items():
        for choice in itertools.product((False, True), repeat=len(switches)):
            yield verb, dict(zip(switches, choice, strict=True))


def function_names(model: str) -> list[str]:
    return [function_name(model, *variant) for variant in _variants()]


def are_stored(catalog: Catalog) -> bool:
    return function_name(DEFAULT_PREDICTOR, "predict", {}) in catalog.objects


def parameter_types(scorer: Scorer) -> dict[str, str]:
    user, item = (ids.SQL_TYPES[scorer.ids[column]] for column in ("user_id", "item_id"))
    return {
        **{"user": user, "item": item, "ratings": "double[]", "groups": "bigint[]"},
        **{"include_rated": "boolean", "barring": "varchar[]"},
        **dict.fromkeys(("n", "min_ratings", "max_per"), "bigint"),
        **dict.fromkeys(("items", "matching", "offered", "excluded", "grouped"), f"{item}[]"),
    }


def _rows(**cells: str) -> Source:
    return Source(f"(select {', '.join(f'{cell} as {name}' for name, cell in cells.items())})")


def _filters(on: Mapping[str, bool], passed: Mapping[str, Raw]) -> PassedFilters:
    arrays = {name: f"unnest({parameter})" for name, parameter in passed.items()}
    relations: Nodes = {n: _rows(item_id=arrays[n]) for n in ("matching", "offered", "excluded")}
    relations["established"] = Step("established_items", values=passed)
    relations["item_groups"] = _rows(item_id=arrays["grouped"], item_group=arrays["groups"])
    optional = {"matching": "matching", "established": "min_ratings", "offered": "offered"}
    filters = PassedFilters(
        include_rated=False,
        reasons=on.get("reasons", False),
        passed=relations,
        excludes_none=f"{passed['excluded']} is null",
        absent={name: f"{passed[parameter]} is null" for name, parameter in optional.items()},
    )
    filters.max_per = ("", passed["max_per"]) if on["max_per"] else None
    if on.get("own_items"):
        relations["barring"] = _rows(event=arrays["barring"])
        filters.exclude_events, filters.include_rated = (), cast("bool", passed["include_rated"])
    return filters


def _for_asker(plan: Plan, passed: Mapping[str, Raw]) -> Plan:
    """The history is the one in the arrays or, if they are null, the user's stored one."""
    user, items = passed["user"], passed["items"]
    return plan.set(user=user, is_stored=Raw(f"{items} is null")).bind(
        request=_rows(user_id=user),
        supplied=_rows(
            user_id=user,
            item_id=f"unnest({items})",
            value=f"unnest({passed['ratings']})",
            turn=f"generate_subscripts({items}, 1)",
        ),
        own_occasions="one_user",
        stored_history=step("history"),
        history=step(
            "select * from stored_history where :is_stored union all select * from supplied_history"
        ),
    )


def _plan(scorer: Scorer, verb: str, on: Mapping[str, bool], passed: Mapping[str, Raw]) -> Plan:
    """Binds `titled`, or `predictions`."""
    if verb in ("predict", "explain"):
        plan = _for_asker(scorer.predictions(few=True).bind(scoring.ONE_PAIR), passed)
        plan = plan.bind(asked=_rows(user_id=passed["user"], item_id=passed["item"]))
        if scorer.recipe.neighbour == "item":
            return scoring.with_titles(plan, "explanation", "other_id")
        return plan.bind(titled=step("select explanation.*, null as title from explanation"))
    filters = _filters(on, passed)
    if verb == "similar":
        plan = similar_items(scorer, passed["n"], filters, few=True)
        plan = plan.bind(ONE_ITEM, asked=_rows(item_id=passed["item"]))
        return scoring.with_titles(plan, "its_neighbours")
    plan = _for_asker(scorer.lists(passed["n"], filters, few=True), passed)
    plan = scorer.narrowed(plan, scorer.recipe.own_side, "history")
    return scoring.with_titles(pages.page(scorer, plan, filters), "page")


def _function(engine: Engine, scorer: Scorer, verb: str, on: Mapping[str, bool]) -> Function:
    names: Sequence[str] = PARAMETERS[verb]
    passed = {name: Raw(engine.parameter(place, name)) for place, name in enumerate(names, 1)}
    taken, types = parameter_types(scorer), scoring.column_types(scorer)
    shown = (*scoring.LIST, *scoring.REASON, "title") if on.get("reasons") else COLUMNS[verb]
    columns = {column: types[column] for column in shown}
    casts = ", ".join(f"{engine.dialect.cast(Raw(c), t)} as {c}" for c, t in columns.items())
    target, order = ("predictions", "") if verb == "predict" else ("titled", "result.rank")
    return Function(
        function_name(scorer.name, verb, on),
        [Parameter(name, taken[name]) for name in names],
        columns,
        _plan(scorer, verb, on, passed).render(target, casts, order),
        shows_ratings=verb == "explain" and scorer.recipe.neighbour == "user",
    )


def functions(engine: Engine, scorer: Scorer) -> list[Function]:
    wanted = (each for each in _variants() if each[0] != "similar" or scorer.has_similar)
    return [_function(engine, scorer, *variant) for variant in wanted]
