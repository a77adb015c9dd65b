"""Questions about one user or item. Each returns plain rows, with scores from one query."""

import math
import numbers
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from operator import itemgetter
from typing import Any

from recsql import ids
from recsql.checks import listed
from recsql.engines.base import Rows
from recsql.errors import RecsqlError, advise
from recsql.ids import Id
from recsql.jobs.runner import Runner
from recsql.jobs.shortcuts import with_heaps
from recsql.models import pages, scoring
from recsql.models.declaration import Recipe
from recsql.models.filters import Filters, check_n
from recsql.models.scoring import Scorer
from recsql.models.similar import ONE_ITEM, similar_items
from recsql.plans.dialects import Raw
from recsql.plans.plan import Plan, Source
from recsql.serving import fitting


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


def for_user(plan: Plan, scorer: Scorer, user: Id, history: Any = None) -> Plan:
    plan = plan.bind(request=id_rows(scorer, [(user,)], "user_id"))
    if history is None:
        return plan.bind(own_occasions="one_user").set(user=_literal(scorer, "user_id", user))
    rows = [(user, *row, turn) for turn, row in enumerate(history_rows(scorer, history), 1)]
    supplied = id_rows(scorer, rows, "user_id", "item_id", value="double", turn="bigint")
    return plan.bind(supplied=supplied, history="supplied_history")


def for_pair(
    scorer: Scorer, user: object, item: object, history: Any = None, repeats: bool = False
) -> Plan:
    if user is None and history is None:
        raise RecsqlError("Name a user, or give a history.")
    pair = user_id(scorer, user), ids.convert(item, scorer.ids["item_id"])
    asked = id_rows(scorer, [pair], "user_id", "item_id")
    plan = scorer.plan.bind(scorer.recipe.for_repeats) if repeats else scorer.plan
    plan = scorer.predictions(plan, few=True).bind(scoring.ONE_PAIR, asked=asked)
    return for_user(plan, scorer, pair[0], history)


def for_item(scorer: Scorer, item: object, n: int, filters: Filters) -> Plan:
    """Binds `its_neighbours`."""
    asked = id_rows(scorer, [(ids.convert(item, scorer.ids["item_id"]),)], "item_id")
    return similar_items(scorer, check_n(n), filters, few=True).bind(ONE_ITEM, asked=asked)


def has_items(runner: Runner, scorer: Scorer) -> bool:
    return bool(runner.rows(scorer.data, "items", "1", "limit 1", brief=True).rows)


def _ranked(runner: Runner, scorer: Scorer, plan: Plan, name: str, columns: Sequence[str]) -> Rows:
    """Planning a sort would take longer than sorting these few rows here."""
    found = runner.rows(
        plan, name, ", ".join(["rank as place", *columns]), brief=bool(scorer.tables)
    )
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


def _quick(runner: Runner, scorer: Scorer) -> Scorer:
    """The scorer that trusts its fit, unless items have come since."""
    came = (
        "newcomers" in scorer.plan.nodes
        and runner.rows(scorer.plan, "newcomers", "1", "limit 1", brief=True).rows
    )
    return scorer.trusting if scorer.tables and not came else scorer


def _if_remaining(runner: Runner, scorer: Scorer, result: Rows) -> Rows | None:
    """A list with its titles, unless one of its items has gone since the fit."""
    titles = _titles(runner, scorer, result, "item_id")
    if scorer.tables and (others := {row[1] for row in result.rows} - titles.keys()):
        among = f"where item_id in ({', '.join(map(scorer.data.dialect.literal, others))})"
        among += f" limit {len(others)}"  # so that the scan ends when it has met them all
        found = runner.rows(scorer.live, "mentions", "distinct item_id", among, brief=True)
        if len(found.rows) < len(others):
            return None
    return _titled(runner, scorer, result, titles=titles)


def predict(runner: Runner, scorer: Scorer, user: object, item: object, history: Any) -> Rows:
    plan, columns = (
        for_pair(_quick(runner, scorer), user, item, history),
        ", ".join(scoring.PREDICTION[2:]),
    )
    scores = runner.rows(plan, "predictions", columns, brief=bool(scorer.tables)).rows[0]
    if scores[0] is None and scorer.rates:
        fitting.require_data(runner, scorer)
    return Rows(
        list(scoring.PREDICTION),
        [(_shown(scorer, "user_id", user), _shown(scorer, "item_id", item), *scores)],
    )


def _shown(scorer: Scorer, column: str, value: object) -> object:
    """The id as it is stored or, where it cannot be, as the caller gave it."""
    found = None if value is None else ids.convert(value, scorer.ids[column])
    return value if found is None else found


