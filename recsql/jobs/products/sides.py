"""One input of a product, and the forms of it that are made once and shared."""

import threading
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, wraps
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
from scipy import sparse

from recsql.jobs.products.matrices import Codes, Labels, Layout, Values, is_full

T = TypeVar("T")
_SAMPLE_STEP = 2**10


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
        layout = self.layout(False)
        flags = np.uint8(1) << (layout.indices.astype(np.uint8) & 7)
        shape = self.shape[0], (self.shape[1] // 64 + 1) * 8
        octets = sparse.csr_matrix((flags, layout.indices >> 3, layout.indptr), shape).toarray()
        words: Values = octets.view(np.uint64)
        return words if np.bitwise_count(words).sum() == len(flags) else None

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
        if self.by_id(0).has_canonical_format:
            return 1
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
