"""Questions about one user or item. Each returns plain rows, with scores from one query."""

import math
import numbers
from collections.abc import Iterable, Sequence
from operator import itemgetter
from typing import Any

from recsql import ids
from recsql.checks import listed
from recsql.engines.base import Engine, Rows
from recsql.errors import RecsqlError, advise
from recsql.ids import Id
from recsql.models import scoring
from recsql.models.filters import Filters, check_n
from recsql.models.scoring import Scorer
from recsql.plans.dialects import Raw
from recsql.plans.plan import Plan, Source, step
from recsql.serving import fitting

_OF_USER = "select user_id, item_id, rating, rated_at, quantity from ratings where user_id = :user"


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


def _for_user(plan: Plan, scorer: Scorer, user: Id, history: Any = None) -> Plan:
    plan = plan.bind(request=id_rows(scorer, [(user,)], "user_id"))
    if history is None:
        value = plan.dialect.cast(user, ids.SQL_TYPES[scorer.ids["user_id"]])
        return plan.bind(history=step(_OF_USER)).set(user=Raw(value))
    rows = [(user, *row) for row in history_rows(scorer, history)]
    supplied = id_rows(scorer, rows, "user_id", "item_id", value="double")
    return plan.bind(supplied=supplied, history="supplied_history")


def _for_pair(scorer: Scorer, user: object, item: object, history: Any) -> Plan:
    if user is None and history is None:
        raise RecsqlError("Name a user, or give a history.")
    pair = user_id(scorer, user), ids.convert(item, scorer.ids["item_id"])
    asked = id_rows(scorer, [pair], "user_id", "item_id")
    plan = scorer.predictions().bind(scoring.FEW_PAIRS, asked=asked)
    return _for_user(plan, scorer, pair[0], history)


def has_items(engine: Engine, plan: Plan) -> bool:
    return bool(engine.run_brief(plan.render("items", "1") + " limit 1").rows)


def _run(engine: Engine, scorer: Scorer, query: str) -> Rows:
    return engine.run_brief(query) if scorer.tables else engine.run(query)


def titled(engine: Engine, scorer: Scorer, plan: Plan, target: str, columns: Sequence[str]) -> Rows:
    """The target's rows in order of rank, with `title` when items are loaded."""
    names, item = [*columns, "title"], "item_id" if "item_id" in columns else "other_id"
    query = scoring.with_titles(plan, target, item).render(
        "titled", ", ".join(["rank as place", *names])
    )
    # Planning a sort would take longer than sorting these few rows here.
    rows = [row[1:] for row in sorted(_run(engine, scorer, query).rows, key=itemgetter(0))]
    if any(row[-1] is not None for row in rows) or has_items(engine, plan):
        return Rows(names, rows)
    return Rows(names[:-1], [row[:-1] for row in rows])


def predict(engine: Engine, scorer: Scorer, user: object, item: object, history: Any) -> Rows:
    plan = _for_pair(scorer, user, item, history)
    scores = _run(
        engine, scorer, plan.render("predictions", ", ".join(scoring.PREDICTION[2:]))
    ).rows[0]
    if scores[0] is None and scorer.rates:
        fitting.require_data(engine, scorer)
    return Rows(
        list(scoring.PREDICTION),
        [(_shown(scorer, "user_id", user), _shown(scorer, "item_id", item), *scores)],
    )


def _shown(scorer: Scorer, column: str, value: object) -> object:
    """The id as it is stored or, where it cannot be, as the caller gave it."""
    found = None if value is None else ids.convert(value, scorer.ids[column])
    return value if found is None else found


