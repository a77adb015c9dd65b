"""Learn `auto`'s weights from held-out rows. SQL makes the examples, and scores with the result."""

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

from recsql.plans.plan import Workbench

if TYPE_CHECKING:
    import pyarrow as pa

TERMS = {
    "walks": "shared users",
    "next_items": "what comes next",
    "similar_text": "similar text",
    "repeats": "the user's repeats",
    "base": "the item alone",
}
EXPONENTS = {
    "popularity": "popularity",
    "fast_trend": "short trend",
    "slow_trend": "long trend",
    "well_liked": "being well liked",
}
_MIN_USERS = 30
# Without bounds the learner would favour items that are never among its candidates.
_MOST_FACTORS = (3, 3, 3, 3, 100)
_EXPONENT_RANGES = ((0.1, 2), (0, 2), (0, 2), (0, 2))
_SHARPNESS, _SHARPNESS_RANGE = 1.5, (1, 4)
_PULLS = (1,) * 6 + (4,) * 4  # toward the built-in weights


def learn(bench: Workbench) -> "pa.Table":
    """A row of weights per purpose, with the number of users that it was learned from. Where no
    held-out item is a repeat, lists with repeats take the weights of the others."""
    import numpy as np
    import pyarrow as pa

    examples = bench.table("examples").sort_by("row_number")
    columns = {name: np.asarray(examples[name], float) for name in examples.column_names}
    built_in = {row["purpose"]: row for row in bench.table("built_in").to_pylist()}
    fresh = {name: column[columns["is_repeat"] == 0] for name, column in columns.items()}
    new = _weights(built_in["new"], fresh, fresh["n_new_wanted"])
    repeated = (columns["wanted"] * columns["is_repeat"]).any()
    repeats = _weights(built_in["repeats"], columns, columns["n_wanted"]) if repeated else {}
    if not repeats.get("n_users"):
        repeats = new | {name: built_in["repeats"][name] for name in ("purpose", "repeats")}
    return pa.Table.from_pylist([new, repeats])


def _weights(start: dict[str, Any], columns: Mapping[str, Any], n_wanted: Any) -> dict[str, Any]:
    """Minimise the softmax loss over each user's candidates, in which every user counts alike."""
    import numpy as np
    from scipy.optimize import minimize

    users = columns["user_number"]
    kept = np.isin(users, users[columns["wanted"] > 0])
    _, firsts, user = np.unique(users[kept], return_index=True, return_inverse=True)
    if len(firsts) < _MIN_USERS:
        return start | {"n_users": 0}
    terms = np.array([columns[name][kept] for name in TERMS])
    logs = np.log([columns[name][kept] for name in EXPONENTS])
    shares = columns["wanted"][kept] / n_wanted[kept]
    shares *= len(firsts) / shares.sum()
    totals = np.add.reduceat(shares, firsts)[user]
    first = np.array([0] * len(TERMS) + [np.log(_SHARPNESS)] + [start[n] for n in EXPONENTS])

    dot = partial(np.einsum, "...j,j")  # BLAS's threads would spin between products this small.

    def loss(point: Any) -> tuple[float, Any]:
        factors, sharpness, exponents = np.exp(point[:5]), np.exp(point[5]), point[6:]
        linked = np.einsum("i,ij", factors[:4], terms[:4])
        value = np.maximum(linked, 0) + factors[4] * terms[4]
        log_score = np.log(value) + np.einsum("i,ij", exponents, logs)
        logits = sharpness * (log_score - np.maximum.reduceat(log_score, firsts)[user])
        logits -= np.log(np.add.reduceat(np.exp(logits), firsts))[user]
        slopes = sharpness * (np.exp(logits) * totals - shares)
        by_term = [*dot(terms[:4], slopes / value * (linked > 0)), dot(terms[4], slopes / value)]
        gradient = np.array([*factors * by_term, dot(slopes, log_score), *dot(logs, slopes)])
        pull = _PULLS * (point - first)
        total = pull @ (point - first) / 2 - dot(shares, logits)
        return total / len(firsts), (gradient + pull) / len(firsts)

    bounds = [(-np.log(most), np.log(most)) for most in _MOST_FACTORS]
    bounds += [tuple(np.log(_SHARPNESS_RANGE)), *_EXPONENT_RANGES]
    best = minimize(loss, first, jac=True, bounds=bounds, options={"ftol": 1e-9, "gtol": 1e-5}).x
    found = [*np.exp(best[:5]) * [start[name] for name in TERMS], *best[6:]]
    # Rounded, so that engines agree although their sums differ in the last digits.
    weights = {name: float(f"{w:.2g}") for name, w in zip([*TERMS, *EXPONENTS], found, strict=True)}
    return start | weights | {"n_users": len(firsts)}
