"""The table functions that each model has, such as `<model>_rank`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from recsql import ids
from recsql.engines.base import Engine, Function, Parameter
from recsql.jobs.shortcuts import with_heaps
from recsql.models import pages, scoring
from recsql.models.declaration import Data
from recsql.models.filters import Filters, Test
from recsql.models.scoring import Scorer
from recsql.models.similar import ONE_ITEM, similar_items
from recsql.plans.dialects import Raw
from recsql.plans.plan import Node, Nodes, Plan, Source, Step, step
from recsql.state.catalog import Catalog

_CHOICE = ("n", "candidates", "exclude")
PARAMETERS = {
    "predict": ("user", "item"),
    "explain": ("user", "item"),
    "scores": ("user",),
    "rank": ("user", *_CHOICE),
    "rank_for": ("items", "ratings", *_CHOICE),
    "rank_again": ("user", *_CHOICE, "exclude_events"),
    "reasons": ("user", *_CHOICE),
    "similar": ("item", *_CHOICE),
    "audience": ("item", "n"),
}
#: A fitted model's functions that pages call. The others are parsed only when they run.
_SERVING = ("predict", "rank", "rank_for", "similar")
_IF_GIVEN = (
    "select * from unfiltered where :no_{} or item_id in (select chosen.item_id from chosen)"
)


@dataclass
class PassedFilters(Filters):
    """Filters whose values are a function's parameters. `passed` has the relations that those
    make, and `absent` a condition for each one that lets every item pass when it is null."""

    passed: Nodes = field(default_factory=dict)
    absent: Mapping[str, str] = field(default_factory=dict)
    excludes_none: str = "false"

    @property
    def offers(self) -> bool:
        return True

    def tests(self, plan: Plan, kind: ids.Kind) -> tuple[Plan, list[Test]]:
        plan = plan.bind(self.passed).set(**{f"no_{n}": Raw(no) for n, no in self.absent.items()})
        tests = [(_IF_GIVEN.format(name), name) for name in self.absent]
        return plan, [*tests, ("other_items", "excluded")]

    def order(self, name: str, allowed: str, whole: str) -> Nodes:
        unfiltered = Raw(f"({' and '.join([*self.absent.values(), self.excludes_none])})")
        inputs = {"whole": whole, "sorted": f"{name}_sorted"}
        either = Step("passed_order", inputs, {"unfiltered": unfiltered})
        return super().order(f"{name}_sorted", allowed, whole) | {name: either}

    def barring(self, facts: Data) -> Node:
        return self.passed["barring"]

    def groups(self, plan: Plan) -> Source:
        return Source(plan.bind(self.passed).reference("item_groups"))


def arguments(engine: Engine, catalog: Catalog, names: Sequence[str]) -> Step:
    """A function's arguments, read once: DuckDB pastes them in wherever they are named."""
    values = {n: Raw(engine.parameter(i, n)) for i, n in enumerate(names, 1)}
    select = "select " + ", ".join(f":{name} as recsql_{name}" for name in names)
    if guard := engine.copy_guard(marker(catalog)):
        select, values["guard"] = f"{select} where :guard", Raw(guard)
    return Step(select, values=values)


def marker(catalog: Catalog) -> str:
    return f"recsql_{catalog.suffix}"


def _declared(scorer: Scorer) -> dict[str, Parameter]:
    items = f"{ids.SQL_TYPES[scorer.ids['item_id']]}[]"
    parameters = [
        *(
            Parameter(n, "uuid_id" if scorer.ids[f"{n}_id"] == "uuid" else "id")
            for n in ("user", "item")
        ),
        Parameter("n", "bigint", "10"),
        Parameter("items", items),
        Parameter("ratings", "double[]", "null"),
        Parameter("candidates", items, "null"),
        Parameter("exclude", items, "null"),
        Parameter("exclude_events", "varchar[]", "null"),
    ]
    return {parameter.name: parameter for parameter in parameters}


