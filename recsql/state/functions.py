"""The table functions that each model has, such as `<model>_rank`."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from recsql.engines.base import Engine, Function
from recsql.jobs.shortcuts import with_heaps
from recsql.lists import pipeline
from recsql.lists.options import ListOptions
from recsql.lists.rules import Argument
from recsql.lists.similar import for_user, similar_lists
from recsql.models import scoring
from recsql.models.scoring import Scorer
from recsql.plans.dialects import Raw
from recsql.plans.plan import Plan, Step
from recsql.state import arguments
from recsql.state.catalog import Catalog


@dataclass(frozen=True)
class Call:
    """What a function's body may assume: the parameters that are sure to be `null`, and those
    that are sure to be `given`."""

    scorer: Scorer
    null: Sequence[str] = ()
    given: Sequence[str] = ()

    def items(self, name: str) -> Argument | None:
        if name in self.null:
            return None
        return Argument(f"{name}_ids", None if name in self.given else arguments.is_null(name))

    @property
    def n(self) -> Raw:
        return Raw(f"greatest({arguments.value('n')}, 0)")

    def options(self, **more: object) -> ListOptions:
        return ListOptions(
            candidates=self.items("candidates"), exclude=self.items("exclude"), **more
        )

    def lists(self, **more: object) -> Plan:
        plan = self.scorer.plan.bind(arguments.relations(self.scorer))
        plan = pipeline.user_lists(self.scorer, self.n, self.options(**more), plan, single=True)
        return with_heaps(plan, "model_scores")

    def pair(self) -> Plan:
        relations = arguments.relations(self.scorer) | scoring.ONE_PAIR
        plan = self.scorer.predictions(few=True).bind(relations, asked="asked_pair")
        shown = (
            "select nullif(user_id, :nobody) as user_id, item_id, score, raw_score, support, "
            "source from predictions"
        )
        return plan.bind(prediction=Step(shown, values={"nobody": arguments.nobody(self.scorer)}))


def _rank_for(call: Call) -> Plan:
    return call.lists().bind(request="visitor", history="supplied_history")


def _rank_again(call: Call) -> Plan:
    return call.lists(include_rated=True, exclude_events=Argument("named_events"))


def _scores(call: Call) -> Plan:
    return pipeline.all_scores(call.scorer).bind(arguments.relations(call.scorer))


def _similar(call: Call) -> Plan:
    scorer, personal = call.scorer, "for_user" not in call.null
    relations = arguments.relations(scorer, user="for_user")
    plan = similar_lists(scorer, call.n, call.options(), single=True, personal=personal)
    plan = plan.bind(relations | {"request": plan.node("request")}, asked="asked_item")
    if not personal:
        return plan
    return for_user(scorer, plan, scorer.plan.bind(relations), 0, arguments.is_null("for_user"))


def _rerank(call: Call) -> Plan:
    plan = call.scorer.plan.bind(arguments.relations(call.scorer))
    return pipeline.reranked(call.scorer, Argument("items_ids"), plan)


def _audience(call: Call) -> Plan:
    relations = arguments.relations(call.scorer)
    plan = pipeline.audience(call.scorer, call.n, ListOptions())
    return plan.bind({name: relations[name] for name in ("asked_item", "arguments")})


def _any_list(call: Call) -> Plan:
    own: dict[str, object] = {"include_rated": "include_rated" not in call.null}
    if "exclude_events" not in call.null:
        included = Raw(f"coalesce({arguments.value('include_rated')}, false)")
        own = {"include_rated": included, "exclude_events": Argument("named_events")}
    plan = call.lists(where=call.items("matching"), reasons=True, **own)
    return plan.bind(arguments.either_history())


def _pair_for(call: Call) -> Plan:
    return call.pair().bind(arguments.either_history())


def _established(call: Call) -> Plan:
    established = Step("established_items", values={"min_ratings": arguments.value("min_ratings")})
    return call.scorer.plan.bind(established=established)


@dataclass(frozen=True)
class Verb:
    """A function's parameters, its plan, and the relation and columns that it returns. `cases`
    are sets of parameters for which, when they are all null, it needs a body of its own. Pages
    call one that `serves`, so with a fit it is stored in the form that is quickest to run."""

    parameters: tuple[str, ...]
    plan: Callable[[Call], Plan]
    target: str
    columns: tuple[str, ...]
    serves: bool = True
    cases: tuple[tuple[str, ...], ...] = ()


# About this share of the pairs is summed where a call needs those of a few items only.
_NARROWED_SHARE = 0.02
_CHOICE = ("n", "candidates", "exclude")
_UNFILTERED = ("candidates", "exclude")
_HISTORY = ("items", "ratings")
_WITH_REASONS = scoring.LIST + scoring.REASON
PUBLIC = {
    "predict": Verb(("user", "item"), Call.pair, "prediction", scoring.PREDICTION),
    "explain": Verb(("user", "item"), Call.pair, "explanation", scoring.EXPLANATION, serves=False),
    "scores": Verb(("user",), _scores, "all_scores", scoring.PREDICTION, serves=False),
    "rank": Verb(("user", *_CHOICE), Call.lists, "page", scoring.LIST),
    "rank_for": Verb((*_HISTORY, *_CHOICE), _rank_for, "page", scoring.LIST),
    "rank_again": Verb(("user", *_CHOICE, "exclude_events"), _rank_again, "page", scoring.LIST),
    "reasons": Verb(("user", *_CHOICE), lambda c: c.lists(reasons=True), "page", _WITH_REASONS),
    "rerank": Verb(("user", "items"), _rerank, "lists", scoring.LIST),
    "similar": Verb(
        ("item", *_CHOICE, "for_user"),
        _similar,
        "its_neighbours",
        scoring.SIMILAR,
        cases=(("for_user",),),
    ),
    "audience": Verb(("item", "n"), _audience, "audience", scoring.AUDIENCE, serves=False),
}
#: A granted role cannot read the data, so its Python calls use these where no public function
#: has their options. They run with their owner's rights, so they take values and never SQL.
FOR_ROLES = {
    "any_list": Verb(
        ("user", *_HISTORY, *_CHOICE, "matching", "include_rated", "exclude_events"),
        _any_list,
        "page",
        _WITH_REASONS,
        cases=(("include_rated", "exclude_events"), ("exclude_events",)),
    ),
    "predict_for": Verb(("user", "item", *_HISTORY), _pair_for, "prediction", scoring.PREDICTION),
    "explain_for": Verb(("user", "item", *_HISTORY), _pair_for, "explanation", scoring.EXPLANATION),
    "established": Verb(("min_ratings",), _established, "established", ("item_id",)),
}
VERBS = PUBLIC | FOR_ROLES


def function_name(model: str, verb: str) -> str:
    return f"{model}_{verb}" if verb in PUBLIC else f"recsql_{model}_{verb}"


def marker(catalog: Catalog) -> str:
    return f"recsql_{catalog.suffix}"


def guarded(engine: Engine, catalog: Catalog, query: str) -> str:
    """The same query, which fails where it could read a copy of the database by mistake."""
    guard = engine.copy_guard(marker(catalog))
    return f"select * from ({query}) as answer" + (f" where {guard}" if guard else "")


def functions(
    engine: Engine, catalog: Catalog, scorer: Scorer, *, for_roles: bool = False
) -> Iterator[Function]:
    for name in VERBS if for_roles else PUBLIC:
        if name != "similar" or scorer.has_similar:
            yield _function(engine, catalog, scorer, name)


def _unless_slow(engine: Engine, scorer: Scorer, plan: Plan, name: str) -> Plan:
    """Without a fit, each call computes the model's stages. What that costs depends on the share
    of all pairs of a user's items that it sums over."""
    question = name if name == "similar" else "rank" if "n" in VERBS[name].parameters else "predict"
    share = 0.0
    if scorer.needs_every_pair(question):
        share = 1.0
    elif "pair_sums" in scorer.stages or scorer.has_similar:
        share = _NARROWED_SHARE
    remedy = (
        f"{scorer.name} is not fitted, and would be slow on this data. "
        f"Run: recsql fit --model {scorer.name}."
    )
    plan = plan.set(most_work=engine.most_unfitted_work, pair_share=share, remedy=remedy)
    return plan.through(VERBS[name].target, "unless_slow")


