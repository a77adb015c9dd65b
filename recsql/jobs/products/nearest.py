"""Each id's k highest inner products with other ids, where every id has a dense vector.

BLAS multiplies a block of ids by all other ids in single precision. That only says which pairs
can be among the highest, and those are then multiplied again in double precision.
"""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pyarrow as pa

from recsql.jobs.products.kernels import TIE
from recsql.jobs.products.operands import Array, Vectors
from recsql.jobs.products.product import Pairs, pairs_table
from recsql.jobs.products.vector_kernels import nearest

_BLOCK_CELLS = 2**25
_EPSILON = 2.0**-24  # the largest relative error of one operation in single precision


class NearestVectors:
    """Gives what `BestPairs` does, except that a tie goes to the lowest other id at once. So many
    ids with the same vector cost no memory. No id is paired with itself."""

    def __init__(self, left: Vectors, right: Vectors, workers: int, k: int) -> None:
        self.left, self.right = left, right
        self._workers, self._k = workers, min(k, len(right))
        self._itself = right.ids.numbers(left.ids.ids)
        self.joined_rows = np.full(len(left), float(len(right)))
        self.n_pairs = np.full(len(left), float(self._k))

    def tables(self, first: Any, end: Any, *no_rules: object) -> list[pa.Table]:
        """One table with the pairs of the ids from `first` to before `end`."""
        low, high = self.left.ids.between(first, end)
        others = np.zeros((high - low, self._k), np.uint32)
        products = np.full(others.shape, np.nan)
        if others.size:
            n_rows = min(max(_BLOCK_CELLS // len(self.right), 1), high - low)
            rough = np.empty((n_rows, len(self.right)), np.float32)
            for start in range(0, high - low, n_rows):
                block = slice(start, start + n_rows)
                self._fill(low + start, rough, others[block], products[block])
        found = ~np.isnan(products)
        ids = np.repeat(np.arange(low, high, dtype=np.uint32), found.sum(axis=1))
        pairs = Pairs(ids, others[found], np.stack([np.ones(len(ids)), products[found]]))
        return [pairs_table(self.left.ids, self.right.ids, [pairs])]

    def _fill(self, first: int, rough: Array, others: Array, products: Array) -> None:
        """Find the pairs of as many ids, from the number `first` on, as `others` has rows."""
        left, right, block = self.left, self.right, slice(first, first + len(others))
        rough = np.matmul(left.rough[block], right.rough.T, out=rough[: len(others)])
        # Both the k-th value and another may be off by the worst error of an inner product.
        margin = 2 * (left.exact.shape[1] + 4) * _EPSILON + TIE / left.scale / right.scale
        exact, itself = left.exact[block], self._itself[block]

        def task(worker: int) -> None:
            size = len(others) // self._workers + 1
            rows = slice(worker * size, (worker + 1) * size)
            results = others[rows], products[rows]
            nearest(rough[rows], margin, exact[rows], right.exact, itself[rows], *results)

        with ThreadPoolExecutor(self._workers) as pool:
            list(pool.map(task, range(self._workers)))
