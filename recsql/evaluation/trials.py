"""Run one model on one fold, and turn what it got right into estimates."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from recsql.errors import RecsqlError
from recsql.evaluation.metrics import HEADLINES
from recsql.evaluation.protocol import Protocol
from recsql.evaluation.splits import Fold, NothingToTestError
from recsql.jobs.job import Job
from recsql.jobs.runner import Runner
from recsql.lists import pipeline
from recsql.lists.options import ListOptions
from recsql.models import own_data, scoring
from recsql.models.scoring import Scorer
from recsql.plans.plan import Node, Plan, Source, step
from recsql.serving import bulk, fitting

_QUESTIONS = {"rating": "asked", "ranking": "listed_users"}

Estimates = dict[str, float | None]


@dataclass
class Trial:
    """One model's results over the folds.

    `totals` holds a scratch table of each user's results for every fold and task. `steps` holds
    the tables that the model computed, which `tune` reuses. `hits` is the last fold's `list_hits`,
    from which the report takes its sample lists.
    """

    scorer: Scorer
    tasks: tuple[str, ...]
    is_boosted: bool = True
    totals: list[Source] = field(default_factory=list)
    steps: set[Source] = field(default_factory=set)
    hits: Source | None = None
    seconds: float = 0.0

    def run(self, job: Job, fold: Fold, protocol: Protocol) -> None:
        own_data.require_fair_test(job.home, self.scorer.settings, protocol.split, protocol.cutoff)
        scorer = replace(self.scorer, data=fold.training, tables={})
        filters = fold.filters
        if not self.is_boosted:
            stored = ListOptions(**scorer.list_options).changed(boost=None)
            scorer, filters = replace(scorer, list_options=stored), filters.changed(boost=None)
        if scorer.rates:
            fitting.require_data(Runner(job.engine, job.progress), scorer)
        for task in self.tasks:
            _require_questions(fold, task, protocol)
            started = time.perf_counter()
            plan = scorer.fitting.bind({q: fold.truth.node(q) for q in _QUESTIONS.values()})
            plan = plan.bind(fold.asking).set(holdout=fold.holdout)
            if task == "rating":
                plan = scorer.predictions(plan).bind(scoring.MANY_PAIRS)
                target, totals = "predictions", "error_totals"
            else:
                plan = pipeline.user_lists(scorer, protocol.n, filters, plan)
                plan = plan.bind(request="listed_users")
                target, totals = "lists", "list_totals"
            with job.reading(plan, target) as plan:
                answer = bulk.score_pairs if task == "rating" else bulk.make_lists
                plan = answer(job, scorer, plan)
            self.seconds += time.perf_counter() - started
            self.steps.update(node for node in plan.nodes.values() if isinstance(node, Source))
            truth = job.compute(fold.truth.bind({target: plan.node(target)}), totals)
            if fold.asking:
                truth = job.compute(truth.bind(question_totals=totals), "owner_totals")
                totals = "owner_totals"
            self.totals.append(job.source(truth.reference(totals)))
            if task == "ranking":
                self.hits = job.source(truth.reference("list_hits"))

    def estimates(self, job: Job, rivals: dict[str, "Trial"] | None = None) -> Estimates:
        """Each metric with `_low` and `_high`, and the gain over each task's rival."""
        plan = Plan(job.engine.dialect).bind(user_totals=self._pooled())
        plans = [plan.bind(influences="user_influences")]
        for task, rival in (rivals or {}).items():
            if task in self.tasks and rival is not self:
                paired = plan.bind(
                    rival_totals=rival._pooled(),
                    rival_influences=step("user_influences", user_totals="rival_totals"),
                    influences="gain_influences",
                )
                plans.append(paired.set(metric=HEADLINES[task]))
        found: Estimates = {"seconds": self.seconds}
        for each in plans:
            for metric, *numbers in job.engine.run(each.render("metric_intervals")).rows:
                found.update(zip((metric, f"{metric}_low", f"{metric}_high"), numbers, strict=True))
        return found

    def _pooled(self) -> Node:
        selects = [f"select * from {table.sql} as t" for table in self.totals]
        return Source(f"({' union all '.join(selects)})")


def keep(job: Job, tables: Iterable[Source | None]) -> None:
    """Drop the job's other scratch tables."""
    kept = set(tables)
    job.keep_only([query for query, table in job.tables.items() if table in kept])


def _require_questions(fold: Fold, task: str, protocol: Protocol) -> None:
    if fold.sizes[_QUESTIONS[task]]:
        return
    if task == "rating":
        raise RecsqlError("The test rows have no ratings to predict. Use a ranking model.")
    wanted = (
        "a test row that they like"
        if protocol.liked is None
        else f"a test rating of {protocol.liked:g} or more"
    )
    raise NothingToTestError(
        f"No user has both training rows and {wanted}, so no list can be scored. "
        "Load more data, or choose another split."
    )
