"""Lists of similar items. They pass through the pipeline of users' lists, with the item that is
asked about in the place of the user and its neighbours in the place of the scores."""

from recsql.errors import RecsqlError
from recsql.lists import pipeline, steps
from recsql.lists.options import ListOptions
from recsql.lists.rules import Argument, Rules, exclude
from recsql.models.scoring import Scorer
from recsql.plans.dialects import Raw
from recsql.plans.plan import Plan, Step, step, union

_ITSELF = step("select user_id, user_id as item_id from request")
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
    n: steps.Length,
    options: ListOptions,
    *,
    single: bool = False,
    unlinked: bool = True,
    personal: bool = False,
) -> Plan:
    """Binds `page`, the similar items of the items in `asked`, and `its_neighbours`, which is
    the same for a `single` item. `unlinked` also finds some for items that the fit has not seen.
    A `personal` list leaves out the items in `users_items`, and is for `for_user`."""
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
    rules = Rules(scorer, plan.set(negative_tier=1), single, of_items=True, barred=["itself"])
    if personal:
        exclude(rules, Argument("users_items"))
    plan = pipeline.ranked(rules, n, options)
    if scorer.recipe.fills_similar:
        # Only familiar items get fallback items, and a candidate that nobody has is like nothing.
        familiar = step("only_users", unfiltered="known_items", chosen="familiar_items")
        known = step("select * from shortlist where base_score > :unknown_score")
        plan = plan.bind(known_items=known, fill=familiar)
        plan = plan.bind(fill_candidates=step("fill_candidates", shortlist="fill"))
    else:
        plan = plan.bind(list_candidates="leading_scores")
    return pipeline.from_offset(plan, options, "similar_items").bind(its_neighbours=_OF_ONE)


def for_user(scorer: Scorer, alike: Plan, user: Plan, offset: int, no_user: Raw | bool) -> Plan:
    """Binds `its_neighbours` to the similar items of the plan `alike`, in the order of the user
    whom the plan `user` asks about. `alike` must leave out the items in `users_items`."""
    plan = user.nest("alike", alike, "its_neighbours", shared=["users_items"]).bind(
        users_items=step("select item_id from history"),
        alike_items=step("select item_id from alike", alike="alike/its_neighbours"),
    )
    values = {"offset": offset, "no_user": no_user}
    personal = Step("personal_neighbours", {"alike": "alike/its_neighbours"}, values)
    return pipeline.reranked(scorer, Argument("alike_items"), plan).bind(its_neighbours=personal)
