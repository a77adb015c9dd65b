"""Why each item is on a list."""

from recsql.models import shared
from recsql.models.scoring import Scorer
from recsql.plans.plan import Plan, Source, step

_NO_CAUSES = step(
    "select user_id, item_id, item_id as other_item_id, 0 as contribution from listed limit 0"
)
_NO_STRENGTHS = step("select user_id, item_id, 0 as strength from listed limit 0")
_NAMESPACE = "why"


def with_reasons(scorer: Scorer, plan: Plan) -> Plan:
    """Binds `page` to the rows of `listed`, with their reasons."""
    wording, facts = scorer.recipe.wording, scorer.facts
    columns = {"event": "varchar", "phrase": "varchar"}
    phrases = Source(plan.dialect.values(columns, list(facts.action_phrases.items())))
    plan = plan.bind(page="reasons", event_phrases=phrases).set(
        usual_phrase="bought X" if facts.baskets else "chose X",
        any_sign=scorer.any_sign,
        reason=wording.reason,
        fill_reason=wording.fill_reason,
        clear_share=wording.clear_share,
    )
    if wording.neighbour == "user" or not scorer.recipe.pair_terms:
        return plan.bind(causes=_NO_CAUSES)
    plan = _with_listed_terms(scorer, plan)
    # A ranker's terms already carry the signs of the user's strengths.
    strengths = "own_strengths" if scorer.rates else "no_strengths"
    if "chance_pairs" not in scorer.recipe.steps:
        plan = plan.bind(chance_pairs=shared.NO_PAIRS)
    return plan.bind(
        causes=step("causes", terms=f"{_NAMESPACE}/explained_terms", own_strengths=strengths),
        no_strengths=_NO_STRENGTHS,
    )


def _with_listed_terms(scorer: Scorer, plan: Plan) -> Plan:
    """Bind the model's terms once more, for the listed pairs alone. Only the steps that change
    with those pairs go into the namespace. All others are shared with the lists."""
    plan = plan.bind(listed_pairs=step("select user_id, item_id from listed"))
    inner = scorer.for_pairs(plan.bind(candidates="listed_pairs"))
    order, changed = inner.closure("explained_terms", stop=["listed_pairs"]), set[str]()
    for name in order:
        is_rebound = name in inner.nodes and inner.nodes[name] != plan.nodes.get(name)
        if is_rebound or (name != "listed_pairs" and changed.intersection(inner.reads(name))):
            changed.add(name)
    return plan.nest(_NAMESPACE, inner, "explained_terms", shared=set(order) - changed)
