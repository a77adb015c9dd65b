"""Score many pairs, or make many users' lists, in a job's blocks."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from recsql.jobs.job import Best, Job, Split
from recsql.lists import steps
from recsql.models.scoring import Scorer
from recsql.plans import templates
from recsql.plans.plan import Node, Nodes, Plan, Step, step, union

_ROWS_PER_PAIR = 4  # in a blend, which has one for each of its models
_TERMS_PER_PLACE = 50.0
_WANTED = "select user_id as wanted_user_id, item_id as wanted_item_id from pairs"
_BASE_SCORES = step(
    "select item_id, base_score from fallback_order "
    "where tier = 1 and purpose in ('any', :list_purpose)"
)
_LATE_SCORES = step("select item_id, cast(0 as double) as base_score from late_items")
_PURPOSES_OF_USERS = step(
    "select request.user_id, coalesce(scored_users.purpose, :purpose) as purpose from request "
    "left join scored_users on request.user_id = scored_users.user_id"
)
_USERS_OF_PURPOSE = step("select user_id from purposes_of_users where purpose = :list_purpose")
_ONE_PURPOSE = step("select cast(:list_purpose as varchar) as purpose")


def ready(job: Job, scorer: Scorer, plan: Plan, target: str) -> Plan:
    """Compute the stages that the target needs and that no fit has stored."""
    needed = plan.closure(target)
    return job.build(plan, [stage for stage in scorer.stages if plan.resolve(stage) in needed])


def _rows_per_item(job: Job, scorer: Scorer, plan: Plan, target: str) -> float:
    """How many rows each item of a history meets in the largest stored relation."""
    reached = plan.closure(target)
    stored = [stage for stage in scorer.stages if plan.resolve(stage) in reached]
    largest = max((job.count(plan, stage) for stage in stored), default=0)
    return 1 + largest / max(job.count(plan, "popular_items"), 1)


def score_pairs(job: Job, scorer: Scorer, plan: Plan, target: str = "predictions") -> Plan:
    """Compute a target from the `scores` of `candidates`, in a plan that the job is reading."""
    plan = job.build(ready(job, scorer, plan, target), ["candidates"])
    ids = "user_id" if scorer.recipe.wording.neighbour == "item" else "item_id"
    rows = job.count(plan, "ratings") / max(job.count(plan, "ratings", f"distinct {ids}"), 1)
    slices = ("pair_sums", "candidates") if "pair_sums" in scorer.stages else ()
    split = Split("Predicting", {"candidates": 1 + rows * 2, "history": 1}, slices=slices)
    return job.compute(job.compute(plan, "scores", split), target)


def make_lists(job: Job, scorer: Scorer, plan: Plan, kept: Sequence[str] = ()) -> Plan:
    """Compute `lists` for `request`, in a plan that the job is reading. The `kept` relations of
    users become tables on the way."""
    plan = job.build(ready(job, scorer, plan, "lists"), [*kept, "fallback_order"])
    if not job.engine.shares_memory:
        plan = steps.reading_scores_once(plan)
    plan = plan.bind(offset_users=step("select user_id from scored_users"), offsets=_BASE_SCORES)
    if "late_items" in plan.nodes:
        offsets = {"base_offsets": _BASE_SCORES, "late_offsets": _LATE_SCORES}
        plan = plan.bind(offsets, offsets=union(list(offsets)))
    reached, n_items = plan.closure("lists"), job.count(plan, "popular_items")
    per_user = 0.0
    if scorer.recipe.wording.neighbour == "user":
        per_user += job.count(plan, "ratings")
    if "every_pair" in reached:
        per_user += n_items * _ROWS_PER_PAIR
    cuts = dict.fromkeys(("history", *kept), _rows_per_item(job, scorer, plan, "lists"))
    cuts |= {name: 1.0 for name in reached if re.fullmatch(r"(allow|deny)_pairs(_\d+)?", name)}

    def lists(plan: Plan, k: int | None) -> Plan:
        depth = plan.values["n" if "allowed_pairs" in plan.nodes else "depth"]
        best = _best_scores(scorer, plan, k) if k else None
        if k and not job.engine.works_in_blocks:
            plan = steps.cut_early(plan, k)
        split = Split("Ranking", {"request": per_user + min(depth, n_items), **cuts}, best)
        return job.compute(plan, "lists", split)

    by_purpose: Nodes = {}
    for purpose, theirs in _by_purpose(job, plan, list(cuts)):
        theirs = _in_two_tries(job, theirs.set(list_purpose=purpose), "lists", lists, list(cuts))
        by_purpose[f"{purpose}_lists"] = theirs.node(theirs.resolve("lists"))
    if len(by_purpose) == 1:
        return theirs
    return job.compute(plan.bind(by_purpose, lists=union(list(by_purpose))), "lists")


def _by_purpose(job: Job, plan: Plan, of_users: Sequence[str]) -> list[tuple[str, Plan]]:
    """A plan for the users of each purpose, since a product adds one set of base scores."""
    usual = plan.values["purpose"]
    if "asked_purposes" not in plan.closure("lists") or job.count(plan, "asked_purposes") == 1:
        return [(usual, plan)]
    plan = job.compute(plan.bind(purposes_of_users=_PURPOSES_OF_USERS), "purposes_of_users")
    found = job.engine.run(plan.render("purposes_of_users", "distinct purpose")).rows
    purposes = sorted(purpose for (purpose,) in found) or [usual]
    if len(purposes) > 1:
        plan = _only_for(plan, _USERS_OF_PURPOSE, of_users)
    return [(purpose, plan.bind(asked_purposes=_ONE_PURPOSE)) for purpose in purposes]


def _only_for(plan: Plan, users: Node, of_users: Sequence[str]) -> Plan:
    """Cut `request`, and the other relations that hold users' rows, down to some users."""
    plan = plan.bind(request=users)
    for name in of_users:
        plan = plan.through(name, "only_users", chosen="request")
    return plan


