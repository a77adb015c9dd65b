"""Learn `auto`'s weights from held-out rows. SQL makes the examples, and scores with the result.

There are two kinds of question. A future one asks for all that a user wanted in the held-out rows.
A replayed one asks for one of those rows, knowing everything up to the moment before it.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from recsql.models import signals
from recsql.models.signals import Signal
from recsql.models.softmax import Array, Examples, Loss, Weights, best_point
from recsql.plans.plan import Workbench

Mask = NDArray[np.bool_]
_MIN_QUESTIONS = 30
# With this many, every signal must show its use. With fewer, the usual ones are trusted.
_MANY_QUESTIONS = 200
# A visit gets weights of its own if they lower its summed loss by this much. Chance gives about 10.
_LEAST_VISIT_GAIN = 15


@dataclass(frozen=True)
class _Learned:
    """`point` is where the loss is least. It is None for the built-in weights."""

    weights: Weights
    n_questions: int = 0
    point: Array | None = None


def learn(bench: Workbench, weighed: Sequence[Signal]) -> pa.Table:
    """A row per purpose and signal, with the number of questions behind its weight."""
    built_in: dict[str, Weights] = {}
    for row in bench.table("built_in").to_pylist():
        built_in.setdefault(row["purpose"], {})[row["name"]] = float(row["weight"])
    start = built_in["repeats"] | {s.name: s.start for s in weighed if s.start is not None}
    trusted = [signal.name for signal in weighed if signal.start is None]
    rows = bench.table("auto_examples").sort_by(
        [("user_id", "ascending"), ("item_id", "ascending")]
    )
    examples = _examples(bench, rows, weighed)
    is_repeat, is_replayed, in_visit = (
        np.asarray(rows[column]) > 0 for column in ("is_repeat", "is_replayed", "in_visit")
    )

    def lesson(kept: Mask, n_wanted: str) -> Examples:
        shares = examples.shares * kept / np.maximum(np.asarray(rows[n_wanted]), 1)
        for kind in (is_replayed, ~is_replayed):
            # Each kind weighs as many questions as it has.
            if (found := kind & (shares > 0)).any():
                shares[kind] *= len(np.unique(examples.questions[found])) / shares[found].sum()
        is_answered = np.isin(examples.questions, examples.questions[shares > 0])
        return replace(examples, shares=shares).where(kept & is_answered)

    visits = lesson(in_visit & ~is_repeat, "n_new_wanted")
    visit = _learned(start, trusted, visits)
    others = lesson(~in_visit & ~is_repeat, "n_new_wanted")
    new = _learned(start, trusted, others) or visit or _Learned(built_in["new"])
    if not (visit and _gain(Loss(start, visits), visit, new) > _LEAST_VISIT_GAIN):
        visit = new
    new = _hedged(new, start, trusted, others)
    repeats = None
    if examples.shares[is_repeat].any():
        repeats = _learned(
            start, trusted, lesson(~in_visit & ~(is_replayed & is_repeat), "n_wanted")
        )
    if repeats is None:
        repeats = replace(new, weights=_with_repeats(new.weights, built_in["repeats"], weighed))
    return pa.Table.from_pylist(
        [
            {
                "purpose": purpose,
                "name": signal.name,
                "weight": found.weights[signal.name],
                "n_users": found.n_questions,
            }
            for purpose, found in (("new", new), ("visit", visit), ("repeats", repeats))
            for signal in weighed
        ]
    )


def _learned(start: Weights, trusted: Collection[str], examples: Examples) -> _Learned | None:
    """None if there is too little to learn from."""
    if (n_questions := examples.n_questions) < _MIN_QUESTIONS:
        return None
    loss = Loss(start, examples)
    point = best_point(loss, start, trusted if n_questions < _MANY_QUESTIONS else ())
    weights = {name: _rounded(weight) for name, weight in loss.weights(point).items()}
    return _Learned(weights, n_questions, point)


def _hedged(
    learned: _Learned, start: Weights, trusted: Collection[str], examples: Examples
) -> _Learned:
    """The mean of these weights and of those that are best without the newest rows. A list that
    is not for a visit may be read days later, when those rows are no longer new."""
    if not any(learned.weights[name] for name in examples.newest):
        return learned
    blank = {name: np.zeros_like(values) for name, values in examples.newest.items()}
    if not (other := _learned(start, trusted, replace(examples, newest=blank))):
        return learned
    lasting = other.weights | dict.fromkeys(blank, 0.0)
    means = {name: _rounded((own + lasting[name]) / 2) for name, own in learned.weights.items()}
    return replace(learned, weights=means)


def _with_repeats(weights: Weights, built_in: Weights, weighed: Sequence[Signal]) -> Weights:
    """Weights for new items, in which the user's repeats get their built-in share of the votes."""
    links = signals.with_links(weighed)
    others = [signal.name for signal in links if not signal.only_repeats]
    growth = max(sum(weights[n] for n in others) / sum(built_in[n] for n in others), 1)
    return weights | {s.name: _rounded(growth * built_in[s.name]) for s in links if s.only_repeats}


def _rounded(weight: float) -> float:
    """Two digits, so that engines agree although their sums differ in the last ones."""
    return float(f"{weight:.2g}")


def _gain(loss: Loss, own: _Learned, other: _Learned) -> float:
    """How much lower the loss is under its own weights than under the others."""
    assert own.point is not None
    assert other.point is not None
    return loss(other.point)[0] - loss(own.point)[0]


def _examples(bench: Workbench, rows: pa.Table, weighed: Sequence[Signal]) -> Examples:
    """Line up each signal's values with the candidates, which are sorted by user and item."""
    users, items = (pc.unique(rows[column]).sort() for column in ("user_id", "item_id"))

    def numbers(table: pa.Table, column: str, ids: pa.Array) -> NDArray[np.int64]:
        return np.asarray(pc.index_in(table[column].cast(ids.type), ids), np.int64)

    def pairs(table: pa.Table) -> NDArray[np.int64]:
        return numbers(table, "user_id", users) * len(items) + numbers(table, "item_id", items)

    candidates, item_numbers = pairs(rows), numbers(rows, "item_id", items)
    sums, measures = {}, {}
    for signal in signals.with_links(weighed):
        found = bench.table(f"{signal.name}_sums")
        sums[signal.name] = np.zeros(len(rows))
        sums[signal.name][np.searchsorted(candidates, pairs(found))] = found["value"]
    measured = bench.table("item_measures")
    measured = measured.filter(pc.is_in(measured["item_id"].cast(items.type), items))
    for measure in signals.of_items(weighed):
        own, by_item = measured.filter(pc.field("name") == measure.name), np.ones(len(items))
        by_item[numbers(own, "item_id", items)] = own["value"]
        measures[measure.name] = by_item[item_numbers]
    return Examples(
        questions=numbers(rows, "user_id", users),
        shares=np.asarray(rows["wanted"], float),
        is_known=np.isin(item_numbers, numbers(measured, "item_id", items)),
        sums=sums,
        measures=measures,
        newest={s.name: np.asarray(rows[s.name], float) for s in signals.of_newest(weighed)},
    )