def _inputs(scorer: Scorer) -> Nodes:
    """The relations that the arguments make."""
    user, item = (f"{scorer.ids[f'{n}_id']}_id(recsql_{n}) as {n}_id" for n in ("user", "item"))
    element = f"{scorer.ids['item_id']}_id(element)"
    nodes: Nodes = {
        "arguments": Source("_arguments"),
        "request": step(f"select {user} from arguments"),
        "asked_pair": step(f"select {user}, {item} from arguments"),
        "asked_item": step(f"select {item} from arguments"),
        "own_occasions": step(
            "select * from occasions where user_id = (select user_id from request)"
        ),
        "elements": step(f"select {element} as item_id, value, turn from array_elements"),
        "event_names": step(
            "select unnest(cast(recsql_exclude_events as varchar[])) as event from arguments"
        ),
    }
    for name, array in (("offered", "candidates"), ("excluded", "exclude")):
        unnested = f"select unnest(cast(recsql_{array} as varchar[])) as element from arguments"
        ids_in = f"select distinct {element} as item_id from texts where {element} is not null"
        nodes |= {f"{name}_texts": step(unnested), name: step(ids_in, texts=f"{name}_texts")}
    meanings = [
        (name, event) for name, events in scorer.facts.event_meanings.items() for event in events
    ]
    return nodes | {
        "meanings": Source(
            scorer.data.dialect.values({"name": "varchar", "event": "varchar"}, meanings)
        ),
        "barring": step("named_events"),
    }


def _answers(scorer: Scorer) -> Iterator[tuple[str, Plan, str, Sequence[str]]]:
    """Each verb with its plan, and the relation and columns that it returns."""
    inputs, n = _inputs(scorer), Raw("(select recsql_n from _arguments)")
    absent = {"offered": "(select recsql_candidates is null from _arguments)"}
    none = "(select recsql_exclude is null from _arguments)"
    filters = PassedFilters(passed=inputs, absent=absent, excludes_none=none)

    def lists(filters: Filters) -> Plan:
        return with_heaps(scorer.lists(n, filters, few=True).bind(inputs), "scores")

    pair = scorer.predictions(few=True).bind(inputs | scoring.ONE_PAIR, asked="asked_pair")
    yield "predict", pair, "predictions", scoring.PREDICTION
    yield "explain", pair, "explanation", scoring.EXPLANATION
    yield "scores", lists(Filters()).set(depth=scoring.EVERY_ITEM), "all_scores", scoring.PREDICTION
    plain = lists(filters)
    yield "rank", plain, "lists", scoring.LIST
    kind = scorer.ids["user_id"]
    nobody = plain.dialect.values({"user_id": ids.SQL_TYPES[kind]}, [(ids.stranger(kind),)])
    visitor = plain.bind(
        request=Source(nobody), supplied="array_history", history="supplied_history"
    )
    yield "rank_for", visitor, "lists", scoring.LIST
    again = replace(filters, include_rated=True, exclude_events=())
    yield "rank_again", lists(again), "lists", scoring.LIST
    why = Filters(reasons=True)
    yield "reasons", pages.page(scorer, plain, why), "page", pages.list_columns(why)
    users = scorer.audience(n, Filters()).bind(
        {name: inputs[name] for name in ("asked_item", "arguments")}
    )
    yield "audience", users, "audience", scoring.AUDIENCE
    if scorer.has_similar:
        similar = similar_items(scorer, n, filters, few=True).bind(ONE_ITEM, asked="asked_item")
        yield "similar", similar, "its_neighbours", scoring.SIMILAR


def functions(engine: Engine, catalog: Catalog, scorer: Scorer) -> Iterator[Function]:
    types, declared = scoring.column_types(scorer), _declared(scorer)
    for verb, plan, target, names in _answers(scorer):
        columns = {name: types[name] for name in names}
        casts = ", ".join(f"{plan.dialect.cast(Raw(c), t)} as {c}" for c, t in columns.items())
        ranked = "rank" in names or verb == "explain"
        body = plan.render(target, casts, "result.rank" * ranked)
        if not (scorer.tables and verb in _SERVING):
            body = engine.deferred(body)
        given = plan.body(arguments(engine, catalog, PARAMETERS[verb]))
        given = f"_arguments as {plan.dialect.inline_hint}({given})"
        names_users = verb == "audience" or (
            verb == "explain" and scorer.recipe.neighbour == "user"
        )
        yield Function(
            f"{scorer.name}_{verb}",
            [declared[name] for name in PARAMETERS[verb]],
            columns,
            f"with {given} select * from ({body}) as answer",
            shows_ratings=names_users,
        )