def _kept_list(engine: Engine, scorer: Scorer, user: Id, n: int) -> Rows | None:
    """The list that the last fit made, if the user's ratings are still what it saw.

    Three plain lookups are planned in half the time of one query that joins them.
    """
    plan, dialect = scorer.plan, engine.dialect
    theirs = f" where user_id = {dialect.cast(user, ids.SQL_TYPES[scorer.ids['user_id']])}"
    columns = ", ".join([*scoring.LIST, "fingerprint"])
    kept = sorted(engine.run_brief(plan.render("kept_lists", columns) + theirs).rows)[:n]
    own = plan.bind(ratings=Source(f"({plan.render('ratings')}{theirs})"))
    current = engine.run_brief(own.body(step("fingerprints"))).rows if kept else []
    if not current or current[0][-1] != kept[0][-1]:
        return None
    if not has_items(engine, plan):
        return Rows(list(scoring.LIST), [row[:-1] for row in kept])
    items = ", ".join(dialect.literal(row[1]) for row in kept)
    query = f"{plan.render('items', 'item_id, title')} where item_id in ({items})"
    titles = dict(engine.run_brief(query).rows)
    return Rows([*scoring.LIST, "title"], [(*row[:-1], titles.get(row[1])) for row in kept])


def rank(
    engine: Engine, scorer: Scorer, user: object, n: int, history: Any, filters: Filters
) -> Rows:
    n, asker = check_n(n), user_id(scorer, user)
    plain = history is None and scorer.has_kept(n, filters)
    if plain and (kept := _kept_list(engine, scorer, asker, n)):
        return kept
    filters = filters.on(engine, scorer.data)
    plan = _for_user(scorer.lists(n, filters, few=True), scorer, asker, history)
    plan = plan.bind(scorer.recipe.for_one) if scorer.recipe.for_one else scorer.halved(plan)
    # Most lists need no popular items, and the query without them is quicker to plan.
    result = titled(
        engine, scorer, plan.bind(top_scores="top_scores_of_one"), "unfilled_lists", scoring.LIST
    )
    if len(result.rows) == n:
        return result
    if scorer.rates and not result.rows:
        fitting.require_data(engine, scorer, allow_empty=True)
    return titled(engine, scorer, plan, "lists", scoring.LIST)


def similar(engine: Engine, scorer: Scorer, item: object, n: int) -> Rows:
    asked = id_rows(scorer, [(ids.convert(item, scorer.ids["item_id"]),)], "item_id")
    plan = scorer.similar(check_n(n)).bind(asked=asked)
    result = titled(engine, scorer, plan, "similar_items", scoring.SIMILAR)
    if not result.rows and not scorer.recipe.without_ratings:
        fitting.require_data(engine, scorer, allow_empty=True)
        if _only_described(engine, plan):
            advise(
                f"Nobody has item {item} yet, so {scorer.name} has nothing like it. "
                "The text_knn model finds similar items by their text."
            )
    return result


def _only_described(engine: Engine, plan: Plan) -> bool:
    described = step(
        "select 1 as found from items inner join asked on items.item_id = asked.item_id "
        "where not exists (select 1 from ratings where ratings.item_id = asked.item_id)"
    )
    return bool(engine.run(plan.bind(described=described).render("described")).rows)


def explain(engine: Engine, scorer: Scorer, user: object, item: object, history: Any) -> Rows:
    plan = _for_pair(scorer, user, item, history)
    if scorer.recipe.neighbour == "item":
        result = titled(engine, scorer, plan, "explanation", scoring.EXPLANATION)
    else:
        result = engine.run(plan.render("explanation", ", ".join(scoring.EXPLANATION), "rank"))
    if scorer.rates and result.rows[0][4] is None:
        fitting.require_data(engine, scorer)
    return result


def is_known(engine: Engine, scorer: Scorer, column: str, value: object) -> bool:
    """Whether any row of ratings has this user_id or item_id."""
    asked = id_rows(scorer, [(ids.convert(value, scorer.ids[column]),)], column)
    found = step(
        f"select 1 as found from ratings inner join asked on ratings.{column} = asked.{column}"
    )
    return bool(
        engine.run(scorer.data.bind(asked=asked, found=found).render("found") + " limit 1").rows
    )
