"""Learn a blend's weights from held-out rows. SQL makes the examples, and does the scoring."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from recsql.plans.plan import Workbench

if TYPE_CHECKING:
    import pyarrow as pa

_MIN_USERS = 30
_EVEN_ERRORS = 5  # Pulls toward equal weights, as this many unrelated errors of each model would.
_SHARES = (0, 0.05, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.95, 1)
_PLACES = 20
_ROWS_PER_USER, _ROWS_PER_ITEM = 2000, 100  # guesses, where no sum over pairs tells


def learn(bench: Workbench, *, models: Sequence[str], rates: bool) -> "pa.Table":
    """A row per model, with the number of users that its weight was learned from."""
    import numpy as np
    import pyarrow as pa
    import pyarrow.compute as pc

    examples = bench.table("examples", request=_ROWS_PER_USER, history=_ROWS_PER_ITEM)
    users, items = (
        np.asarray(pc.rank(examples[name], tiebreaker="dense")) for name in ("user_id", "item_id")
    )
    _, firsts, pair = np.unique(users << 32 | items, return_index=True, return_inverse=True)
    values, pairs, users = (
        np.zeros((len(firsts), len(models))),
        examples.take(firsts),
        users[firsts],
    )
    model = pc.index_in(examples["model"].cast(pa.string()), pa.array(models)).to_numpy()
    # Rounded, so that engines agree although their sums differ in the last digits.
    values[pair, model] = np.asarray(examples["value"], float).round(9)
    n_users = len(np.unique(users if rates else users[np.asarray(pairs["wanted"]) > 0]))
    weights = np.full(len(models), 1 / len(models))
    if n_users < _MIN_USERS:
        n_users = 0
    else:
        weights = _least_error(values) if rates else _best_lists(values, users, pairs, weights)
        weights = weights.round(3)
        weights[weights.argmax()] = round(1 - weights.sum() + weights.max(), 3)
    return pa.table({"model": models, "weight": weights, "n_users": [n_users] * len(models)})


def _least_error(errors: Any) -> Any:
    """The weighted mean with the least squared error. No weight is below 0."""
    import numpy as np
    from scipy.optimize import nnls

    count, typical = errors.shape[1], np.sqrt((errors**2).mean()) or 1
    rows = np.vstack([errors / typical, np.eye(count) * _EVEN_ERRORS**0.5]) / len(errors) ** 0.5
    weights = nnls(np.vstack([rows, np.ones(count)]), np.r_[np.zeros(len(rows)), 1])[0]
    return weights / weights.sum()


def _best_lists(values: Any, users: Any, pairs: "pa.Table", weights: Any) -> Any:
    """Try other shares for one model at a time, and keep those that raise nDCG."""
    import numpy as np

    _, firsts, user = np.unique(users, return_index=True, return_inverse=True)
    discounts = 1 / np.log2(np.arange(_PLACES) + 2)
    ideals = discounts.cumsum()[np.minimum(pairs["n_wanted"], _PLACES) - 1]
    cells = user, np.arange(len(user)) - firsts[user]
    gains = np.zeros((len(firsts), max(cells[1].max() + 1, _PLACES)))
    gains[cells] = np.asarray(pairs["wanted"]) / ideals

    def ndcg(tried: Any) -> float:
        scores = np.zeros_like(gains)
        scores[cells] = values @ tried
        best = np.argsort(-scores, kind="stable")[:, :_PLACES]
        return float((np.take_along_axis(gains * (scores > 0), best, 1) @ discounts).mean())

    best = ndcg(weights)
    for alone in [*np.eye(len(weights))] * (1 if len(weights) <= 2 else 2):
        others = weights * (1 - alone) if weights @ alone < 1 else 1 - alone
        for share in _SHARES if others.any() else ():
            tried = share * alone + (1 - share) * others / others.sum()
            if (found := ndcg(tried)) > best + 1e-9:
                best, weights = found, tried
    return weights
