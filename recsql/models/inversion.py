"""The one matrix inversion behind `ease`."""

from typing import TYPE_CHECKING

from recsql.errors import RecsqlError
from recsql.models.declaration import SUMS
from recsql.plans.plan import Plan

if TYPE_CHECKING:
    import pyarrow as pa

    from recsql.jobs.job import Job

# The matrix, its inverse and LAPACK's two working copies, in doubles, and the supports.
_BYTES_PER_CELL = 4 * 8 + 4


def invert(job: "Job", plan: Plan) -> "pa.Table":
    """The entries of the inverse that can be among an item's k largest; SQL makes the cut."""
    import numpy as np
    import pyarrow as pa

    size = job.engine.value(plan.render("norms", "count(*)"))
    _check_size(size, plan.values["max_catalogue"], job.engine.memory())
    plan = job.build(plan, [SUMS])
    ids = job.engine.arrow(plan.render("norms", "id", "id"))["id"].to_numpy()
    ids = np.sort(ids)
    sums = job.engine.arrow(plan.render("sums"))
    cells = tuple(np.searchsorted(ids, sums[name].to_numpy()) for name in ("id", "other_id"))
    gram, support = np.zeros((size, size)), np.zeros((size, size), np.int32)
    gram[cells], support[cells] = sums["product"].to_numpy(), sums["support"].to_numpy()
    del sums, cells
    gram[np.diag_indices(size)] += plan.values["regularization"]
    inverse = np.linalg.inv(gram)
    diagonal = inverse.diagonal().copy()
    np.fill_diagonal(inverse, 0)
    sizes = np.abs(inverse, out=gram)
    k = min(plan.values["k"], size)
    margin = 2e-9 * diagonal
    floor = np.maximum(np.partition(sizes, -k, axis=1)[:, -k] - margin, margin / 8)
    rows, columns = np.nonzero(sizes >= floor[:, None])
    return pa.table(
        {
            "id": ids[rows],
            "other_id": ids[columns],
            "entry": inverse[rows, columns],
            "diagonal": diagonal[rows],
            "support": support[rows, columns].astype(np.int64),
        }
    )


def _check_size(size: int, limit: int, memory: int | None) -> None:
    needed = size * size * _BYTES_PER_CELL
    if size > limit:
        cause = f"at most {limit:,} items (max_catalogue), and this data has {size:,}"
    elif memory is not None and needed > memory:
        cause = f"{needed / 1e9:.1f} GB for {size:,} items, and the limit is {memory / 1e9:.1f} GB"
    else:
        return
    raise RecsqlError(f"ease takes {cause}. Use rp3beta, which has no such limit.")
