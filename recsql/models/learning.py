"""Learn `auto`'s weights from held-out rows. SQL makes the examples, and scores with the result."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from recsql.models import signals
from recsql.models.signals import BASE, Signal
from recsql.plans.plan import Workbench

if TYPE_CHECKING:
    import pyarrow as pa

Array = Any
Weights = dict[str, float]
_MIN_USERS = 30
# Without bounds the learner would favour items that are never among its candidates.
_MOST_LINK_FACTOR, _MOST_BASE_FACTOR = 3, 100
_EXPONENT_RANGES, _USUAL_EXPONENT_RANGE = {"popularity": (0.1, 2)}, (0, 2)
_SHARPNESS, _SHARPNESS_RANGE = 1.5, (1, 4)
# How strongly a factor and an exponent are pulled toward their built-in values.
_FACTOR_PULL, _EXPONENT_PULL = 1, 4


@dataclass(frozen=True)
class Examples:
    """Candidates, in order of their user. `sums` has each link signal's sum for them, and
    `measures` each item signal's value. `n_wanted` is how many items their user wanted."""

    users: Array
    wanted: Array
    n_wanted: Array
    sums: Mapping[str, Array]
    measures: Mapping[str, Array]

    def where(self, kept: Array) -> "Examples":
        return Examples(
            self.users[kept],
            self.wanted[kept],
            self.n_wanted[kept],
            {name: values[kept] for name, values in self.sums.items()},
            {name: values[kept] for name, values in self.measures.items()},
        )


def learn(bench: Workbench, *, weighed: Sequence[Signal]) -> "pa.Table":
    """A row per purpose and signal, with the number of users that its weight was learned from.
    Where too few held-out items are repeats, lists with repeats take the weights of the others."""
    import numpy as np
    import pyarrow as pa

    built_in: dict[str, Weights] = {"new": {}, "repeats": {}}
    for row in bench.table("built_in").to_pylist():
        built_in[row["purpose"]][row["name"]] = float(row["weight"])
    rows = bench.table("auto_examples").sort_by(
        [("user_id", "ascending"), ("item_id", "ascending")]
    )
    examples, is_repeat = _examples(bench, rows, weighed), np.asarray(rows["is_repeat"]) > 0
    fresh = replace(examples, n_wanted=np.asarray(rows["n_new_wanted"], float)).where(~is_repeat)
    learned = {"new": _weights(built_in["new"], fresh)}
    if examples.wanted[is_repeat].any():
        learned["repeats"] = _weights(built_in["repeats"], examples)
    if not learned.get("repeats", ({}, 0))[1]:
        weights, n_users = learned["new"]
        own = [signal.name for signal in signals.with_links(weighed) if signal.only_repeats]
        learned["repeats"] = weights | {name: built_in["repeats"][name] for name in own}, n_users
    return pa.Table.from_pylist(
        [
            {"purpose": purpose, "name": signal.name, "weight": weights[signal.name], "n_users": n}
            for purpose, (weights, n) in learned.items()
            for signal in weighed
        ]
    )


def _examples(bench: Workbench, rows: "pa.Table", weighed: Sequence[Signal]) -> Examples:
    """Line up each signal's values with the candidates, which are sorted by user and item."""
    import numpy as np
    import pyarrow.compute as pc

    users, items = (pc.unique(rows[column]).sort() for column in ("user_id", "item_id"))

    def numbers(table: "pa.Table", column: str, ids: "pa.Array") -> Array:
        return np.asarray(pc.index_in(table[column].cast(ids.type), ids), np.int64)

    def pairs(table: "pa.Table") -> Array:
        return numbers(table, "user_id", users) * len(items) + numbers(table, "item_id", items)

    candidates, sums, measures = pairs(rows), {}, {}
    for signal in signals.with_links(weighed):
        found = bench.table(f"{signal.name}_sums")
        sums[signal.name] = np.zeros(len(rows))
        sums[signal.name][np.searchsorted(candidates, pairs(found))] = found["value"]
    measured = bench.table("item_measures")
    measured = measured.filter(pc.is_in(measured["item_id"].cast(items.type), items))
    for measure in signals.of_items(weighed):
        own, by_item = measured.filter(pc.field("name") == measure.name), np.ones(len(items))
        by_item[numbers(own, "item_id", items)] = own["value"]
        measures[measure.name] = by_item[numbers(rows, "item_id", items)]
    wanted, n_wanted = (np.asarray(rows[column], float) for column in ("wanted", "n_wanted"))
    return Examples(numbers(rows, "user_id", users), wanted, n_wanted, sums, measures)


