"""A test set that the caller gives: a file, a DataFrame or a table of the database."""

from pathlib import Path

import pyarrow as pa

from recsql import reading
from recsql.errors import RecsqlError
from recsql.evaluation.protocol import Protocol
from recsql.jobs.job import Job
from recsql.models.scoring import Scorer
from recsql.plans.plan import Plan
from recsql.serving import frames
from recsql.state import relations


def with_given_events(
    job: Job, plan: Plan, scorer: Scorer, protocol: Protocol, duplicates: str, *, implicit: bool
) -> Plan:
    """Bind `given_events` to the test rows in the shape that a load would store: without returned
    purchases, and with one rating per user and item, chosen by the rule `duplicates`."""
    rows = frames.staged(job, scorer, _rows(job, scorer, protocol, implicit))
    steps = relations.usable_in_place(rows, typed=False) | relations.resolved(duplicates)
    if implicit:
        steps["given_events"] = "unreturned_events"
    else:
        steps |= {"events": "usable_events", "resolved_ratings": "ratings"}
        steps["given_events"] = "separated_events"
    nested = plan.nest("given", Plan(plan.dialect, steps), "given_events")
    return nested.bind(given_events="given/given_events")


def _rows(job: Job, scorer: Scorer, protocol: Protocol, implicit: bool) -> pa.Table:
    """Read the test set. Its ids get the stored types. One that does not fit, such as a text among
    integers, is replaced by an id that no stored row has."""
    options, test = {"implicit": implicit, **(protocol.test_options or {})}, protocol.test
    if unknown := options.keys() - (reading.read_ratings.__kwdefaults__ or {}).keys():
        raise RecsqlError(f"test_options are those of load, which has no {min(unknown)!r}.")
    if isinstance(test, str) and not Path(test).exists() and (table := job.home.find(test)):
        test = job.home.arrow(f"select * from {job.home.name(table)}")
    try:
        rows = reading.read_ratings(test, **options).rows
    except RecsqlError as error:
        hint = "\nFor a test set, such options go in test_options, or in --test-option name=value."
        raise RecsqlError(f"{error}{hint if ' --' in str(error) else ''}") from error
    columns = dict(zip(rows.column_names, rows.columns, strict=True))
    for name, kind in scorer.ids.items():
        columns[name] = frames.id_column(rows[name].to_pandas(integer_object_nulls=True), kind)[0]
    return pa.table(columns | {"seq": pa.arange(0, len(rows))})
