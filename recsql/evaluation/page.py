"""The report of `evaluate`."""

from collections.abc import Mapping, Sequence
from html import escape
from pathlib import Path

import pandas as pd

from recsql.evaluation import document
from recsql.evaluation.metrics import HEADLINES, METRICS, SECONDS, Row, rows_for
from recsql.evaluation.protocol import Protocol
from recsql.evaluation.samples import Sample
from recsql.evaluation.trials import Trial

_HEADINGS = {"rating": "Predicted ratings", "ranking": "Recommended lists"}
_QUESTIONS = {"time": ": the time to come", "replay": ": the very next row"}
_PLOTTED = {"rating": ("rmse", "mae"), "ranking": ("ndcg", "recall", "coverage", "popularity")}
_VERDICTS = {"better": "beats", "worse": "is behind", "unclear": "cannot be told from"}


def write(
    path: Path,
    results: pd.DataFrame,
    trials: Mapping[str, Trial],
    protocol: Protocol,
    samples: Sequence[Sample],
    other_splits: Sequence[pd.DataFrame] = (),
) -> None:
    rivals = results.attrs["against"]
    sections = [
        *(_section(task, results) for task in rivals),
        *(_section("ranking", other, other.attrs["method"]) for other in other_splits),
        _samples(samples, protocol),
        _method(list(rivals), trials, protocol),
    ]
    document.write(path, "Model evaluation", results.attrs["method"], sections)


def _section(task: str, results: pd.DataFrame, method: str = "") -> str:
    metrics, rows, rival = METRICS[task], rows_for(results, task), results.attrs["against"][task]
    heading = _HEADINGS[task] + _QUESTIONS.get(results.attrs["split"], "")
    note = document.paragraphs([method]) if method else ""
    findings = "".join(_finding(task, row, rival) for row in rows)
    plots = "".join(document.figure(metrics[name], rows, rival) for name in _PLOTTED[task])
    return (
        f'<section><h2>{heading}</h2>{note}<ul class="findings">{findings}</ul>'
        f'<div class="plots">{plots}</div>'
        f"{document.table([*metrics.values(), SECONDS], rows)}</section>"
    )


def _finding(task: str, row: Row, rival: str) -> str:
    metric = METRICS[task][HEADLINES[task]]
    if not (verdict := metric.gain.verdict(row)):
        return ""
    span = metric.gain.interval(row)
    return (
        f'<li class="{verdict}"><b>{escape(row["model"])}</b> {_VERDICTS[verdict]} '
        f"{escape(rival)}: a gain in {metric.name} of {metric.gain.number(row)}"
        f"{f' <small>({span})</small>' if span else ''}</li>"
    )


def _samples(samples: Sequence[Sample], protocol: Protocol) -> str:
    if not samples:
        return ""
    if protocol.baskets_alone:
        drawn, headings = "Baskets", ["A basket"] * len(samples)
    else:
        drawn, headings = "Users", [f"User {sample.user}" for sample in samples]
    return (
        f"<section><h2>Sample lists</h2><p>{drawn} drawn at random, with their favourite training "
        'items and the top of each list. A <span class="hit">hit</span> is a held-out item that '
        f"the list found.</p>{''.join(map(_sample, samples, headings))}</section>"
    )


def _sample(sample: Sample, heading: str) -> str:
    history = "".join(
        f"<li>{escape(title)}{'' if rating is None else f' <small>{rating:g}</small>'}</li>"
        for title, rating in sample.history
    )
    columns = [
        f'<div class="history"><h4>History <small>{len(sample.history)} of {sample.n_items:,}'
        f"</small></h4><ol>{history}</ol></div>"
    ]
    for label, items in sample.lists.items():
        places = "".join(
            f'<li><span class="{"hit" if hit else "miss"}">{escape(title)}</span></li>'
            for title, hit in items
        )
        columns.append(f"<div><h4>{escape(label)}</h4><ol>{places}</ol></div>")
    return f'<h3>{escape(heading)}</h3><div class="lists">{"".join(columns)}</div>'


def _method(tasks: Sequence[str], trials: Mapping[str, Trial], protocol: Protocol) -> str:
    notes = [
        "Every model was fitted afresh on the training rows alone. Lines and ranges are 95% "
        "intervals that treat each user as one observation. A gain compares two models on the "
        "same users, so it can be clear even where their own intervals overlap."
    ]
    if "ranking" in tasks:
        liked = " that the user does not dislike"
        if protocol.liked is not None:
            liked = f" rated {protocol.liked:g} or more"
        own = "may be listed again" if protocol.repeats else "are left out"
        notes.append(
            f"Each list is the top {protocol.n} of the whole catalogue, and a user's training "
            f"items {own}. Every held-out item{liked} is relevant. Means are over the users who "
            "have both training rows and relevant items. In a replay, each list has one relevant "
            "item, and means are over the replayed rows."
        )
    shown = [metric for task in tasks for metric in METRICS[task].values()]
    metrics = {metric.name: metric.meaning for metric in (*shown, SECONDS)}
    models = {
        label: ", ".join(
            [trial.scorer.algorithm.name, *(f"{k}={v}" for k, v in trial.scorer.settings.items())]
        )
        for label, trial in trials.items()
    }
    return (
        f"<section><h2>Method</h2>{document.paragraphs(notes)}"
        f"<h3>Metrics</h3>{document.terms(metrics)}"
        f"<h3>Settings</h3>{document.terms(models)}</section>"
    )
