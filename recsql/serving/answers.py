"""Questions about one user or item. Each returns plain rows, with scores from one query."""

import math
import numbers
from collections.abc import Callable, Iterable, Sequence
from operator import itemgetter
from typing import Any

from recsql import ids
from recsql.checks import listed
from recsql.engines.base import Rows
from recsql.errors import RecsqlError, advise
from recsql.ids import Id
from recsql.jobs.runner import Runner
from recsql.jobs.shortcuts import with_heaps
from recsql.lists import pipeline, steps
from recsql.lists.kinds import Lookup
from recsql.lists.options import ListOptions
from recsql.lists.similar import for_user, similar_lists
from recsql.models import scoring
from recsql.models.scoring import Scorer
from recsql.plans.dialects import Raw
from recsql.plans.plan import Plan, Source, Step, step
from recsql.serving import fitting

# Stands for the user or item in a query that is rendered once. No caller's text can hold a NUL.
_BLANK = Raw("\0")
_MOST_QUERIES = 100


def id_rows(scorer: Scorer, rows: list[tuple[Any, ...]], *columns: str, **others: str) -> Source:
    """Rows as a relation. `columns` are id columns; `others` follow them, with their types."""
    types = {name: ids.SQL_TYPES[scorer.ids[name]] for name in columns}
    return Source(scorer.data.dialect.values(types | others, rows))


def user_id(scorer: Scorer, user: object) -> Id:
    """The user's id, or one that nobody has."""
    kind = scorer.ids["user_id"]
    found = None if user is None else ids.convert(user, kind)
    return ids.stranger(kind) if found is None else found


def history_rows(scorer: Scorer, history: Any) -> list[tuple[Id, float | None]]:
    """A mapping of items to ratings, or just items. An unknown item still counts in the mean."""
    pairs: Iterable[tuple[Any, Any]]
    if getattr(history, "name", None) == "item_id":  # a column of a frame
        history = list(history)
    positions = type(getattr(history, "index", None)).__name__ == "RangeIndex"
    if positions or hasattr(history, "columns"):
        raise RecsqlError("history maps items to ratings, as in {50: 5, 181: 4}, or lists items.")
    if hasattr(history, "items"):
        pairs = history.items()
    else:
        pairs = ((item, None) for item in listed(history))
    kind = scorer.ids["item_id"]
    rows = {}
    for number, (item, value) in enumerate(pairs):
        found = ids.convert(item, kind)
        rows[ids.stranger(kind, number) if found is None else found] = check_rating(value)
    return list(rows.items())


def check_rating(value: object) -> float | None:
    if value is None:
        return None
    try:
        number = float(value) if isinstance(value, str | numbers.Number) else math.nan  # type: ignore[arg-type]
    except (ValueError, TypeError, OverflowError):
        number = math.nan
    if not abs(number) < 1e300:
        raise RecsqlError(f"A rating is a finite number, not {value!r}.")
    return number


def _literal(scorer: Scorer, column: str, value: Id | None) -> Raw:
    return Raw(scorer.data.dialect.cast(value, ids.SQL_TYPES[scorer.ids[column]]))


def _for_user(plan: Plan, scorer: Scorer, user: Raw, history: Any) -> Plan:
    """`user` is the SQL of the id."""
    plan = plan.bind(request=step("select :user as user_id")).set(user=user)
    if history is None:
        return plan.bind(own_events="one_user")
    rows = [(*row, turn) for turn, row in enumerate(history_rows(scorer, history), 1)]
    return plan.bind(
        supplied_items=id_rows(scorer, rows, "item_id", value="double", turn="bigint"),
        supplied=step("select :user as user_id, supplied_items.* from supplied_items"),
        history="supplied_history",
    )


def asked_pair(scorer: Scorer, user: object, item: object, history: Any) -> tuple[Id, Id | None]:
    if user is None and history is None:
        raise RecsqlError("Name a user, or give a history.")
    return user_id(scorer, user), ids.convert(item, scorer.ids["item_id"])


def _for_pair(scorer: Scorer, user: object, item: object, history: Any) -> Plan:
    pair = asked_pair(scorer, user, item, history)
    asked = id_rows(scorer, [pair], "user_id", "item_id")
    plan = scorer.predictions(few=True).bind(scoring.ONE_PAIR, asked=asked)
    return _for_user(plan, scorer, _literal(scorer, "user_id", pair[0]), history)


def has_items(runner: Runner, scorer: Scorer) -> bool:
    return bool(runner.rows(scorer.data, "items", "1", "limit 1", brief=True).rows)


