"""Score many pairs, or make many users' lists, in a job's blocks."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from recsql.jobs.job import Best, Job, Split
from recsql.lists import pipeline
from recsql.models.scoring import Scorer
from recsql.plans import templates
from recsql.plans.plan import Nodes, Plan, Step, step, union

_ROWS_PER_PAIR = 4  # in a blend, which has one for each of its models
_TERMS_PER_PLACE = 50.0
# Under a cap, lists are first made from this many times n of each user's best scores.
_CAPPED_DEPTH = 8
_WANTED = "select user_id as wanted_user_id, item_id as wanted_item_id from pairs"
_BASE_SCORES = (
    "select item_id, base_score from fallback_order where tier = 1 and purpose in ('any', :purpose)"
)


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
    plan = ready(job, scorer, plan, "lists")
    reached = plan.closure("lists")
    per_user, per_item = float(plan.values["depth"]), _rows_per_item(job, scorer, plan, "lists")
    if scorer.recipe.wording.neighbour == "user":
        per_user += job.count(plan, "ratings")
    if "every_pair" in reached:
        per_user += job.count(plan, "popular_items") * _ROWS_PER_PAIR
    split = Split("Ranking", {"request": per_user, **dict.fromkeys(("history", *kept), per_item)})
    plan = job.build(plan, [*kept, "fallback_order"]).bind(
        offset_users=step("select user_id from scored_users"), offsets=step(_BASE_SCORES)
    )
    best = _best_scores(scorer, plan)
    if "capped_shortlist" in reached:
        return _capped_lists(job, plan, split, best)
    # A user who has n of the best scores needs no fallback items.
    instead: Nodes = {"needy_users": "short_users", "leading_scores": "eligible_scores"}
    return job.compute(plan, "lists", replace(split, best=replace(best, instead=instead)))


def _best_scores(scorer: Scorer, plan: Plan) -> Best:
    """Tells the job that lists read only each user's n best scores of those that are allowed."""
    among = "allowed_items" if "allowed_items" in plan.closure("lists") else None
    best = Best("scores", "raw_score", plan.values["n"], among, "barred_pairs")
    if scorer.recipe.has_base_scores:
        return replace(best, step="totals", offsets=("offset_users", "offsets"))
    return best


def _capped_lists(job: Job, plan: Plan, split: Split, best: Best) -> Plan:
    """A cap may drop any number of a user's best scores. Most lists are full after a few times n
    of them, so only the other users' lists are made from all of their scores."""
    depth = best.k * _CAPPED_DEPTH
    hopeful = plan.bind(top_scores=Step("top_scores", values={"n": depth}))
    instead: Nodes = {"needy_users": pipeline.NO_USERS, "leading_scores": "top_scores"}
    first = replace(split, best=replace(best, k=depth, instead=instead))
    plan = plan.bind(first_lists=job.compute(hopeful, "lists", first).node("lists"))
    plan = job.compute(plan.bind(everyone=plan.node("request")), "unfilled_users")
    rest = plan.bind(request=plan.node("unfilled_users"))
    for name in split.cuts.keys() - {"request"}:
        rest = rest.through(name, "only_users", chosen="unfilled_users")
    plan = plan.bind(
        other_lists=job.compute(rest, "lists", split).node("lists"),
        full_lists=step(
            "select * from first_lists where user_id not in (select user_id from unfilled_users)"
        ),
        lists=union(["full_lists", "other_lists"]),
    )
    return job.compute(plan, "lists")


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
