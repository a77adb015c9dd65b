"""`outcomes`: what users did after they got their lists, set against a control group."""

import os
import time
from datetime import datetime
from typing import Any

import pandas as pd

from recsql.checks import check_number, listed
from recsql.engines import others
from recsql.engines.base import Rows
from recsql.errors import RecsqlError, advise
from recsql.evaluation import document, experiment_page
from recsql.evaluation.comparison import unfitted
from recsql.evaluation.metrics import OUTCOMES
from recsql.evaluation.splits import hit_types
from recsql.jobs.job import Job
from recsql.jobs.runner import Runner
from recsql.plans.plan import Plan, Source, step
from recsql.serving.delivery import CONTROL
from recsql.state.installation import Installation

_NEEDED = ("user_id", "item_id", "model", "generated_at")
# Each of a metric's columns in the results, by its name in outcomes.sql.
_SUFFIXES = {
    "estimate": "",
    **{name: f"_{name}" for name in ("low", "high", "gain", "gain_low", "gain_high", "lift")},
}


def outcomes(
    installation: Installation,
    table: str,
    *,
    days: float = 7,
    hit_events: Any = None,
    to: Any = None,
    report: str | os.PathLike[str] | None = None,
) -> pd.DataFrame:
    """One row per model in a table of lists, as docs/evaluation.md describes.

    The frame's `attrs["method"]` says which runs and events were read.
    """
    days = check_number("days", days, float, 0.001, 36_500)
    hit_events = None if hit_events is None else listed(hit_events)
    path = None if report is None else document.destination(report)
    plan = _counting(installation, hit_events).set(days=days, now=time.time())
    with Runner(installation.engine, installation.progress).job() as job:
        lists = _own_lists(job, table) if to is None else _remote_lists(job, table, to)
        with job.reading(plan.bind(past_lists=lists), "outcomes", "user_events") as plan:
            newest = job.engine.value(plan.render("user_events", "max(rated_at)"))
            if newest is None:
                raise RecsqlError(
                    "outcomes needs the time of each event, and this data has none. "
                    "Load it with time=."
                )
            if hit_events is not None and not job.count(plan, "counted_user_events"):
                raise RecsqlError(
                    f"The data has no event of type {' or '.join(map(str, hit_events))}. "
                    "Load it with event=, or leave out hit_events."
                )
            found = job.engine.run(job.compute(plan, "outcomes").render("outcomes"))
    if not found.rows:
        raise RecsqlError(f"{table} holds no lists. Write some with rank_all(into=...).")
    results = _by_model(found)
    results.attrs["method"] = _method(found, days, hit_events, newest)
    if results.verdict.isna().all():
        advise(
            f"{table} has no control group beside a model, so no gain can be measured. "
            "Pass control=0.1 (--control 0.1) when you write the lists."
        )
    if path:
        experiment_page.write(path, results)
    return results


def _counting(installation: Installation, hit_events: Any) -> Plan:
    """The data, with `counted_user_events` bound to the events that count as an outcome."""
    scorer = unfitted(installation, "popular")
    if hit_events is None:
        strengths = step("strengths", pair_totals="user_events")
        return scorer.live.bind(counted_user_events="liked_user_events", event_strengths=strengths)
    return scorer.live.bind(
        counted_user_events=step("user_events_of_types", unfiltered="user_events"),
        hit_types=hit_types(scorer, hit_events),
    )


def _own_lists(job: Job, table: str) -> Source:
    """The table's history if it has one, or else the table. As for `into`, a name without a
    schema is first looked for in recsql's own."""
    engine = job.home
    for name in (f"{table}_history", table):
        if parts := engine.locate([engine.schema, name]) or engine.find(name):
            _require_lists(name, list(engine.columns(engine.name(parts))))
            return Source(f"(select {', '.join(_NEEDED)} from {engine.name(parts)})")
    raise RecsqlError(
        f"There is no table {table}. Name one that rank_all(into=...) wrote. If it is in another "
        "database, pass that as to= (--to)."
    )


def _remote_lists(job: Job, table: str, to: Any) -> Source:
    with others.connected(to) as connection:
        _, _, has_history = others.locate(connection, f"{table}_history")
    name = f"{table}_history" if has_history else table
    rows = others.read(to, name)
    _require_lists(name, rows.column_names)
    return job.stage(rows.rename_columns([c.lower() for c in rows.column_names]).select(_NEEDED))


def _require_lists(table: str, columns: list[str]) -> None:
    if missing := [name for name in _NEEDED if name not in map(str.lower, columns)]:
        raise RecsqlError(
            f"{table} does not hold users' lists: it has no {missing[0]}. "
            "Name a table that rank_all(into=...) wrote."
        )


def _by_model(found: Rows) -> pd.DataFrame:
    """From a row per model and metric to a row per model, with the control group last."""
    rows = pd.DataFrame(found.rows, columns=found.columns).set_index("model")
    rows = rows.astype(dict.fromkeys(_SUFFIXES, float))
    models = sorted(set(rows.index), key=lambda model: (model == CONTROL, model))
    figures = {name: rows[rows.metric == name].loc[models] for name in OUTCOMES}
    first = figures["hit_rate"]
    results = pd.DataFrame({"users": first.n_users, "runs": first.n_runs})
    for name in ("hit_rate", "events_per_user"):
        for column, suffix in _SUFFIXES.items():
            results[name + suffix] = figures[name][column]
    records = results.to_dict("records")
    for column, name in (("hit_rate_verdict", "hit_rate"), ("verdict", "events_per_user")):
        results[column] = [OUTCOMES[name].gain.verdict(row) or None for row in records]
    results["window_ended"] = first.window_ended
    return results.reset_index()


def _method(found: Rows, days: float, hit_events: Any, newest: datetime) -> str:
    rows = pd.DataFrame(found.rows, columns=found.columns)
    first, last = rows.first_day.min(), rows.last_day.max()
    sent = f"on {first}" if first == last else f"from {first} to {last}"
    events = "events" if hit_events is None else f"{' and '.join(map(str, hit_events))} events"
    state = "has ended" if rows.window_ended.all() else "has not ended yet"
    return (
        f"Counted the {events} within {days:g} {'day' if days == 1 else 'days'} after the lists "
        f"written {sent}. The window {state}. The newest event in the data is from "
        f"{newest:%Y-%m-%d %H:%M} UTC."
    )
