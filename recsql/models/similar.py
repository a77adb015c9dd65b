"""Wire a model's neighbours to a question about similar items."""

from recsql.errors import RecsqlError
from recsql.models.filters import Filters, filtered
from recsql.models.scoring import Scorer
from recsql.plans.plan import Nodes, Plan, step

ONE_ITEM: Nodes = {
    "its_neighbours": step(
        "select rank, other_item_id as item_id, similarity, support from similar_items"
    )
}


def similar_items(scorer: Scorer, n: object, filters: Filters, *, few: bool = False) -> Plan:
    """Binds `similar_items`, for the items in `asked`."""
    if not scorer.has_similar:
        raise RecsqlError(
            f"{scorer.name} has no similar items. Use auto, cooccurrence or item_knn; "
            "similar users are in the user_similarities view."
        )
    plan = scorer.narrowed(scorer.plan, scorer.recipe.similar_side * few, "asked")
    plan, tests = scorer.tests(plan.set(n=filters.depth(n)), filters, few=few)
    tests += [("other_items", "gone_items")] * scorer.may_be_stale
    plan = plan.bind(nearest="neighbours")
    if tests:
        turned = "select other_item_id as item_id, item_id as other_item_id, weight, support"
        theirs = step("only_items", unfiltered="neighbours", chosen="asked")
        plan = plan.bind(theirs=theirs, turned=step(f"{turned} from theirs"))
        plan = filtered(plan, "allowed_neighbours", "turned", tests)
        plan = plan.bind(nearest=step(f"{turned} from allowed_neighbours"))
    nearest = "nearest"
    if filters.max_per:
        plan = plan.bind(item_groups=filters.groups(plan)).set(max_per=filters.max_per[1])
        plan = plan.bind(varied=step("varied_neighbours", neighbours=nearest))
        nearest = "varied"
    if scorer.recipe.fills_similar and not scorer.trusts_fit:
        plan = filtered(plan, "standbys", "popular_items", tests)
        order = step("item_order", merits="standbys") if tests else "standbys"
        filled = step("filled_neighbours", neighbours=nearest, popular_items="standby_order")
        plan, nearest = plan.bind(standby_order=order, filled=filled), "filled"
        if filters.max_per:
            plan = plan.bind(varied_again=step("varied_neighbours", neighbours=nearest))
            nearest = "varied_again"
    return plan.bind(similar_items=step("similar_items", neighbours=nearest))
