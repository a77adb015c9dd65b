"""Ids as small integers, and rows of a table as sparse matrices."""

import threading
from bisect import bisect_left
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, wraps
from itertools import accumulate, pairwise
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy import sparse

T = TypeVar("T")
Codes = NDArray[np.int32]
Values = NDArray[Any]
_SAMPLE_STEP = 2**10
CACHED = 2**18  # cells or lookups at a time, so that they stay in the processor's cache


class Shared:
    """An object that threads work with together."""

    def __init__(self) -> None:
        self.locks, self.made = dict[Hashable, threading.Lock](), dict[Hashable, Any]()


def once(make: Callable[..., T]) -> Callable[..., T]:
    """Remember a method's results. Threads wait for one, and do not make their own."""

    @wraps(make)
    def made(self: Shared, *arguments: Hashable) -> Any:
        if (key := (make, *arguments)) not in self.made:
            with self.locks.setdefault(key, threading.Lock()):
                if key not in self.made:
                    self.made[key] = make(self, *arguments)
        return self.made[key]

    return made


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


class Side(Shared):
    """The rows of one input: an id, an axis and factors. Factor 0 is the number 1."""

    def __init__(self, rows: pa.Table, ids: Labels, axes: Labels) -> None:
        super().__init__()
        self.labels, self.shape = {"id": ids, "axis": axes}, (len(ids), len(axes))
        with ThreadPoolExecutor(1) as pool:
            numbers = pool.submit(ids.codes, rows["id"])
            places = axes.codes(rows["axis"])
        rows, self.codes = _in_order(rows, (numbers.result(), places))
        self.is_full = is_full(len(rows), self.shape)
        self._factors = [None, *(c.fill_null(0) if c.null_count else c for c in rows.columns[2:])]

    @staticmethod
    def of(rows: pa.Table) -> "Side":
        """One that several products can take in turn."""
        return Side(rows, Labels(rows["id"]), Labels(rows["axis"]))

    @once
    def layout(self, flipped: bool) -> Layout:
        rows, columns = self.codes[::-1] if flipped else self.codes
        return Layout(rows, columns, self.shape[::-1] if flipped else self.shape)

    @cached_property
    def lengths(self) -> Values:
        return np.diff(self.layout(False).indptr)

    def _values(self, factor: int) -> Values | None:
        column = self._factors[factor]
        return None if column is None else np.asarray(column.to_numpy())

    @once
    def by_id(self, factor: int) -> sparse.csr_matrix:
        return self.layout(False).matrix(self._values(factor))

    @once
    def by_axis(self, factor: int) -> sparse.csr_matrix:
        return self.layout(True).matrix(self._values(factor))

    def entries(self, factor: int, part: slice) -> Values:
        """Some of the values of `by_id`. Rows that came in order are not copied whole."""
        column = self._factors[factor]
        if column is None:
            return np.ones(part.stop - part.start)
        if self.layout(False).order is None:
            return np.asarray(column[part].to_numpy())
        return np.asarray(self.by_id(factor).data[part])

    @once
    def padded(self, factor: int | None) -> Values:
        """The values of `by_id`, or else its axes, with each row in the order of its axes. Zeros
        follow, so that the longest row would fit after any."""
        layout, values = self.layout(False), self._places().indices
        if factor is not None:
            values = self.by_id(factor).data[self._places().data]
        return np.append(values, np.zeros(np.diff(layout.indptr).max(initial=0), int))

    @once
    def _places(self) -> sparse.csr_matrix:
        layout = self.layout(False)
        places = np.arange(len(layout.indices)), layout.indices, layout.indptr
        return sparse.csr_matrix(places, layout.shape).sorted_indices()

    @once
    def bits(self) -> Values | None:
        """A row of words per id, with a bit for each of its axes; None if it has one twice."""
        ids, axes = self.codes
        if axes.min(initial=0) < 0:
            ids, axes = ids[axes >= 0], axes[axes >= 0]
        words = np.zeros((self.shape[0], self.shape[1] // 64 + 1), np.uint64)
        places = ids * np.int32(words.shape[1]) + (axes >> 6)
        np.add.at(words.ravel(), places, np.uint64(1) << (axes & 63).astype(np.uint64))
        return words if np.bitwise_count(words).sum() == len(ids) else None

    @once
    def extent(self, factor: int) -> tuple[float, float]:
        """The unit that a factor's values are whole multiples of, and the greatest length of a
        row in it. No sum of products exceeds the product of two such lengths."""
        matrix = self.by_id(factor)
        samples = matrix.data[:99], matrix.data
        units = (u for u in (1, 1 / 2, 1 / 4) if all(_is_whole(each / u) for each in samples))
        if not (unit := next(units, 0)):
            return 0, np.inf
        squares = sparse.csr_matrix((matrix.data**2, matrix.indices, matrix.indptr), matrix.shape)
        longest = np.max(squares @ np.ones(matrix.shape[1]), initial=1)
        return unit, float(np.sqrt(longest * self._repeats)) / unit

    @cached_property
    def _repeats(self) -> int:
        """At least as many as any id has rows for one axis."""
        ones = self.by_axis(0).tocsc()
        n_rows = ones.nnz
        ones.sum_duplicates()
        return 1 if ones.nnz == n_rows else int(ones.data.max())


def _in_order(rows: pa.Table, codes: tuple[Codes, Codes]) -> tuple[pa.Table, tuple[Codes, Codes]]:
    """Threads hand over a sorted table as a few runs. Putting those in order spares a sort."""
    for key in codes:
        descents = np.diff(key[::_SAMPLE_STEP]) < 0
        if not 0 < descents.sum() < len(descents) / 16:
            continue
        edges = np.flatnonzero(np.diff(key).view(np.uint32) > 1) + 1  # a step down, or over an id
        if len(edges) < len(descents):
            runs = [slice(*run) for run in pairwise([0, *edges, len(key)])]
            runs.sort(key=lambda run: (key[run][0], key[run][-1]))
            ids, axes = (np.concatenate([each[run] for run in runs]) for each in codes)
            return pa.concat_tables(rows[run] for run in runs), (ids, axes)
    return rows, codes


def _is_whole(values: Values) -> bool:
    return np.array_equal(np.rint(values), values)


def is_full(n_entries: int, shape: tuple[int, int]) -> bool:
    return 4 * n_entries > shape[0] * shape[1]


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
