"""Ids as small integers, and rows of a table as sparse matrices."""

from bisect import bisect_left
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy import sparse

Codes = NDArray[np.int32]


class Labels:
    """The distinct ids of a column, numbered in their order."""

    def __init__(self, column: pa.ChunkedArray) -> None:
        self.are_text = not pa.types.is_integer(column.type)
        self._lookup: Codes | None = None
        ends = pc.min_max(column).as_py() if len(column) and not self.are_text else None
        if ends and ends["min"] >= 0 and ends["max"] < max(4 * len(column), 2**16):
            present = np.zeros(ends["max"] + 2, bool)
            present[column.to_numpy()] = True
            self._lookup = np.where(present, np.cumsum(present) - 1, -1).astype(np.int32)
            self.values = pa.array(np.flatnonzero(present), column.type)
        else:
            self.values = pc.unique(column).sort()

    def __len__(self) -> int:
        return len(self.values)

    def codes(self, column: pa.ChunkedArray | pa.Array) -> Codes:
        """Each id's number, or -1."""
        if self._lookup is not None and not column.null_count:
            return np.asarray(self._lookup[column.to_numpy().clip(-1, len(self._lookup) - 1)])
        found = pc.index_in(column, self.values.cast(column.type)).fill_null(-1)
        return np.asarray(found.to_numpy(), np.int32)

    def place(self, value: Any) -> int:
        """How many ids come before this one."""
        wanted = str(value) if self.are_text else value
        return bisect_left(self.values, wanted, key=lambda scalar: scalar.as_py())

    def column(self, codes: Codes) -> pa.Array:
        if self.are_text:
            return pa.DictionaryArray.from_arrays(codes, self.values, safe=False)
        return pa.array(self.values.to_numpy()[codes])


class Layout:
    """Where each row of a table goes in a matrix. Rows with a code of -1 are left out, and rows
    with the same place stay apart, as they do in a join."""

    def __init__(self, rows: Codes, columns: Codes, shape: tuple[int, int]) -> None:
        kept = None
        if len(rows) and min(rows.min(), columns.min()) < 0:
            kept = np.flatnonzero((rows >= 0) & (columns >= 0))
            rows, columns = rows[kept], columns[kept]
        # With one entry per column, changing the format is a counting sort.
        ends = np.arange(len(rows) + 1, dtype=np.int32)
        by_row = sparse.csc_matrix((columns, rows, ends), (shape[0], len(rows))).tocsr()
        self.order = by_row.indices if kept is None else kept[by_row.indices]
        self.indices, self.indptr, self.shape = by_row.data, by_row.indptr, shape

    def matrix(self, values: NDArray[Any] | None = None) -> sparse.csr_matrix:
        """With a column of the table as its values, or else with ones."""
        data = np.ones(len(self.indices)) if values is None else values[self.order]
        return sparse.csr_matrix((data, self.indices, self.indptr), self.shape)


def row_numbers(matrix: sparse.csr_matrix) -> Codes:
    """The row of each entry."""
    return np.repeat(np.arange(matrix.shape[0], dtype=np.int32), np.diff(matrix.indptr))
