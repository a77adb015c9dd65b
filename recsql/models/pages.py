"""From finished lists to what a page shows: a later part of them, reasons and titles."""

from recsql.models import scoring
from recsql.models.filters import Filters
from recsql.models.scoring import Scorer
from recsql.models.similar import similar_items
from recsql.plans.plan import Plan, Source, Step, step

_NO_CAUSES = step("select user_id, item_id, item_id as other_item_id from listed limit 0")
_SPACE = "why"


def list_columns(filters: Filters) -> tuple[str, ...]:
    return scoring.LIST + scoring.REASON * filters.reasons


def _from_offset(plan: Plan, filters: Filters, lists: str) -> Plan:
    later = Step("select * from lists where rank > :offset", {"lists": lists}, vars(filters))
    return plan.bind(listed=later if filters.offset else lists, page="listed")


def page(scorer: Scorer, plan: Plan, filters: Filters, lists: str = "lists") -> Plan:
    """Binds `page`: the lists from the offset on, with reasons if they are wanted."""
    plan = _from_offset(plan, filters, lists)
    return _with_reasons(scorer, plan) if filters.reasons else plan


def related(scorer: Scorer, n: int, filters: Filters) -> Plan:
    """Binds `page`: the similar items of every item."""
    return _from_offset(
        similar_items(scorer, n, filters).bind(asked="catalogue"), filters, "similar_items"
    )


def _with_reasons(scorer: Scorer, plan: Plan) -> Plan:
    recipe, facts = scorer.recipe, scorer.facts
    deeds = plan.dialect.values({"event": "varchar", "deed": "varchar"}, list(facts.deeds.items()))
    plan = plan.bind(page="reasons", event_deeds=Source(deeds)).set(
        usual_deed="bought X" if facts.baskets else "chose X",
        rates=scorer.rates,
        reason=recipe.reason,
        fill_reason=recipe.fill_reason,
    )
    if recipe.neighbour == "user" or not recipe.matches:
        return plan.bind(causes=_NO_CAUSES)
    # The terms are wanted again, for the listed pairs alone. Every other step is the lists' own.
    plan = plan.bind(listed_pairs=step("select user_id, item_id from listed"))
    inner = scorer.for_pairs(plan.bind(candidates="listed_pairs"))
    order, own = inner.closure(recipe.explained, stop=["listed_pairs"]), set[str]()
    for name in order:
        changed = name in inner.nodes and inner.nodes[name] != plan.nodes.get(name)
        if changed or (name != "listed_pairs" and own.intersection(inner.reads(name))):
            own.add(name)
    plan = plan.nest(_SPACE, inner, recipe.explained, shared=set(order) - own)
    strengths = "own_strengths" if scorer.rates else "no_strengths"
    return plan.bind(
        causes=step("causes", terms=f"{_SPACE}/{recipe.explained}", own_strengths=strengths),
        no_strengths=step("select user_id, item_id, 0 as strength from listed limit 0"),
    )
