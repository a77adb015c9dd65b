"""Cut the scoring of many pairs, or many users' lists, into a job's blocks."""

from recsql.jobs.job import Job, Split
from recsql.models.scoring import Scorer
from recsql.plans.plan import Plan


def _ready(job: Job, scorer: Scorer, plan: Plan, target: str) -> Plan:
    """Compute the stages that the target needs and that no fit has stored."""
    needed = plan.closure(target)
    return job.build(plan, [stage for stage in scorer.stages if stage.name in needed])


def _pair_table(plan: Plan, target: str) -> str | None:
    """The computed table of item pairs that the target reads, if any."""
    reached = plan.closure(target)
    names = ("weights", "sums", "neighbours")
    return next((n for n in names if n in reached and plan.is_stored(n)), None)


def score_pairs(job: Job, scorer: Scorer, plan: Plan) -> Plan:
    """Compute `predictions` for `asked`, in a prepared plan."""
    plan = job.compute(plan, "candidates")
    items = max(job.count(plan, "popular_items"), 1)
    if job.count(plan, "candidates", "distinct item_id") > items / 2:
        # All pairs can be summed from half of them, which beats summing the candidates' alone.
        plan = plan.bind(left_vectors=scorer.plan.node("left_vectors"))
    plan = _ready(job, scorer, plan, "predictions")
    n_history, per_user = 0, 1.0
    if "history" in plan.closure("scores"):
        plan = job.compute(plan, "history")
        n_history = job.count(plan, "history")
        per_user += n_history / max(job.count(plan, "request"), 1)
    if scorer.recipe.neighbour == "user":
        n_ratings = job.count(plan, "ratings")
        per_item = n_ratings / items
        cuts = {"candidates": "user_id", "history": "user_id"}
        cost = {"candidates": per_item * 4, "history": per_item}
        if n_history > n_ratings * 0.6:
            everyone = plan.bind(left_vectors="vectors", left_norms="norms")
            if halved := job.halve(everyone, "positive_weights", "user"):
                plan, cuts = halved, {"candidates": "user_id", "positive_weights": "id"}
        split = Split("Predicting", cuts, cost, "user")
    else:
        cuts = {"candidates": "item_id"}
        if (pairs := _pair_table(plan, "scores")) and "reversed_weights" not in plan.closure(
            "scores"
        ):
            cuts[pairs] = "id"
        split = Split("Predicting", cuts, {"candidates": per_user * 4})
    return job.compute(job.compute(plan, "scores", split), "predictions")


def make_lists(job: Job, scorer: Scorer, plan: Plan) -> Plan:
    """Compute `lists` for `request`, in a prepared plan."""
    plan = _ready(job, scorer, plan, "lists")
    items = max(job.count(plan, "popular_items"), 1)
    cost: dict[str, float] = {"request": min(plan.values["depth"], items), "history": 1.0}
    if scorer.recipe.neighbour == "user":
        cost["request"] += job.count(plan, "ratings") * 4
    elif pairs := _pair_table(plan, "lists"):
        sorts = 4 if "nearest_matches" in plan.closure("lists") else 1
        cost["history"] += job.count(plan, pairs) / items * sorts
    split = Split("Ranking", {"request": "user_id", "history": "user_id"}, cost)
    return job.compute(plan, "lists", split)