def _function(engine: Engine, catalog: Catalog, scorer: Scorer, name: str) -> Function:
    verb, types = VERBS[name], scoring.column_types(scorer)
    shown = verb.columns
    if verb.target == "page" and scorer.list_options.get("reasons"):
        shown = _WITH_REASONS
    columns = {column: types[column] for column in shown}
    is_quick = bool(scorer.tables) and verb.serves

    def body(call: Call, *, is_deferred: bool = False) -> str:
        plan = verb.plan(call)
        if not scorer.tables:
            plan = _unless_slow(engine, scorer, plan, name)
        casts = ", ".join(f"{plan.dialect.cast(Raw(c), t)} as {c}" for c, t in columns.items())
        is_ranked = "rank" in columns or verb.target == "explanation"
        query = plan.render(verb.target, casts, "result.rank" if is_ranked else "")
        given = plan.body(arguments.read_once(engine, verb.parameters, call.null))
        answer = guarded(engine, catalog, engine.deferred(query) if is_deferred else query)
        return f"with {arguments.CTE} as {plan.dialect.inline_hint}({given}) {answer}"

    cases, otherwise = verb.cases, Call(scorer)
    if is_quick and name in PUBLIC and "candidates" in verb.parameters:
        if engine.plans_once and cases:
            cases = (_UNFILTERED + cases[0], *cases)
        elif engine.plans_once:
            cases, otherwise = (_UNFILTERED, ("candidates",)), Call(scorer, given=["candidates"])
        elif verb.parameters[-2:] == _UNFILTERED:
            cases = (_UNFILTERED,)
    declared = arguments.parameters(scorer)
    return Function(
        function_name(scorer.name, name),
        [declared[parameter] for parameter in verb.parameters],
        columns,
        body(otherwise, is_deferred=not is_quick or bool(cases)),
        shows_ratings=verb.target in ("audience", "explanation"),
        shortcuts=[(null, body(Call(scorer, null), is_deferred=not is_quick)) for null in cases],
        indexed=is_quick and name in PUBLIC and scorer.reads_few_rows,
    )
