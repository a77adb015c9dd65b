"""Multiply chosen rows of a sparse matrix where they lie.

Copying the rows out first, as SciPy's operators would, takes twice as long as the arithmetic.
Its compiled loops need no copy: they read each row from one pointer up to the next. So they get
the start and the end of each chosen row. The rows must descend, which leaves nothing between
one's end and the next one's start.
"""

from itertools import pairwise

import numpy as np
from scipy import sparse
from scipy.sparse._sparsetools import csc_matvec, csr_matvec, csr_todense

from recsql.jobs.products.matrices import Values


def _pointers(matrix: sparse.csr_matrix, rows: Values) -> Values:
    pointers = np.empty(2 * len(rows), matrix.indices.dtype)
    pointers[::2], pointers[1::2] = matrix.indptr.take(rows), matrix.indptr[1:].take(rows)
    return pointers


def multiplied(left: sparse.csr_matrix, right: sparse.csr_matrix, base: int = 0) -> Values:
    """`left @ right + base` as a dense array. The two have one type."""
    left = left if left.has_sorted_indices else left.sorted_indices()
    pointers, weights = _pointers(right, left.indices[::-1]), np.empty(2 * left.nnz, left.dtype)
    weights[::2] = left.data[::-1]  # The gaps have no entries to weigh.
    width, columns, values = right.shape[1], right.indices, right.data
    found = np.full((left.shape[0], width), base, left.dtype)
    edges = (2 * (left.nnz - left.indptr)).tolist()
    for (end, start), row in zip(pairwise(edges), found, strict=True):
        if start < end:
            csc_matvec(
                width, end - start - 1, pointers[start:], columns, values, weights[start:], row
            )
    return found


def lay(starts: Values, columns: Values, values: Values, table: Values) -> None:
    """Add sparse rows to the first rows of a table, whose other cells are not touched."""
    csr_todense(len(starts) - 1, table.shape[1], starts, columns, values, table)


def dots(terms: list[tuple[sparse.csr_matrix, Values]], rows: Values, which: Values) -> Values:
    """For each matrix and its vectors: each of the rows times the vector that `which` names. The
    rows of one vector descend, and the matrices differ only in their values."""
    first = terms[0][0]
    pointers, found = _pointers(first, rows), np.zeros((len(terms), 2 * len(rows)))
    width, columns = first.shape[1], first.indices
    arrays = [
        (matrix.data, vectors, out) for (matrix, vectors), out in zip(terms, found, strict=True)
    ]
    edges = np.flatnonzero(np.diff(which, prepend=-1, append=-1))
    for (start, end), n in zip(
        pairwise((2 * edges).tolist()), which[edges[:-1]].tolist(), strict=True
    ):
        size, chosen = end - start - 1, pointers[start:]
        for values, vectors, out in arrays:
            csr_matvec(size, width, chosen, columns, values, vectors[n], out[start:])
    return found[:, ::2]