def _ranked(
    runner: Runner,
    scorer: Scorer,
    planned: Callable[[Raw], Plan],
    name: str,
    columns: Sequence[str],
    asked: Raw = _BLANK,
    key: object = None,
) -> Rows:
    """The rows of a relation, in order of their rank. Planning a sort would take longer than
    sorting these few rows here.

    `planned` gives the plan for the SQL of a user's or item's id, and `asked` is that SQL.
    Questions with the same `key` differ in nothing else, so they share one rendering.
    """
    selected = ", ".join(["rank as place", *columns])
    if key is None or runner.local or not scorer.tables:
        found = runner.rows(planned(asked), name, selected, brief=bool(scorer.tables))
    else:
        if (query := scorer.queries.get(key)) is None:
            if len(scorer.queries) >= _MOST_QUERIES:
                scorer.queries.clear()
            query = scorer.queries[key] = planned(_BLANK).render(name, selected)
        found = runner.engine.run_brief(query.replace(_BLANK, asked))
    return Rows(list(columns), [row[1:] for row in sorted(found.rows, key=itemgetter(0))])


def _titles(runner: Runner, scorer: Scorer, result: Rows, column: str) -> dict[Id, str | None]:
    """The titles of those of the result's items that are described."""
    items = {row[result.columns.index(column)] for row in result.rows} - {None}
    if not items:
        return {}
    among = f"where item_id in ({', '.join(map(scorer.data.dialect.literal, items))})"
    return dict(runner.rows(scorer.data, "items", "item_id, title", among, brief=True).rows)


def _titled(
    runner: Runner,
    scorer: Scorer,
    result: Rows,
    column: str = "item_id",
    titles: dict[Id, str | None] | None = None,
) -> Rows:
    """With `title`, when items are loaded."""
    titles = _titles(runner, scorer, result, column) if titles is None else titles
    if not titles and not has_items(runner, scorer):
        return result
    at = result.columns.index(column)
    return Rows([*result.columns, "title"], [(*row, titles.get(row[at])) for row in result.rows])


def _all_present(runner: Runner, scorer: Scorer, result: Rows, titles: Iterable[Id]) -> bool:
    """Whether each item of a list is described, or someone still has it."""
    if not (others := {row[1] for row in result.rows}.difference(titles)):
        return True
    among = f"where item_id in ({', '.join(map(scorer.data.dialect.literal, others))})"
    among += f" limit {len(others)}"  # so that the scan ends when it has met them all
    found = runner.rows(scorer.live, "mentions", "distinct item_id", among, brief=True)
    return len(found.rows) == len(others)


def predict(runner: Runner, scorer: Scorer, user: object, item: object, history: Any) -> Rows:
    plan, columns = _for_pair(scorer, user, item, history), ", ".join(scoring.PREDICTION[2:])
    scores = runner.rows(plan, "predictions", columns, brief=bool(scorer.tables)).rows[0]
    if scores[0] is None and scorer.rates:
        fitting.require_data(runner, scorer)
    return prediction(scorer, user, item, scores)


def prediction(scorer: Scorer, user: object, item: object, scores: Sequence[Any]) -> Rows:
    """Each id is shown as it is stored or, where it cannot be, as the caller gave it."""
    shown = []
    for column, value in (("user_id", user), ("item_id", item)):
        found = None if value is None else ids.convert(value, scorer.ids[column])
        shown.append(value if found is None else found)
    return Rows(list(scoring.PREDICTION), [(*shown, *scores)])


def looked_up(
    options: ListOptions,
    runner: Runner,
    scorer: Scorer,
    user: Id | None = None,
    plan: Plan | None = None,
) -> ListOptions:
    """The options of one list. Of the pairs in a DataFrame or a file, it needs only that user's."""

    def table(pairs: Any) -> Source:
        given = pairs["user_id"].drop_duplicates().tolist()
        spellings = [each for each in given if ids.convert(each, scorer.ids["user_id"]) == user]
        theirs = pairs["item_id"][pairs["user_id"].isin(spellings)].tolist()
        items = {ids.convert(item, scorer.ids["item_id"]) for item in theirs} - {None}
        return id_rows(scorer, [(user, item) for item in items], "user_id", "item_id")

    return options.looked_up(Lookup(runner.engine, scorer, plan or scorer.data, table))


def _may_hope(scorer: Scorer, options: ListOptions) -> bool:
    """Whether `steps.hopeful` is likely to give a user's whole list."""
    recipe = scorer.recipe
    if not recipe.pair_terms or options.over(scorer).keys() & {"candidates", "boost"}:
        return False
    # A predictor's base scores differ from user to user, so `sure_scores` cannot judge by them.
    return not (scorer.rates and recipe.has_base_scores)


def _question(call: str, n: int, options: ListOptions) -> object:
    """What tells one question from another, apart from whom or what it is about."""
    return call, n, repr(sorted(options.items()))


