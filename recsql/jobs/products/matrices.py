"""Ids as small integers, and rows of a table as sparse matrices."""

from bisect import bisect_left
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy import sparse

Codes = NDArray[np.int32]
Values = NDArray[Any]
CACHED = 2**18  # cells or lookups at a time, so that they stay in the processor's cache


class Labels:
    """The distinct ids of some columns, numbered in their order."""

    def __init__(self, first: pa.ChunkedArray, *more: pa.ChunkedArray) -> None:
        more = tuple(each.cast(first.type).drop_null() for each in more)
        column = pa.chunked_array([c for each in (first, *more) for c in each.chunks], first.type)
        self.are_text = not pa.types.is_integer(column.type)
        self._lookup: Codes | None = None
        ends = pc.min_max(column).as_py() if len(column) and not self.are_text else None
        if ends and ends["min"] >= 0 and ends["max"] < max(4 * len(column), 2**16):
            present = np.zeros(ends["max"] + 2, bool)
            for chunk in column.chunks:
                present[chunk.to_numpy()] = True
            self._lookup = np.where(present, np.cumsum(present) - 1, -1).astype(np.int32)
            self.values = pa.array(np.flatnonzero(present), column.type)
        else:
            self.values = pc.unique(column).sort()

    def __len__(self) -> int:
        return len(self.values)

    def codes(self, column: pa.ChunkedArray) -> Codes:
        """Each id's number, or -1."""
        if self._lookup is not None and not column.null_count:
            parts = [chunk.to_numpy() for chunk in column.chunks]
            if all(part.min(initial=0) == 0 for part in parts):
                codes = np.empty(len(column), np.int32)
                for part, end in zip(parts, accumulate(map(len, parts)), strict=True):
                    self._lookup.take(part, mode="clip", out=codes[end - len(part) : end])
                return codes
        found = pc.index_in(column, self.values.cast(column.type)).fill_null(-1)
        return np.asarray(found.to_numpy(), np.int32)

    def place(self, value: Any) -> int:
        """How many ids come before this one."""
        wanted = str(value) if self.are_text else value
        return bisect_left(self.values, wanted, key=lambda scalar: scalar.as_py())

    def column(self, codes: Values) -> pa.Array:
        numbers = codes.astype(np.int32, copy=False)
        return pa.DictionaryArray.from_arrays(numbers, self.values, safe=False)


class Layout:
    """Where each row of a table goes in a matrix. Rows with a code of -1 are left out, and rows
    with the same place stay apart, as they do in a join."""

    def __init__(self, rows: Codes, columns: Codes, shape: tuple[int, int]) -> None:
        self.order: Values | None = None  # what picks the rows, unless all stay where they are
        if len(rows) and min(rows.min(), columns.min()) < 0:
            self.order = (rows >= 0) & (columns >= 0)
            rows, columns = rows[self.order], columns[self.order]
        self.shape, self.indices = shape, columns
        if (rows[1:] >= rows[:-1]).all():
            starts = np.searchsorted(rows, np.arange(shape[0] + 1, dtype=np.int32))
            self.indptr = starts.astype(np.int32)
            return
        # With one entry per column, changing the format is a counting sort.
        ends = np.arange(len(rows) + 1, dtype=np.int32)
        by_row = sparse.csc_matrix((columns, rows, ends), (shape[0], len(rows))).tocsr()
        kept, self.order = self.order, by_row.indices
        self.order = self.order if kept is None else np.flatnonzero(kept)[self.order]
        self.indices, self.indptr = by_row.data, by_row.indptr

    def matrix(self, values: Values | None = None, kind: type = float) -> sparse.csr_matrix:
        """With a column of the table as its values, or else with ones of that kind."""
        if values is None:
            data: Values = np.ones(len(self.indices), kind)
        else:
            data = values if self.order is None else values[self.order]
        return sparse.csr_matrix((data, self.indices, self.indptr), self.shape)


def is_full(n_entries: int, shape: tuple[int, int]) -> bool:
    return 4 * n_entries > shape[0] * shape[1]


def rows_of(matrix: sparse.csr_matrix, rows: Values) -> sparse.csr_matrix:
    """Some rows, given in ascending order. A run of them shares the matrix's memory."""
    if not len(rows) or rows[-1] - rows[0] >= len(rows):
        return matrix[rows]
    starts = matrix.indptr[rows[0] : rows[-1] + 2]
    run = sparse.csr_matrix((len(rows), matrix.shape[1]))  # Given the arrays, it would copy them.
    run.data, run.indices = (each[starts[0] : starts[-1]] for each in (matrix.data, matrix.indices))
    run.indptr = starts - starts[0]
    return run


def row_numbers(indptr: Values) -> Codes:
    """The row of each entry."""
    return np.repeat(np.arange(len(indptr) - 1, dtype=np.int32), np.diff(indptr))


def cuts(shares: Values, workers: int = 1) -> NDArray[np.int64]:
    """The edges of even runs whose shares add up to at most about 1, as many for each worker."""
    total = float(shares.sum())
    scale = np.ceil(total / workers) * workers / total if total * workers > 1 / 2 else 1
    before = np.floor((np.cumsum(shares) - shares) * scale)
    return np.flatnonzero(np.diff(before, prepend=-1, append=np.inf))


def alike(lengths: Values, least: int) -> list[Values]:
    """The places of the rows that are not empty, in groups of about one length, shortest first."""
    order = np.argsort(lengths, kind="stable")[np.count_nonzero(lengths == 0) :]
    sizes = np.ceil(np.log(np.maximum(lengths[order], least) / least) * 2)
    edges = np.union1d(np.flatnonzero(np.diff(sizes)) + 1, cuts(lengths[order] / CACHED))
    return [order[start:stop] for start, stop in pairwise(edges)]
