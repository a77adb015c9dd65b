"""Score many pairs, or make many users' lists, in a job's blocks."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from recsql.jobs import shortcuts
from recsql.jobs.job import Best, Job, Split
from recsql.models.scoring import Scorer
from recsql.plans import templates
from recsql.plans.plan import Nodes, Plan, Step, step

_ROWS_PER_PAIR = 4  # in a blend, which has one for each of its models
_TERMS_PER_PLACE = 50.0
_WANTED = "select user_id as wanted_user_id, item_id as wanted_item_id from pairs"
_PASS_THROUGHS: Nodes = {
    "new_scores": step("select user_id, item_id, raw_score, support from scores"),
    "top_scores": "eligible",  # The lists make their own cut.
}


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
    ids = "user_id" if scorer.recipe.neighbour == "item" else "item_id"
    rows = job.count(plan, "ratings") / max(job.count(plan, "ratings", f"distinct {ids}"), 1)
    slices = ("pair_sums", "candidates") if "pair_sums" in scorer.stages else ()
    split = Split("Predicting", {"candidates": 1 + rows * 2, "history": 1}, slices=slices)
    return job.compute(job.compute(plan, "scores", split), target)


def make_lists(job: Job, scorer: Scorer, plan: Plan, kept: Sequence[str] = ()) -> Plan:
    """Compute `lists` for `request`, in a plan that the job is reading. The `kept` relations of
    users become tables on the way."""
    plan = ready(job, scorer, plan, "lists")
    per_user, per_item = float(plan.values["depth"]), _rows_per_item(job, scorer, plan, "lists")
    if scorer.recipe.neighbour == "user":
        per_user += job.count(plan, "ratings")
    if "every_pair" in plan.closure("lists"):
        per_user += job.count(plan, "popular_items") * _ROWS_PER_PAIR
    cuts = {"request": per_user, **dict.fromkeys(("history", *kept), per_item)}
    if "padded" in plan.closure("lists"):
        shortlist = plan.node("shortlist")
        assert isinstance(shortlist, Step)
        merits = step("select item_id, merit from merits", merits=shortlist.inputs["likely_items"])
        plan = plan.bind(offsets=merits)
    return job.compute(job.build(plan, kept), "lists", Split("Ranking", cuts, _best(plan)))


def _listed_terms(plan: Plan) -> Iterator[tuple[str, str, str]]:
    """Each step that cuts terms down to the listed pairs, with those pairs and the terms."""
    for name in plan.closure("page", stop=["lists"]):
        if isinstance(node := plan.node(name), Step) and node.file == "only_pairs":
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


def _best(plan: Plan) -> Best | None:
    """What the lists read of the scores, or of the totals that a shortlist pads."""
    reached = plan.closure("lists")
    if not shortcuts.top(plan, "top_scores"):
        return None
    among = "allowed" if "allowed" in reached else None
    without = None if plan.resolve("new_scores") == plan.resolve("scores") else "known"
    best = Best("scores", "raw_score", plan.values["n"], among, without, instead=_PASS_THROUGHS)
    if "padded" not in reached:
        return best
    instead = _PASS_THROUGHS | {"padded": "totals"}
    return replace(best, step="totals", offsets=("request", "offsets"), instead=instead)