def rank(
    runner: Runner, scorer: Scorer, user: object, n: int, history: Any, options: ListOptions
) -> Rows:
    options = looked_up(options, runner, scorer, user_id(scorer, user))
    asked = _literal(scorer, "user_id", user_id(scorer, user))

    def listed(*, hopeful: bool) -> Rows:
        def planned(user: Raw) -> Plan:
            plan = _for_user(scorer.plan, scorer, user, history)
            plan = pipeline.user_lists(scorer, n, options, plan, single=True)
            return with_heaps(steps.hopeful(plan) if hopeful else plan, "model_scores")

        key = (_question("rank", n, options), hopeful) if history is None else None
        return _ranked(
            runner, scorer, planned, "page", pipeline.columns(scorer, options), asked, key
        )

    # Most lists need no fallback items and have lost none, and that query is quicker to plan.
    if _may_hope(scorer, options) and (user is not None or history is not None):
        result = listed(hopeful=True)
        titles = _titles(runner, scorer, result, "item_id")
        if len(result.rows) == n and _all_present(runner, scorer, result, titles):
            return _titled(runner, scorer, result, titles=titles)
    result = listed(hopeful=False)
    if not result.rows:
        fitting.require_ratings(runner, scorer)
    return _titled(runner, scorer, result)


def rerank(runner: Runner, scorer: Scorer, user: object, items: Any, history: Any) -> Rows:
    plan = _for_user(
        scorer.plan, scorer, _literal(scorer, "user_id", user_id(scorer, user)), history
    )
    plan = pipeline.reranked(scorer, items, plan)
    result = _ranked(runner, scorer, lambda _: plan, "lists", scoring.LIST)
    return with_strangers(_titled(runner, scorer, result), scorer, items)


def with_strangers(result: Rows, scorer: Scorer, items: Iterable[object]) -> Rows:
    """The list and, after it, the items whose ids no stored item could have."""
    strangers = [item for item in items if ids.convert(item, scorer.ids["item_id"]) is None]
    rows, blank = list(result.rows), (None, None, 0, "popular", None)
    for item in dict.fromkeys(map(str, strangers)):
        rows.append((len(rows) + 1, item, *blank)[: len(result.columns)])
    return Rows(result.columns, rows)


def similar(
    runner: Runner, scorer: Scorer, item: object, n: int, user: object, options: ListOptions
) -> Rows:
    options = looked_up(options, runner, scorer)
    asked = _literal(scorer, "item_id", ids.convert(item, scorer.ids["item_id"]))

    def nearest(*, unlinked: bool) -> Rows:
        def planned(item: Raw) -> Plan:
            personal = user is not None
            plan = similar_lists(
                scorer, n, options, single=True, unlinked=unlinked, personal=personal
            )
            plan = plan.bind(asked=Step("select :item as item_id", values={"item": item}))
            if not personal:
                return plan
            theirs = _literal(scorer, "user_id", user_id(scorer, user))
            return for_user(
                scorer, plan, _for_user(scorer.plan, scorer, theirs, None), options.offset, False
            )

        key = (_question("similar", n, options), unlinked) if user is None else None
        return _ranked(runner, scorer, planned, "its_neighbours", scoring.SIMILAR, asked, key)

    # Only an item that the fit has not seen needs the longer query. It has no true neighbours.
    result = nearest(unlinked=False)
    if scorer.recipe.new_items and not any(similarity > 1e-6 for *_, similarity, _ in result.rows):
        result = nearest(unlinked=True)
    if not result.rows and not scorer.recipe.without_ratings:
        fitting.require_ratings(runner, scorer)
        described = _has(runner, scorer, "items", "item_id", item)
        if described and not is_known(runner, scorer, "item_id", item):
            advise(
                f"Nobody has item {item} yet, so {scorer.name} has nothing like it. "
                "The text_knn model finds similar items by their text."
            )
    return _titled(runner, scorer, result)


def explain(
    runner: Runner, scorer: Scorer, user: object, item: object, history: Any, repeats: bool
) -> Rows:
    plan = _for_pair(scorer, user, item, history).set(purpose="repeats" if repeats else "new")
    result = _ranked(runner, scorer, lambda _: plan, "explanation", scoring.EXPLANATION)
    if scorer.rates and result.rows[0][4] is None:
        fitting.require_data(runner, scorer)
    if scorer.recipe.wording.neighbour == "item":
        return _titled(runner, scorer, result, "other_id")
    return result


def _has(runner: Runner, scorer: Scorer, name: str, column: str, value: object) -> bool:
    theirs = f"where {column} = {_literal(scorer, column, ids.convert(value, scorer.ids[column]))}"
    return bool(runner.rows(scorer.live, name, "1", f"{theirs} limit 1").rows)


def is_known(runner: Runner, scorer: Scorer, column: str, value: object) -> bool:
    """Whether any rating or event has this user_id or item_id. A granted role cannot tell, so no
    id is unknown to it."""
    return runner.granted or _has(runner, scorer, "mentions", column, value)
