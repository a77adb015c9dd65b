"""The answers of `answers`, for a role that may ask for them but cannot read the data."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from recsql import ids
from recsql.engines.base import Engine, Rows
from recsql.errors import RecsqlError
from recsql.jobs.runner import CANNOT_READ, Runner
from recsql.models import scoring
from recsql.models.filters import Filters, check_n
from recsql.models.scoring import Scorer
from recsql.models.similar import similar_items
from recsql.plans.dialects import Raw
from recsql.plans.plan import Source
from recsql.serving import answers
from recsql.state import role_functions
from recsql.state.installation import State

T = TypeVar("T")


def is_needed(engine: Engine, state: State, stored: str | None) -> bool:
    """Whether this role lacks a table that answers are made from, those of a `stored` fit too.
    That is an error unless stored functions can answer instead."""
    if (key := ("unreadable", stored)) not in state.cache:
        origin, fit = state.catalog.origin, state.catalog.fits.get(stored or "")
        tables = [[name] for name in (fit.tables.values() if fit else ())]
        if origin:
            tables += [origin.ratings.name, origin.items.name if origin.items else ["items"]]
        else:
            tables += [["ratings"], ["recsql_events"], ["items"]]
        state.cache[key] = not engine.can_read(tables)
    if state.cache[key] and not (stored and role_functions.are_stored(state.catalog)):
        raise RecsqlError(CANNOT_READ)
    return bool(state.cache[key])


def routed(ask: Callable[..., T], runner: Runner) -> Callable[..., T]:
    """The function of this module that stands in for `ask`, where one must."""
    return _ANSWERS.get(ask, ask) if runner.granted else ask


def _call(
    engine: Engine,
    scorer: Scorer,
    verb: str,
    arguments: Mapping[str, object],
    on: Mapping[str, bool] | None = None,
) -> str:
    """An argument that is a query runs with the caller's rights, before the function starts."""
    dialect, types = engine.dialect, role_functions.parameter_types(scorer)
    cells = []
    for name in role_functions.PARAMETERS[verb]:
        if isinstance(value := arguments.get(name), list):
            value = Raw(f"array[{', '.join(map(dialect.literal, value))}]")
        element, brackets, _ = types[name].partition("[]")
        cells.append(f"cast({dialect.literal(value)} as {dialect.type(element)}{brackets})")
    function = engine.name([role_functions.function_name(scorer.name, verb, on or {})])
    return f"{function}({', '.join(cells)})"


def _titled(engine: Engine, call: str, *, wanted: bool = True) -> Rows:
    """The function's last column is `title`, which stays only when there are items."""
    found = engine.run(f"select * from {call}")
    if wanted and (
        any(row[-1] is not None for row in found.rows)
        or engine.run(f"select 1 from {engine.name(['items'])} limit 1").rows
    ):
        return found
    return Rows(found.columns[:-1], [row[:-1] for row in found.rows])


def _asker(scorer: Scorer, user: object, history: Any) -> dict[str, object]:
    arguments: dict[str, object] = {"user": answers.user_id(scorer, user)}
    if history is not None:
        rows = answers.history_rows(scorer, history)
        arguments |= {"items": [row[0] for row in rows], "ratings": [row[1] for row in rows]}
    return arguments


def _pair(scorer: Scorer, user: object, item: object, history: Any) -> dict[str, object]:
    if user is None and history is None:
        raise RecsqlError("Name a user, or give a history.")
    return _asker(scorer, user, history) | {"item": ids.convert(item, scorer.ids["item_id"])}


def _filters(engine: Engine, scorer: Scorer, filters: Filters) -> dict[str, object]:
    def array(column: str, rows: str) -> Raw:
        return Raw(f"array(select {column} from {rows} as t order by item_id)")

    plan = scorer.data.bind(items=Source(engine.name(["items"])))
    filters = filters.on(engine, plan)
    plan, tests = filters.tests(plan, scorer.ids["item_id"])
    arguments: dict[str, object] = {"min_ratings": filters.min_ratings or None}
    for name in {chosen for _, chosen in tests} & {"matching", "offered", "excluded"}:
        arguments[name] = array("item_id", f"({plan.render(name)})")
    if filters.max_per:
        groups = filters.groups(plan).sql
        arguments |= {"grouped": array("item_id", groups), "groups": array("item_group", groups)}
        arguments["max_per"] = filters.max_per[1]
    return arguments


def rank(
    runner: Runner, scorer: Scorer, user: object, n: int, history: Any, filters: Filters
) -> Rows:
    engine, repeats = runner.engine, scorer.repeats(filters)
    arguments = _asker(scorer, user, history) | _filters(engine, scorer, filters)
    arguments |= {"n": filters.depth(check_n(n)), "include_rated": repeats}
    if by_event := filters.exclude_events is not None:
        arguments["barring"] = filters.barred(scorer.facts)
    on = {"own_items": repeats or by_event, "reasons": filters.reasons}
    call = _call(engine, scorer, "rank", arguments, on | {"max_per": bool(filters.max_per)})
    return answers.later(_titled(engine, call), filters.offset)


def similar(runner: Runner, scorer: Scorer, item: object, n: int, filters: Filters) -> Rows:
    engine, on = runner.engine, {"max_per": bool(filters.max_per)}
    similar_items(scorer, n, Filters())  # refuses a model that has none
    arguments = {"item": ids.convert(item, scorer.ids["item_id"]), "n": filters.depth(check_n(n))}
    call = _call(engine, scorer, "similar", _filters(engine, scorer, filters) | arguments, on)
    return answers.later(_titled(engine, call), filters.offset)


def explain(
    runner: Runner, scorer: Scorer, user: object, item: object, history: Any, repeats: bool
) -> Rows:
    if repeats and scorer.recipe.for_repeats:
        raise RecsqlError(CANNOT_READ)
    call = _call(runner.engine, scorer, "explain", _pair(scorer, user, item, history))
    return _titled(runner.engine, call, wanted=scorer.recipe.neighbour == "item")


def predict(runner: Runner, scorer: Scorer, user: object, item: object, history: Any) -> Rows:
    pair = _pair(scorer, user, item, history)
    call = _call(runner.engine, scorer, "predict", pair)
    known = user is not None and ids.convert(user, scorer.ids["user_id"]) is not None
    shown = pair["user"] if known else user, item if pair["item"] is None else pair["item"]
    scores = runner.engine.run(f"select * from {call}").rows[0]
    return Rows(list(scoring.PREDICTION), [(*shown, *scores)])


def predict_many(runner: Runner, scorer: Scorer, pairs: Source) -> Rows:
    """The scores of `pairs`, in order of their `seq`."""
    call = _call(runner.engine, scorer, "predict", {"user": Raw("user_id"), "item": Raw("item_id")})
    return runner.engine.run(f"select t.* from {pairs.sql} as pairs, {call} as t order by seq")


def is_known(runner: Runner, scorer: Scorer, column: str, value: object) -> bool:
    """The role cannot tell, so no id is reported as unknown."""
    return True


_ANSWERS: dict[object, Callable[..., Any]] = {
    answers.rank: rank,
    answers.similar: similar,
    answers.explain: explain,
    answers.predict: predict,
    answers.is_known: is_known,
}
