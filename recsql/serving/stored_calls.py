"""The answers of `answers.py`, from a model's stored functions.

A granted role has no other way to them. On PostgreSQL everyone else gains too, since a function
is planned only once per session.
"""

from collections.abc import Mapping
from typing import Any

from recsql import ids
from recsql.engines.base import Engine, Rows
from recsql.errors import RecsqlError
from recsql.ids import Id
from recsql.jobs.runner import CANNOT_READ, Runner
from recsql.lists import caps, own_items, pipeline, rules, steps
from recsql.lists.options import ListOptions
from recsql.lists.similar import require_neighbours
from recsql.models import DEFAULT_PREDICTOR, scoring
from recsql.models.scoring import Scorer
from recsql.plans.dialects import Raw
from recsql.plans.plan import Plan, Source, step
from recsql.serving import answers
from recsql.state import arguments, functions, relations
from recsql.state.installation import State

# The options that every public function of lists takes, or that need no function.
_PUBLIC_OPTIONS = {"candidates", "exclude", "offset", "reasons", "include_rated", "exclude_events"}
_AS_CANDIDATES = step(
    "select 0 as user_id, item_id, 0 as raw_score, support, 0 - rank as sort_score, 1 as tier "
    "from called"
)


def is_granted(engine: Engine, state: State, stored: str | None) -> bool:
    """Whether this role lacks a table that answers are made from, those of a `stored` fit too.
    That is an error unless stored functions can answer instead."""
    if (key := ("unreadable", stored)) not in state.cache:
        origin, fit = state.catalog.origin, relations.fit_of(state.catalog, stored or "")
        tables = [[name] for name in (fit.tables.values() if fit else ())]
        if origin:
            tables += [origin.ratings.name, origin.items.name if origin.items else ["items"]]
        else:
            tables += [["ratings"], ["recsql_events"], ["items"]]
        state.cache[key] = not engine.can_read(tables)
    has_functions = functions.function_name(DEFAULT_PREDICTOR, "any_list") in state.catalog.objects
    if state.cache[key] and not (stored and has_functions):
        raise RecsqlError(CANNOT_READ)
    return bool(state.cache[key])


def _call(engine: Engine, scorer: Scorer, verb: str, given: Mapping[str, object]) -> str:
    """An argument that is a query runs with the caller's rights, before the function starts."""
    dialect, declared = engine.dialect, arguments.parameters(scorer)
    cells = []
    for name in functions.VERBS[verb].parameters:
        if isinstance(value := given.get(name), list):
            value = Raw(f"array[{', '.join(map(dialect.literal, value))}]")
        kind = "varchar" if declared[name].type.endswith("id") else declared[name].type
        element, brackets, _ = kind.partition("[]")
        cells.append(f"cast({dialect.literal(value)} as {dialect.type(element)}{brackets})")
    return f"{engine.name([functions.function_name(scorer.name, verb)])}({', '.join(cells)})"


def _caller_plan(runner: Runner, scorer: Scorer) -> Plan:
    """The items as the caller may read them."""
    if runner.granted:
        return scorer.data.bind(items=Source(runner.engine.name(["items"])))
    return scorer.data


def _titled(runner: Runner, plan: Plan, rows: str, column: str = "item_id") -> Rows:
    """A function's rows in their order, with `title` if there are items."""
    items = plan.reference("items")
    listed = f"item_id = any(array(select {column} from answer))"
    found = runner.engine.run_brief(
        f"with answer as (select *, row_number() over () as place from {rows} as called) "
        f"select answer.*, items.title, exists (select 1 from {items} as items) from answer "
        f"left join (select item_id, title from {items} as items where {listed}) as items "
        f"on answer.{column} = items.item_id order by answer.place"
    )
    if found.rows:
        has_items = found.rows[0][-1]
    else:
        has_items = runner.engine.value(f"select 1 from {items} as items limit 1")
    if has_items:
        return Rows([*found.columns[:-3], "title"], [(*row[:-3], row[-2]) for row in found.rows])
    return Rows(found.columns[:-3], [row[:-3] for row in found.rows])


