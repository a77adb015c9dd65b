"""Lists of similar items. They pass through the pipeline of users' lists, with the item that is
asked about in the place of the user and its neighbours in the place of the scores."""

from recsql.errors import RecsqlError
from recsql.lists import pipeline
from recsql.lists.options import ListOptions
from recsql.lists.rules import Rules
from recsql.models.scoring import Scorer
from recsql.plans.plan import Plan, step, union

_ITSELF = step("select item_id as user_id, item_id from asked")
_LIKED = step("select * from popular_fallbacks where base_score > 0")
_OF_ONE = step("select rank, other_item_id as item_id, similarity, support from page")


def require_neighbours(scorer: Scorer) -> None:
    if not scorer.has_similar:
        raise RecsqlError(
            f"{scorer.name} has no similar items. Use auto, cooccurrence or item_knn; "
            "similar users are in the user_similarities view."
        )


def similar_lists(
    scorer: Scorer,
    n: pipeline.Length,
    options: ListOptions,
    *,
    single: bool = False,
    unlinked: bool = True,
) -> Plan:
    """Binds `page`, the similar items of the items in `asked`, and `its_neighbours`, which is
    the same for a `single` item. `unlinked` also finds some for items that the fit has not seen."""
    require_neighbours(scorer)
    plan = scorer.plan
    if single:
        plan = scorer.narrowed(plan, scorer.recipe.shortcuts.similar_alias, "asked")
    neighbours = [plan.resolve("neighbours")]
    if unlinked and scorer.tables and neighbours[0] in scorer.recipe.new_items:
        neighbours.append(scorer.recipe.new_items[neighbours[0]])
        asked = "select * from documents where id in (select item_id from asked)"
        plan = plan.bind(
            asked_documents=step(asked), new_items=step("new_items", documents="asked_documents")
        )
    plan = pipeline.without_base_scores(plan).bind(
        all_neighbours=union(neighbours, "item_id, other_item_id, weight, support"),
        model_scores=step("neighbour_scores", neighbours="all_neighbours"),
        request=step("select item_id as user_id from asked"),
        itself=_ITSELF,
        fallback_items=_LIKED,
    )
    rules = Rules(scorer, plan.set(negative_tier=1), single, barred=["itself"])
    plan = pipeline.ranked(rules, n, options)
    # A candidate that nobody has is like nothing.
    known = step("select * from unfiltered where sort_score > :unknown_score", unfiltered="filled")
    plan = plan.bind(filled=step("list_candidates"), list_candidates=known)
    if scorer.recipe.fills_similar:
        needy = step("only_users", unfiltered=plan.resolve("needy_users"), chosen="familiar_items")
        plan = plan.bind(needy_users=needy)
    else:
        plan = plan.bind(list_candidates="leading_scores")
    return pipeline.from_offset(plan, options, "similar_items").bind(its_neighbours=_OF_ONE)