def _kept_list(runner: Runner, scorer: Scorer, user: Id, n: int) -> Rows | None:
    """The list that the last fit made, if the user's rows are still what it saw.

    Plain lookups are planned in half the time of one query that joins them.
    """
    plan = scorer.live.bind(kept_lists=scorer.tables["kept_lists"])
    theirs = f"where user_id = {_literal(scorer, 'user_id', user)}"
    columns = ", ".join([*scoring.LIST, "fingerprint"])
    kept = sorted(runner.rows(plan, "kept_lists", columns, theirs, brief=True).rows)[:n]
    current = (
        runner.rows(plan, "fingerprints", "fingerprint", theirs, brief=True).rows if kept else []
    )
    if not current or current[0][0] != kept[0][-1]:
        return None
    return _if_remaining(runner, scorer, Rows(list(scoring.LIST), [row[:-1] for row in kept]))


def later(result: Rows, offset: int) -> Rows:
    return Rows(result.columns, result.rows[offset:])


def rank(
    runner: Runner, scorer: Scorer, user: object, n: int, history: Any, filters: Filters
) -> Rows:
    n, filters = check_n(n) + filters.offset, filters.on(runner.engine, scorer.data)
    whole = _whole_list(
        runner, scorer, user_id(scorer, user), n, history, replace(filters, offset=0)
    )
    return later(whole, filters.offset)


def _whole_list(
    runner: Runner, scorer: Scorer, user: Id, n: int, history: Any, filters: Filters
) -> Rows:
    quick = _quick(runner, scorer)
    plain = (
        history is None and not filters.reasons and quick.trusts_fit and quick.has_kept(n, filters)
    )
    if plain and (kept := _kept_list(runner, scorer, user, n)):
        return kept

    def listed(scorer: Scorer, name: str) -> Rows:
        plan = for_user(scorer.lists(n, filters, few=True), scorer, user, history)
        if not filters.max_per:
            plan = plan.bind(top_scores="top_scores_of_one")
        plan = with_heaps(scorer.narrowed(plan, scorer.recipe.own_side, "history"), "scores")
        plan = pages.page(scorer, plan, filters, name)
        return _ranked(runner, scorer, plan, "page", pages.list_columns(filters))

    # Most lists need no popular items and have lost none, and those queries are quicker to plan.
    result = listed(quick, "unfilled_lists")
    whole = len(result.rows) == n and (scorer.rates or result.rows[-1][3] >= 0)
    if not result.rows:
        fitting.require_ratings(runner, scorer)
    titled = _if_remaining(runner, scorer, result if whole else listed(quick, "lists"))
    return titled or _titled(runner, scorer, listed(scorer, "lists"))


def similar(runner: Runner, scorer: Scorer, item: object, n: int, filters: Filters) -> Rows:
    filters = filters.on(runner.engine, scorer.data)

    def nearest(scorer: Scorer) -> Rows:
        plan = for_item(scorer, item, n, filters)
        return _ranked(runner, scorer, plan, "its_neighbours", scoring.SIMILAR)

    result = nearest(quick := _quick(runner, scorer))
    if quick.trusts_fit:
        whole = len(result.rows) == check_n(n) + filters.offset
        if whole and (titled := _if_remaining(runner, scorer, result)):
            return later(titled, filters.offset)
        result = nearest(scorer)
    if not result.rows and not scorer.recipe.without_ratings:
        fitting.require_ratings(runner, scorer)
        described = _has(runner, scorer, "items", "item_id", item)
        if described and not is_known(runner, scorer, "item_id", item):
            advise(
                f"Nobody has item {item} yet, so {scorer.name} has nothing like it. "
                "The text_knn model finds similar items by their text."
            )
    return _titled(runner, scorer, later(result, filters.offset))


def explain(
    runner: Runner, scorer: Scorer, user: object, item: object, history: Any, repeats: bool
) -> Rows:
    plan = for_pair(_quick(runner, scorer), user, item, history, repeats)
    result = _ranked(runner, scorer, plan, "explanation", scoring.EXPLANATION)
    if scorer.rates and result.rows[0][4] is None:
        fitting.require_data(runner, scorer)
    return (
        _titled(runner, scorer, result, "other_id") if scorer.recipe.neighbour == "item" else result
    )


def _has(runner: Runner, scorer: Scorer, name: str, column: str, value: object) -> bool:
    theirs = f"where {column} = {_literal(scorer, column, ids.convert(value, scorer.ids[column]))}"
    return bool(runner.rows(scorer.live, name, "1", f"{theirs} limit 1").rows)


def is_known(runner: Runner, scorer: Scorer, column: str, value: object) -> bool:
    """Whether any rating or event has this user_id or item_id."""
    return _has(runner, scorer, "mentions", column, value)


def needs_every_pair(question: Callable[..., Rows], recipe: Recipe) -> bool:
    """Whether, without a fit, one answer takes the neighbours of all items, as a blend's may."""
    sides: dict[object, str] = {rank: recipe.own_side, similar: recipe.similar_side}
    narrowed = sides.get(question, recipe.scored_side)
    paired = "neighbours" in recipe.steps or any("/" in stage for stage in recipe.stages)
    return bool(recipe.stages) and paired and not narrowed