def _history(scorer: Scorer, history: Any) -> dict[str, object]:
    if history is None:
        return {}
    rows = answers.history_rows(scorer, history)
    return {"items": [item for item, _ in rows], "ratings": [value for _, value in rows]}


def _chosen_items(
    runner: Runner, scorer: Scorer, plan: Plan, options: ListOptions, asked: Id | None
) -> dict[str, Any]:
    """The arguments that say which items may be listed for a user, or beside an item. The
    caller's own SQL becomes the ids that it selects."""
    given: dict[str, Any] = {}
    for name in options.keys() & {"candidates", "exclude"}:
        found = (ids.convert(item, scorer.ids["item_id"]) for item in options[name])
        given[name] = [item for item in found if item is not None]
    theirs, queries = plan.dialect.literal(asked), []

    def items_in(name: str) -> str:
        rows, typed = rules.pair_rows(name, options[name], scorer)
        pairs = plan.bind(source=rows, pairs=typed)
        return f"{pairs.render('pairs', 'item_id')} where user_id = {theirs}"

    if (where := options.get("where")) and rules.mentions_this(where, plan.dialect):
        items = plan.reference("items")
        queries.append(
            f"select passing.item_id from {items} as this, lateral (select item_id from {items} "
            f"as items where (\n{where}\n)) as passing where this.item_id = {theirs}"
        )
    elif where is not None:
        queries.append(rules.matching_items(plan, where))
    if "allow" in options:
        queries.append(items_in("allow"))
    if options.get("min_ratings"):
        queries.append(f"select * from {_call(runner.engine, scorer, 'established', options)}")
    if queries:
        given["matching"] = Raw(f"array({' intersect '.join(f'({q})' for q in queries)})")
    if "deny" in options:
        denied = runner.engine.run(items_in("deny")).rows
        given["exclude"] = [*given.get("exclude", ()), *(item for (item,) in denied)]
    return given


def _page(
    runner: Runner,
    scorer: Scorer,
    plan: Plan,
    call: str,
    columns: tuple[str, ...],
    n: int,
    options: ListOptions,
) -> Rows:
    """The part of a function's list that is shown. A cap is applied here, to the whole list."""
    plan = plan.bind(called=Source(call), kept="called")
    if "max_per" in options:
        capping = rules.Rules(scorer, plan.bind(as_candidates=_AS_CANDIDATES), single=True)
        rules.max_per(capping, options["max_per"])
        plan = capping.plan.set(n=n + options.offset)
        plan = caps.capped(plan, "capped", "as_candidates", capping.caps)
        plan = plan.bind(kept=step("only_items", unfiltered="called", chosen="capped"))
    renumbered = ", ".join(["row_number() over (order by rank) as rank", *columns[1:]])
    shown = f"{plan.render('kept', renumbered, 'rank')} limit {n} offset {options.offset}"
    return _titled(runner, plan, f"({shown})")


def _length(n: int, options: ListOptions) -> int:
    return steps.EVERY_ITEM if "max_per" in options else n + options.offset


def _public_verb(history: Any, options: ListOptions, included: bool) -> str | None:
    """The public function that gives such a list, if there is one."""
    if options.keys() - _PUBLIC_OPTIONS:
        return None
    by_event = "exclude_events" in options
    if by_event and included and history is None and not options.reasons:
        return "rank_again"
    if by_event or "include_rated" in options:
        return None
    if history is not None:
        return None if options.reasons else "rank_for"
    return "reasons" if options.reasons else "rank"


def rank(
    runner: Runner, scorer: Scorer, user: object, n: int, history: Any, options: ListOptions
) -> Rows:
    included = own_items.includes_rated(scorer, options)
    verb = _public_verb(history, options, included)
    if not (verb or runner.granted):
        return answers.rank(runner, scorer, user, n, history, options)
    if refused := options.keys() & {"boost", "max_repeats"}:
        raise RecsqlError(
            f"A granted role cannot pass {min(refused)}. The owner can store it in a named list: "
            f'db.model("auto", name="mine", {min(refused)}=…).'
        )
    plan, asker = _caller_plan(runner, scorer), answers.user_id(scorer, user)
    options = answers.looked_up(options, runner, scorer, asker, plan)
    given = _chosen_items(runner, scorer, plan, options, asker) | _history(scorer, history)
    given |= {"user": asker, "n": _length(n, options)}
    given["include_rated"] = included or None
    if (events := options.over(scorer).get("exclude_events")) is not None:
        own_items.meant_events(events, scorer.facts)  # refuses unknown ones
        given["exclude_events"] = [str(name).strip() for name in events]
    call = _call(runner.engine, scorer, verb or "any_list", given)
    return _page(runner, scorer, plan, call, pipeline.columns(scorer, options), n, options)


