"""The SELECT behind a call, as commented text that runs by itself on a table of ratings."""

from collections.abc import Collection
from dataclasses import replace

from recsql import ids
from recsql.errors import RecsqlError
from recsql.jobs.runner import Runner
from recsql.lists import pipeline
from recsql.lists.options import ListOptions, check_n
from recsql.lists.similar import similar_lists
from recsql.models import scoring
from recsql.models.scoring import Scorer
from recsql.plans.dialects import Raw
from recsql.plans.layout import comment, in_sections
from recsql.plans.plan import Nodes, Plan, Source, Step, step
from recsql.state import relations
from recsql.state.catalog import Catalog

_STRAYS = step(
    "select rating from ratings cross join rating_scale where rating not between lowest and highest"
)
_MORE_THAN_RATINGS = step(
    "select 1 as found from user_events as o left join ratings as r "
    "on o.user_id = r.user_id and o.item_id = r.item_id group by o.user_id, o.item_id "
    "having count(*) > 1 or count(o.basket_id) > 0 or count(r.item_id) = 0 "
    "or max(o.weight) <> max(coalesce(r.quantity, 1))"
)


def select(
    runner: Runner, scorer: Scorer, catalog: Catalog, call: str, given: dict[str, object], n: int
) -> str:
    """Steps that the data gives nothing to do are left out. So is a fit, but for its weights."""
    given = {name: value for name, value in given.items() if value is not None}
    bare = _bare(runner, scorer, catalog)
    if bare.needs_fit:
        raise RecsqlError(f"{scorer.name} needs Python for a step, so no SELECT computes it alone.")
    plan, target, columns = _question(bare, call, check_n(n), given.keys())
    for name in given:
        kind = scorer.ids[f"{name}_id"]
        found = ids.convert(given[name], kind)
        value = ids.stranger(kind) if found is None else found
        typed = Raw(plan.dialect.cast(value, ids.SQL_TYPES[kind])) if kind == "uuid" else value
        plan = plan.set(**{name: typed})
    plan = plan.bind(_learned(runner, scorer))
    if runner.value(scorer.live.bind(strays=_STRAYS), "strays") is None:
        plan = _without_strays(plan, target)
    ctes, table = plan.ctes(target)
    asked = [plan.resolve(name) for name in ("request", "history", "own_events", "asked")]
    last = f"select {', '.join(columns)} from {table} as result"
    if call != "predict":
        last += f" order by {', '.join(columns[: columns.index('rank') + 1])}"
    heading = comment(f"{scorer.name}: {scorer.algorithm.summary}")
    return f"{heading}{in_sections(ctes, plan.dialect, asked)}\n\n{last}"


def _bare(runner: Runner, scorer: Scorer, catalog: Catalog) -> Scorer:
    """The model on tables with plain names, and on `ratings` alone where that says it all."""
    dialect, more = scorer.data.dialect, scorer.live.bind(more=_MORE_THAN_RATINGS)
    if not catalog.has_events or scorer.rates or runner.value(more, "more") is None:
        catalog = replace(catalog, origin=None, stores_events=False, baskets=False)
    data = relations.data_plan(catalog, dialect, lambda p: dialect.quote(*p) if p[1:] else p[0])
    if runner.value(scorer.data, "items", "1") is None:
        columns = {"item_id": ids.SQL_TYPES[scorer.ids["item_id"]], "title": "varchar"}
        data = data.bind(items=Source(dialect.values(columns, [])))
    elif not catalog.origin:
        data = data.bind(items=Source("items"))
    data = replace(data, readable=True)
    return relations.scorer(catalog, data, scorer.name, scorer.algorithm.name, scorer.settings)


def _question(
    scorer: Scorer, call: str, n: int, named: Collection[str]
) -> tuple[Plan, str, tuple[str, ...]]:
    """For the named user and item, or else for every one."""
    users, items = (
        step(f"select :{x} as {x}_id" if x in named else f"select distinct {x}_id from ratings")
        for x in ("user", "item")
    )
    if call == "similar":
        plan = similar_lists(scorer, n, ListOptions(), single="item" in named).bind(asked=items)
        if "item" in named:
            return plan, "its_neighbours", scoring.SIMILAR
        return plan, "similar_items", scoring.RELATED
    own: Nodes = {"request": users} | scoring.EVERYONE
    if "user" in named:
        own = {"request": users, "own_events": "one_user"}
        if scorer.rates:
            own["history"] = step("select * from ratings where user_id = :user")
    if call == "rank":
        plan = scorer.plan.bind(own)
        plan = pipeline.user_lists(scorer, n, ListOptions(), plan, single="user" in named)
        columns = scoring.LIST if "user" in named else ("user_id", *scoring.LIST)
        return plan, "lists", columns
    both = "select :user as user_id, :item as item_id"
    asked = step(both if len(named) == 2 else "select * from request cross join asked_items")
    plan = scorer.predictions(few=True).bind(scoring.ONE_PAIR | own, asked=asked, asked_items=items)
    return plan, "predictions", scoring.PREDICTION


def _learned(runner: Runner, scorer: Scorer) -> Nodes:
    """The small tables that a fit learned, written out."""
    nodes: Nodes = {}
    for name in scorer.recipe.learned.keys() & scorer.tables.keys():
        found, literal = runner.rows(scorer.plan, name), scorer.data.dialect.literal
        rows = [
            ", ".join(f"{literal(cell)} as {c}" for c, cell in zip(found.columns, row, strict=True))
            for row in found.rows
        ]
        nodes[name] = Step("select :rows", values={"rows": Raw("\nunion all\nselect ".join(rows))})
    return nodes


def _without_strays(plan: Plan, target: str) -> Plan:
    plain: Nodes = {}
    for name in plan.closure(target):
        if isinstance(node := plan.node(name), Step) and node.file in ("usual_ratings", "rated"):
            rated = step("select user_id, item_id, rating from ratings where rating is not null")
            plain[name] = rated if node.file == "rated" else "ratings"
    return plan.bind(plain)
