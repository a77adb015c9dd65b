"""A few users' histories and lists, for a reader to judge by eye."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from recsql.evaluation.splits import Fold
from recsql.evaluation.trials import Trial
from recsql.jobs.job import Job
from recsql.models import scoring
from recsql.plans.plan import Plan, step

_SHOWN = 10
_THEIR_HITS = step("select * from list_hits where user_id in (select user_id from sample_users)")


@dataclass
class Sample:
    """`history` pairs titles with ratings, and each of `lists` pairs them with whether they hit."""

    user: Any
    n_items: int
    history: list[tuple[str, float | None]] = field(default_factory=list)
    lists: dict[str, list[tuple[str, bool]]] = field(default_factory=dict)


def collect(job: Job, fold: Fold, trials: Mapping[str, Trial]) -> list[Sample]:
    """The sample users of this fold. There are none unless some model made lists."""
    hits = {label: trial.hits for label, trial in trials.items() if trial.hits}
    if not hits:
        return []

    def rows(plan: Plan, name: str, columns: str) -> list[tuple[Any, ...]]:
        top = plan.bind(top=step(f"select * from ranked where rank <= {_SHOWN}", ranked=name))
        selected = f"user_id, item_id, title, {columns}"
        found = job.engine.run(scoring.with_titles(top, "top").render("titled", selected, "rank"))
        return [(user, str(title or item), *rest) for user, item, title, *rest in found.rows]

    plan = job.materialize(fold.truth, "sample_users")
    samples: dict[Any, Sample] = {}
    for user, title, rating, n_items in rows(plan, "sample_histories", "rating, n_items"):
        samples.setdefault(user, Sample(user, n_items)).history.append((title, rating))
    for label, table in hits.items():
        for user, title, hit in rows(plan.bind(list_hits=table, hits=_THEIR_HITS), "hits", "hit"):
            samples[user].lists.setdefault(label, []).append((title, bool(hit)))
    return [samples[user] for user in sorted(samples)]