def make_similar_lists(job: Job, scorer: Scorer, plan: Plan) -> Plan:
    """Compute `page` for the items in `asked`, in a plan that the job is reading."""
    plan = ready(job, scorer, plan, "page")
    plan = job.build(plan, {"request", "fallback_order"}.intersection(plan.closure("page")))
    # From here on, the column user_id holds items.
    not_text = plan.not_text - {"user_id"} | ({"user_id"} if "item_id" in plan.not_text else set())
    plan, n_items = replace(plan, not_text=not_text), job.count(plan, "request")

    def lists(plan: Plan, k: int | None) -> Plan:
        split = Split("Ranking", {"request": min(plan.values["depth"], n_items)})
        return job.compute(plan, "raw_lists", split)

    return job.compute(_in_two_tries(job, plan, "raw_lists", lists, []), "page")


def _best_scores(scorer: Scorer, plan: Plan, k: int) -> Best:
    """Tells the job that lists read only each user's k best scores of those that are allowed."""
    among, only = (n if n in plan.nodes else None for n in ("allowed_items", "allowed_pairs"))
    scales = "boosts" if "boost/factors" in plan.nodes else None
    # A user who has k of the best scores needs no fallback items.
    instead: Nodes = {"needy_users": "short_users", "leading_scores": "sortable_scores"}
    best = Best("scores", "raw_score", k, among, "barred_pairs", only, None, scales, instead)
    if scorer.recipe.has_base_scores:
        return replace(best, step="totals", offsets=("offset_users", "offsets"))
    return best


def _in_two_tries(
    job: Job,
    plan: Plan,
    target: str,
    compute: Callable[[Plan, int | None], Plan],
    of_users: Sequence[str],
) -> Plan:
    """A cap may drop any number of a user's best candidates. Most lists are full after a few
    times n of them, so only the other users' lists are made from all of theirs.

    `compute` makes the target from each user's k best scores, or from all if k is None.
    `of_users` names the relations beside `request` that hold users' rows.
    """
    if not steps.may_drop_many(plan):
        return compute(plan, plan.values["n"])
    first = compute(*steps.first_try(plan))
    plan = plan.bind(first_lists=first.node(first.resolve(target)), everyone=plan.node("request"))
    plan = job.compute(plan, "unfilled_users")
    if not job.count(plan, "unfilled_users"):
        return plan.bind({target: plan.node("first_lists")})
    rest = compute(_only_for(plan, plan.node("unfilled_users"), of_users), None)
    full = "select * from first_lists where user_id not in (select user_id from unfilled_users)"
    plan = plan.bind(other_lists=rest.node(rest.resolve(target)), full_lists=step(full))
    return job.compute(plan.bind({target: union(["full_lists", "other_lists"])}), target)


def _listed_terms(plan: Plan) -> Iterator[tuple[str, str, str]]:
    """Each step that cuts terms down to the listed pairs, with those pairs and the terms."""
    for name in plan.closure("page", stop=["lists"]):
        if isinstance(node := plan.node(name), Step) and node.select().pair_filter:
            pairs, terms = map(plan.resolve, plan.reads(name))
            yield name, pairs, terms


def own_sides(plan: Plan) -> list[str]:
    """What the users bring to the terms, which lists and their reasons both read."""
    sides = (side for *_, terms in _listed_terms(plan) for side in plan.reads(terms))
    below = {side: plan.closure(side) for side in sides}
    return [side for side, names in below.items() if "history" in names and "lists" not in names]


def find_reasons(job: Job, scorer: Scorer, plan: Plan, sides: Sequence[str]) -> Plan:
    """Compute `page` from finished lists. The listed pairs join the terms' two sides directly,
    since DuckDB would make every term before it looked at a join outside their SELECT."""
    plan = ready(job, scorer, plan, "page")
    for name, pairs, terms in list(_listed_terms(plan)):
        whole = plan.node(terms)
        if isinstance(whole, Step) and (joined := templates.with_pairs(whole.select().source)):
            wanted = step(_WANTED, pairs=pairs)
            plan = plan.bind({name: Step(joined, whole.inputs, whole.values)}, wanted_pairs=wanted)
    cuts = {"lists": _TERMS_PER_PLACE, **dict.fromkeys(("history", *sides), 1.0)}
    return job.compute(plan, "page", Split("Finding reasons", cuts))
