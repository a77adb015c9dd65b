"""From the evidence in SQL to the solver, and from its vectors to tables."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from recsql.errors import RecsqlError
from recsql.models import least_squares
from recsql.models.least_squares import Array, Items
from recsql.plans.plan import Workbench

_BYTES_PER_ROW = 100
_BYTES_PER_NUMBER = 50


@dataclass(frozen=True)
class _Evidence:
    """Matrices with a row for each user and a column for each item, both in the order of their
    ids. So a fit does not depend on the order in which SQL returns its rows."""

    users: pa.Array
    items: pa.Array
    targets: sparse.csr_matrix
    weights: sparse.csr_matrix

    @classmethod
    def of(cls, rows: pa.Table, items: pa.Array | None = None) -> "_Evidence":
        if items is None:
            items = pc.unique(rows["item_id"]).sort()
        else:
            rows = rows.filter(pc.is_in(rows["item_id"], items))
        users = pc.unique(rows["user_id"]).sort()
        cells = [pc.index_in(rows["user_id"], users), pc.index_in(rows["item_id"], items)]
        numbers = np.arange(len(rows), dtype=np.int32), tuple(each.to_numpy() for each in cells)
        # Each change of format is a counting sort.
        order = sparse.csc_matrix(numbers, (len(users), len(items))).tocsr()
        targets, weights = (
            sparse.csr_matrix(
                (rows[name].to_numpy()[order.data], order.indices, order.indptr), order.shape
            )
            for name in ("target", "weight")
        )
        return cls(users, items, targets, weights)


def factorise(bench: Workbench, *, rates: bool) -> dict[str, pa.Table]:
    """Learn the items' vectors from `training_rows`, and then solve the users' from `evidence`."""
    settings = bench.settings
    _check_size(bench, "factors" if rates else "als")
    training = evidence = _Evidence.of(bench.table("training_rows"))
    sizes = settings["factors"], settings["rounds"], settings["seed"], bench.workers
    if not len(training.items):
        items = Items(np.zeros((0, 1)), np.zeros((0, 1)), np.zeros(0), np.ones(1))
    elif rates:
        items = least_squares.from_ratings(training.targets, *sizes)
    else:
        matrices = training.targets, training.weights
        items = least_squares.from_likes(*matrices, *sizes, settings["regularization"])
    ids, n_users = training.items, training.targets.getnnz(0).astype(np.int64)
    if not rates:
        del training, evidence
        evidence = _Evidence.of(bench.table("evidence"), ids)
    users = least_squares.solve_users(evidence.targets, evidence.weights, items, bench.workers)

    def with_baseline(first: Array | float, rest: Array) -> Array:
        """Put dimension 0, which holds the item's baseline, first. Only ratings have one."""
        return np.c_[np.broadcast_to(first, len(rest)), rest] if rates else rest

    priors = with_baseline(0, items.priors[None])[0]
    dimensions = np.arange(len(priors), dtype=np.int32) + (0 if rates else 1)

    def long_table(column: str, ids: pa.Array, **values: Array) -> pa.Table:
        """One row for each id and dimension."""
        keys = ids.take(np.repeat(np.arange(len(ids)), len(dimensions)))
        cells = {name: each.ravel() for name, each in values.items()}
        return pa.table({column: keys, "dimension": np.tile(dimensions, len(ids)), **cells})

    # checksums.sql adds up these random numbers, to tell whether a user's items have changed.
    marks = np.random.default_rng(0).uniform(1, 2, len(ids))
    return {
        "factored_items": pa.table(
            {"item_id": ids, "n_users": n_users, "baseline": items.baselines, "mark": marks}
        ),
        "item_factors": long_table(
            "item_id",
            ids,
            value=with_baseline(items.baselines, items.vectors),
            variance=with_baseline(0, items.variances),
        ),
        "user_factors": long_table("user_id", evidence.users, value=with_baseline(1, users)),
        "dimensions": pa.table({"dimension": dimensions, "prior": priors}),
    }


def _check_size(bench: Workbench, name: str) -> None:
    if (memory := bench.memory) is None:
        return
    (size,) = bench.table("size").to_pylist()
    numbers = size["n_ids"] * (bench.settings["factors"] + 2)
    if (needed := size["n_rows"] * _BYTES_PER_ROW + numbers * _BYTES_PER_NUMBER) > memory:
        raise RecsqlError(
            f"{name} takes {needed / 1e6:,.0f} MB for this data, and the limit is "
            f"{memory / 1e6:,.0f} MB. Raise memory_limit, lower factors, or use "
            f"{'residual_knn' if name == 'factors' else 'rp3beta'}, which works in blocks."
        )
