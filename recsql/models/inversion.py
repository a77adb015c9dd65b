"""The one matrix inversion behind `ease`."""

from typing import TYPE_CHECKING

from recsql.errors import RecsqlError
from recsql.plans.plan import Workbench

if TYPE_CHECKING:
    import pyarrow as pa

# The matrix, its inverse and LAPACK's two working copies, in doubles, and the supports.
_BYTES_PER_CELL = 4 * 8 + 4


def invert(bench: Workbench) -> "pa.Table":
    """The entries of the inverse that can be among an item's k largest; SQL makes the cut."""
    import numpy as np
    import pyarrow as pa
    import pyarrow.compute as pc

    ids, settings = bench.table("items")["item_id"].combine_chunks().sort(), bench.settings
    size = len(ids)
    _check_size(size, settings["max_catalogue"], bench.memory)
    sums = bench.table("gram")
    cells = tuple(pc.index_in(sums[name], ids).to_numpy() for name in ("item_id", "other_item_id"))
    gram, support = np.zeros((size, size)), np.zeros((size, size), np.int32)
    gram[cells], support[cells] = sums["product"].to_numpy(), sums["support"].to_numpy()
    del sums, cells
    gram[np.diag_indices(size)] += settings["regularization"]
    inverse = np.linalg.inv(gram)
    diagonal = inverse.diagonal().copy()
    np.fill_diagonal(inverse, 0)
    sizes = np.abs(inverse, out=gram)
    k = min(settings["k"], size)
    margin = 2e-9 * diagonal
    kth = np.partition(sizes, -k, axis=1)[:, -k] if size else margin
    rows, columns = np.nonzero(sizes >= np.maximum(kth - margin, margin / 8)[:, None])
    return pa.table(
        {
            "item_id": ids.take(rows),
            "other_item_id": ids.take(columns),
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
