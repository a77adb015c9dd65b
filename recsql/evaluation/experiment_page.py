"""The report of `outcomes`, for a reader who knows no statistics."""

import math
from dataclasses import replace
from html import escape
from pathlib import Path

import pandas as pd

from recsql.evaluation import document
from recsql.evaluation.metrics import OUTCOMES, USERS, Metric, Row
from recsql.serving.delivery import CONTROL

_EVENTS, _HITS = OUTCOMES["events_per_user"], OUTCOMES["hit_rate"]
_GAIN_MEANING = "Right of the dashed line is better."
_PLOTTED = (
    _EVENTS,
    replace(_EVENTS.gain, meaning=_GAIN_MEANING),
    _HITS,
    replace(_HITS.gain, meaning=_GAIN_MEANING),
)
_TABULATED = (USERS, Metric("runs", "Runs", form=",d"), _EVENTS, _EVENTS.gain, _HITS, _HITS.gain)
_HEADLINES = {
    "better": "{} did better than the control group",
    "worse": "{} did worse than the control group",
    "unclear": "It is unclear whether {} made a difference",
    "": "{} has no control group to be compared with",
}
_OPEN_WINDOW = (
    '<p class="notice">These figures are provisional, because the window after the latest lists '
    "is still open. Wait until it has ended before you decide.</p>"
)
_NOTES = (
    "The control group is a share of users, chosen by chance, who got a list of trending items in "
    "place of a personal one. Nothing else sets them apart, so a clear difference between the "
    "groups is due to the lists.",
    "The verdict goes by events per user, on any item. The hit rate alone proves little: a list of "
    "what people would have taken anyway has many hits and adds nothing.",
    "Lines and ranges are 95% intervals, with each user as one observation. A verdict is better or "
    "worse only if the whole range of the gain is on one side of zero. Unclear does not mean that "
    "there is no effect. More users, or a larger control group, would narrow the range.",
    "A model is compared with the control group only for the days on which both got lists. A user "
    "who got several lists counts once, with their average.",
)


def write(path: Path, results: pd.DataFrame) -> None:
    rows = results.to_dict("records")
    findings = "".join(_finding(row) for row in rows if row["model"] != CONTROL)
    notice = "" if results.window_ended.all() else _OPEN_WINDOW
    plots = "".join(document.figure(metric, rows, CONTROL) for metric in _PLOTTED)
    sections = [
        f'<section><h2>Verdict</h2>{notice}<ul class="findings verdicts">{findings}</ul></section>',
        f'<section><h2>Figures</h2><div class="plots">{plots}</div>'
        f"{document.table(_TABULATED, rows)}</section>",
        f"<section><h2>How to read this</h2>{document.paragraphs(_NOTES)}</section>",
    ]
    document.write(path, "Did the lists work?", results.attrs["method"], sections)


def _finding(row: Row) -> str:
    verdict = _EVENTS.gain.verdict(row)
    sentences = [
        f"After a list, {_HITS.number(row)} of its {row['users']:,} users took an item from it.",
        f"They had {_EVENTS.number(row)} events each, on any item.",
    ]
    if verdict:
        sentences.append(_difference(row))
    headline = _HEADLINES[verdict].format(row["model"])
    return f'<li class="{verdict}"><b>{escape(headline)}</b>{escape(" ".join(sentences))}</li>'


def _difference(row: Row) -> str:
    gain, lift = row[_EVENTS.gain.column], row["events_per_user_lift"]
    share = "" if math.isnan(lift) else f" ({lift:+.0%})"
    amount = f"{abs(gain):{_EVENTS.form}} {'fewer' if gain < 0 else 'more'}"
    sentence = f"That is {amount} than in the control group{share}."
    if span := _EVENTS.gain.interval(row):
        sentence += f" The true difference is probably in the range {span}."
    return sentence