def _weights(start: Weights, examples: Examples) -> tuple[Weights, int]:
    """Minimise the softmax loss over each user's candidates, in which every user counts alike.
    Returns the weights and the number of users behind them."""
    import numpy as np
    from scipy.optimize import minimize

    examples = examples.where(np.isin(examples.users, examples.users[examples.wanted > 0]))
    _, firsts, user = np.unique(examples.users, return_index=True, return_inverse=True)
    if len(firsts) < _MIN_USERS:
        return start, 0
    links = np.array([start[name] * sums for name, sums in examples.sums.items()])
    logs = np.log(list(examples.measures.values()))
    shares = examples.wanted / examples.n_wanted
    shares *= len(firsts) / shares.sum()
    totals = np.add.reduceat(shares, firsts)[user]

    # A point holds the logarithms of the factors on the built-in weights of the links and of the
    # base, the logarithm of the softmax's sharpness, and the exponents.
    def point(link: Any, base: Any, sharpness: Any, exponents: Sequence[Any]) -> Array:
        return np.array([*[link] * len(links), base, sharpness, *exponents])

    def parts(at: Array) -> tuple[Array, float, float, Array]:
        link_logs, (base_log, sharpness_log), exponents = np.split(at, [len(links), len(links) + 2])
        return np.exp(link_logs), np.exp(base_log), np.exp(sharpness_log), exponents

    def dot(left: Array, right: Array) -> Array:
        return np.einsum("...j,j", left, right)  # BLAS's threads would only spin here.

    first = point(0, 0, np.log(_SHARPNESS), [start[name] for name in examples.measures])
    pulls = point(_FACTOR_PULL, _FACTOR_PULL, _FACTOR_PULL, [_EXPONENT_PULL] * len(logs))

    def loss(at: Array) -> tuple[float, Array]:
        factors, base_factor, sharpness, exponents = parts(at)
        linked, base = np.einsum("i,ij", factors, links), base_factor * start[BASE.name]
        value = np.maximum(linked, 0) + base
        log_score = np.log(value) + np.einsum("i,ij", exponents, logs)
        logits = sharpness * (log_score - np.maximum.reduceat(log_score, firsts)[user])
        logits -= np.log(np.add.reduceat(np.exp(logits), firsts))[user]
        slopes = sharpness * (np.exp(logits) * totals - shares)
        gradient = np.r_[
            factors * dot(links, slopes / value * (linked > 0)),
            base * (slopes / value).sum(),
            dot(slopes, log_score),
            dot(logs, slopes),
        ]
        pull = pulls * (at - first)
        total = pull @ (at - first) / 2 - dot(shares, logits)
        return total / len(firsts), (gradient + pull) / len(firsts)

    bounds = point(
        np.log([1 / _MOST_LINK_FACTOR, _MOST_LINK_FACTOR]),
        np.log([1 / _MOST_BASE_FACTOR, _MOST_BASE_FACTOR]),
        np.log(_SHARPNESS_RANGE),
        [_EXPONENT_RANGES.get(name, _USUAL_EXPONENT_RANGE) for name in examples.measures],
    )
    best = minimize(loss, first, jac=True, bounds=bounds, options={"ftol": 1e-9, "gtol": 1e-5}).x
    factors, base_factor, _, exponents = parts(best)
    found = {name: start[name] * f for name, f in zip(examples.sums, factors, strict=True)}
    found[BASE.name] = start[BASE.name] * base_factor
    found |= dict(zip(examples.measures, exponents, strict=True))
    # Rounded, so that engines agree although their sums differ in the last digits.
    return {name: float(f"{weight:.2g}") for name, weight in found.items()}, len(firsts)