def rerank(runner: Runner, scorer: Scorer, user: object, items: Any, history: Any) -> Rows:
    if history is not None:
        return answers.rerank(runner, scorer, user, items, history)
    found = [ids.convert(item, scorer.ids["item_id"]) for item in items]
    call = _call(
        runner.engine, scorer, "rerank", {"user": answers.user_id(scorer, user), "items": found}
    )
    return answers.with_strangers(
        _titled(runner, _caller_plan(runner, scorer), call), scorer, items
    )


def similar(
    runner: Runner, scorer: Scorer, item: object, n: int, user: object, options: ListOptions
) -> Rows:
    require_neighbours(scorer)
    reorders = user is not None and options.keys() & {"offset", "max_per"}
    if reorders or (options.keys() - _PUBLIC_OPTIONS and not runner.granted):
        return answers.similar(runner, scorer, item, n, user, options)
    plan, asked = _caller_plan(runner, scorer), ids.convert(item, scorer.ids["item_id"])
    options = answers.looked_up(options, runner, scorer, plan=plan)
    given = _chosen_items(runner, scorer, plan, options, asked)
    given["for_user"] = None if user is None else answers.user_id(scorer, user)
    if matching := given.get("matching"):
        among = "true"
        if "candidates" in given:
            literals = ", ".join(map(plan.dialect.literal, [None, *given["candidates"]]))
            among = f"id in ({literals})"
        given["candidates"] = Raw(f"array(select id from unnest({matching}) as id where {among})")
    given |= {"item": asked, "n": _length(n, options)}
    call = _call(runner.engine, scorer, "similar", given)
    result = _page(runner, scorer, plan, call, scoring.SIMILAR, n, options)
    if result.rows or runner.granted:
        return result
    return answers.similar(runner, scorer, item, n, user, options)  # which may say why


def _pair_call(
    runner: Runner, scorer: Scorer, verb: str, user: object, item: object, history: Any
) -> str:
    user, item = answers.asked_pair(scorer, user, item, history)
    given = {"user": user, "item": item} | _history(scorer, history)
    return _call(runner.engine, scorer, verb if history is None else f"{verb}_for", given)


def explain(
    runner: Runner, scorer: Scorer, user: object, item: object, history: Any, repeats: bool
) -> Rows:
    if not runner.granted:
        return answers.explain(runner, scorer, user, item, history, repeats)
    if repeats:
        raise RecsqlError(CANNOT_READ)
    call = _pair_call(runner, scorer, "explain", user, item, history)
    if scorer.recipe.wording.neighbour == "item":
        return _titled(runner, _caller_plan(runner, scorer), call, "other_id")
    return runner.engine.run(f"select * from {call}")


def predict(runner: Runner, scorer: Scorer, user: object, item: object, history: Any) -> Rows:
    if not runner.granted and history is not None:
        return answers.predict(runner, scorer, user, item, history)
    call = _pair_call(runner, scorer, "predict", user, item, history)
    scores = runner.engine.run_brief(f"select {', '.join(scoring.PREDICTION[2:])} from {call}")
    return answers.prediction(scorer, user, item, scores.rows[0])


def predict_many(runner: Runner, scorer: Scorer, pairs: Source) -> Rows:
    """The scores of `pairs`, in order of their `seq`."""
    given = {"user": Raw("pairs.user_id"), "item": Raw("pairs.item_id")}
    call = _call(runner.engine, scorer, "predict", given)
    scores = ", ".join(f"t.{column}" for column in scoring.PREDICTION[2:])
    return runner.engine.run(f"select {scores} from {pairs.sql} as pairs, {call} as t order by seq")
