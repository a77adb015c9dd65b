"""Rows of a product that has few empty cells, as a dense array."""

import numpy as np
from scipy import sparse

from recsql.jobs.products.matrices import Side, Values

# Nanoseconds for a multiplication of sparse entries and for a cell that it reaches, and per byte
# of a multiplication along a dense row.
_STEP_COST = 1.2
_CELL_COST = 7
_DENSE_COST = 0.025


def is_full(n_entries: int, shape: tuple[int, int]) -> bool:
    return 4 * n_entries > shape[0] * shape[1]


class Term:
    """One factor of the left side times one of the right."""

    def __init__(self, left: Side, right: Side, factors: tuple[int, int]) -> None:
        self._right, self._factor = right, factors[1]
        self._left, by_id = left.by_id(factors[0]), right.by_id(factors[1])
        self._full = is_full(by_id.nnz, by_id.shape)
        self.type = np.dtype(float) if self._full else _exact_type(self._left, by_id)
        self._other = by_id.T.toarray("C") if self._full else _as(by_id, self.type)

    def rows(self, ids: Values, steps: Values) -> Values:
        """`steps` are the multiplications behind each of these rows."""
        left = self._left[ids]
        if self._full:
            operand = left.toarray() if is_full(left.nnz, left.shape) else left
            return np.asarray(operand @ self._other)
        # A row with many steps is quicker as a dense vector, which meets every entry.
        cost = steps * _STEP_COST + np.minimum(steps, self._other.shape[0]) * _CELL_COST
        heavy = cost > self._other.nnz * self.type.itemsize * _DENSE_COST
        found = np.empty((len(ids), self._other.shape[0]), self.type)
        if heavy.any():
            found[heavy] = (self._other @ _as(left[heavy], self.type).T.toarray("C")).T
        if not heavy.all():
            found[~heavy] = (left[~heavy] @ self._right.by_axis(self._factor)).toarray()
        return found


def added(one: Values, other: Values) -> Values:
    """In a type that is wide enough to stay exact."""
    whole = one.dtype.kind == other.dtype.kind == "i"
    return np.asarray(np.add(one, other, dtype=np.int32 if whole else float))


def _as(matrix: sparse.csr_matrix, kind: np.dtype) -> sparse.csr_matrix:
    """`astype` would sort the indices, which other matrices share."""
    data = matrix.data.astype(kind, copy=False)
    return sparse.csr_matrix((data, matrix.indices, matrix.indptr), matrix.shape)


def _exact_type(left: sparse.csr_matrix, right: sparse.csr_matrix) -> np.dtype:
    """The narrowest type that holds every partial sum exactly. Narrow ones multiply sooner."""
    for kind, unit, limit in ((np.int16, 1, 2**15), (np.float32, 1 / 4, 2**20)):
        samples = (part for size in (99, None) for part in (left.data[:size], right.data[:size]))
        whole = all(np.array_equal(np.rint(part / unit) * unit, part) for part in samples)
        if whole and _longest(left) * _longest(right) < limit:
            return np.dtype(kind)
    return np.dtype(float)


def _longest(matrix: sparse.csr_matrix) -> float:
    """The greatest length of a row, and at least 1. No sum exceeds the product of two."""
    sizes = sparse.csr_matrix(
        (abs(matrix.data), matrix.indices.copy(), matrix.indptr.copy()), matrix.shape
    )
    sizes.sum_duplicates()
    sizes.data **= 2
    return float(np.sqrt(np.max(sizes @ np.ones(matrix.shape[1]), initial=1)))
