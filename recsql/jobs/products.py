"""The sum over pairs, as a product of sparse matrices. It is the one step that runs outside SQL.

It knows no model: the SQL that it stands in for says what to multiply.
"""

import threading
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, cached_property
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy import sparse
from sparse_dot_topn import _has_openmp_support, sp_matmul_topn

from recsql.jobs.matrices import Codes, Labels, Layout, row_numbers
from recsql.plans.syntax import PairSum, Products

T = TypeVar("T")
Values = NDArray[np.float64]
_COUNT: Products = ((0, 0),)
_MAX_STEPS = 2**28  # multiplications in a block, so that Ctrl-C is seen soon
_MIN_STEPS = 2**16  # that are worth a thread
_CELLS = 2**21
_BARRED = -1e200
_TIE = 2e-9


class Product:
    """`left` and `right` are the rows of the sides' queries."""

    def __init__(self, shape: PairSum, left: pa.Table, right: pa.Table, workers: int) -> None:
        self._shape, self._workers = shape, workers
        self.ids, self.others = Labels(left["id"]), Labels(right["id"])
        axes = Labels(right["axis"])
        self._right_codes = axes.codes(right["axis"]), self.others.codes(right["id"])
        self._size = len(axes), len(self.others)
        self._left = Layout(
            self.ids.codes(left["id"]), axes.codes(left["axis"]), (len(self.ids), len(axes))
        )
        self._factors = [
            [None, *(column.fill_null(0).to_numpy() for column in side.columns[2:])]
            for side in (left, right)
        ]
        self._same = self.others.codes(self.ids.values) if shape.distinct else None
        self._operands, self._matrix = _once(self._stacked), _once(self._by_id)
        self._threads = workers if _has_openmp_support else 1
        self._allowed: NDArray[np.bool_] | None = None
        self._wanted: sparse.csr_matrix | None = None
        self.best: tuple[int, int, sparse.csr_matrix, sparse.csr_matrix] | None = None

    @cached_property
    def _right(self) -> Layout:
        return Layout(*self._right_codes, self._size)

    @cached_property
    def _flipped(self) -> Layout:
        return Layout(*self._right_codes[::-1], self._size[::-1])

    @cached_property
    def _steps(self) -> Values:
        """The multiplications behind each row."""
        lengths = np.bincount(self._right_codes[0], minlength=self._size[0])
        return np.asarray(self._left.matrix() @ lengths)

    @property
    def n_pairs(self) -> float:
        width = max(len(self.others), 1)
        return float(width * -np.expm1(-self._steps / width).sum())

    def _pairs(self, pairs: pa.Table) -> sparse.csr_matrix:
        codes = self.ids.codes(pairs.column(0)), self.others.codes(pairs.column(1))
        return Layout(*codes, (len(self.ids), len(self.others))).matrix()

    def only(self, pairs: pa.Table) -> None:
        """Sum for these pairs alone."""
        self._wanted = self._pairs(pairs)

    def keep_best(self, column: int, k: int, among: pa.Table | None, skip: pa.Table | None) -> None:
        """Keep each id's k highest of one sum, and all that tie; or all, if k are not above 0.
        A pair that is left out gets a huge negative term."""
        left, right = self._operands(self._shape.sums[column])
        barred = [] if skip is None else [self._pairs(skip)]
        if self._same is not None:
            barred.append(self._pairs(pa.table([self.ids.values] * 2, ["id", "other_id"])))
        bars = [sparse.identity(len(self.others), format="csr") * _BARRED] * len(barred)
        left, right = sparse.hstack([left, *barred], "csr"), sparse.vstack([right, *bars], "csr")
        if among is not None:
            allowed = np.zeros(len(self.others) + 1, bool)
            allowed[self.others.codes(among.column(0))] = True
            if not allowed[:-1].all():
                right = right.copy()
                right.data[~allowed[right.indices]] = 0
                right.eliminate_zeros()
                self._allowed = allowed
        self.best = column, k, left, right

    @cached_property
    def _costs(self) -> tuple[Values, Values]:
        """For each id, the pairs that it gives and the multiplications behind them."""
        if self._wanted is not None:
            pairs = np.diff(self._wanted.indptr).astype(float)
            return pairs, pairs * np.diff(self._left.indptr)
        return np.minimum(self._steps, self.best[1] if self.best else len(self.others)), self._steps

    def starts(self, budget: int) -> list[Any]:
        """The first id of each block of about that many pairs."""
        pairs, steps = self._costs
        return list(self.ids.values.take(_cuts(pairs / budget + steps / _MAX_STEPS)[:-1]).tolist())

    def rows(self, first: Any, end: Any) -> pa.Table:
        """The sums of the ids from `first` to before `end`; None is no bound."""
        low = 0 if first is None else self.ids.place(first)
        steps = self._costs[1][low : len(self.ids) if end is None else self.ids.place(end)]
        edges = low + _cuts(steps / max(steps.sum() / self._workers * 1.001, _MIN_STEPS))
        with ThreadPoolExecutor(self._workers) as pool:
            batches = list(pool.map(self._batch, map(slice, edges, edges[1:])))
        return pa.Table.from_batches(batches or [self._batch(slice(0, 0))])

    def _batch(self, block: slice) -> pa.RecordBatch:
        sums = list(self._shape.sums)
        if block.stop == block.start or not len(self.others):
            rows = columns = np.zeros(0, np.int32)
            found = {products: np.zeros(0) for products in sums}
        elif self.best:
            rows, columns, top = self._highest(block)
            main = sums.pop(self.best[0])
            found = {main: top, **self._dots(rows, columns, sums)}
        else:
            rows, columns, found = self._all(block, list(dict.fromkeys([_COUNT, *sums])))
        values = {f"s{number}": found[products] for number, products in enumerate(self._shape.sums)}
        return pa.record_batch(
            {"id": self.ids.column(rows), "other_id": self.others.column(columns), **values}
        )

    def _stacked(self, products: Products) -> tuple[sparse.csr_matrix, sparse.csr_matrix]:
        """Two matrices whose product is this sum."""
        lefts = [self._matrix(0, factor) for factor, _ in products]
        rights = [self._right.matrix(self._factors[1][factor]) for _, factor in products]
        if len(products) == 1:
            return lefts[0], rights[0]
        return sparse.hstack(lefts, "csr"), sparse.vstack(rights, "csr")

    def _by_id(self, side: int, factor: int) -> sparse.csr_matrix:
        """A side's factor, with a row per id and a column per axis."""
        return (self._flipped if side else self._left).matrix(self._factors[side][factor])

    def _all(
        self, block: slice, sums: Sequence[Products]
    ) -> tuple[Codes, Codes, dict[Products, Values]]:
        if self._wanted is not None:
            pattern = self._wanted[block]
            rows, columns = row_numbers(pattern) + np.int32(block.start), pattern.indices
            found = self._dots(rows, columns, sums)
        else:
            results = [left[block] @ right for left, right in map(self._operands, sums)]
            rows, columns = row_numbers(results[0]), results[0].indices
            found = {s: _at(result, rows, columns) for s, result in zip(sums, results, strict=True)}
            rows += block.start
        kept = found[_COUNT] > 0
        if self._same is not None:
            kept &= columns != self._same[rows]
        if kept.all():
            return rows, columns, found
        return rows[kept], columns[kept], {name: each[kept] for name, each in found.items()}

    def _highest(self, block: slice) -> tuple[Codes, Codes, Values]:
        """The library breaks ties its own way and drops zeros. So it is asked for more than k,
        and a row is made in full if its tie runs past that or it has too few."""
        assert self.best
        _, k, left, right = self.best
        depth = min(k + 6, len(self.others))
        top = sp_matmul_topn(left[block], right, depth, 0, sort=True, n_threads=self._threads)
        lengths, rows, padded = np.diff(top.indptr), row_numbers(top), np.append(top.data, 0)
        kth = np.where(lengths >= k, padded[np.minimum(top.indptr[:-1] + k - 1, top.nnz)], 0)
        floor = np.where(kth > _TIE, kth * (1 - 1e-14) - _TIE, _BARRED / 2)
        again = (kth <= _TIE) | ((lengths == depth) & (padded[top.indptr[1:] - 1] >= floor))
        kept = (top.data >= floor[rows]) & ~again[rows]
        parts = [(rows[kept] + np.int32(block.start), top.indices[kept], top.data[kept])]
        redone = np.flatnonzero(again).astype(np.int32) + np.int32(block.start)
        for start, stop in pairwise(_cuts(self._steps[redone] / _CELLS)):
            ids = redone[start:stop]
            ones, other_ones = self._operands(_COUNT)
            met = ones[ids] @ other_ones
            rows, columns = row_numbers(met), met.indices
            values = _at(left[ids] @ right, rows, columns)
            kept = values >= floor[ids[rows] - block.start]
            kept &= True if self._allowed is None else self._allowed[columns]
            parts.append((ids[rows[kept]], columns[kept], values[kept]))
        rows, columns, values = map(np.concatenate, zip(*parts, strict=True))
        return rows, columns, values

    def _dots(
        self, rows: Codes, columns: Codes, sums: Sequence[Products]
    ) -> dict[Products, Values]:
        """The sums of given pairs. One side is laid out densely, a few ids at a time, and the
        other side's entries look it up."""
        found = {products: np.zeros(len(rows)) for products in sums}
        if not sums:
            return found
        codes = rows, columns
        lengths = [np.diff(self._matrix(side, 0).indptr)[codes[side]] for side in (0, 1)]
        walked = int(lengths[1].sum() < lengths[0].sum())
        laid = 1 - walked
        order = np.argsort(codes[laid], kind="stable")
        walkers, targets, width = codes[walked][order], codes[laid][order], self._size[0]
        span = max(_CELLS // 4 // width, 16)
        dense, terms = np.zeros(span * width), {term for products in sums for term in products}
        edges = np.flatnonzero(np.diff(targets // span)) + 1
        for start, stop in pairwise(np.union1d(edges, _cuts(lengths[walked][order] / _CELLS))):
            low, high = targets[start], targets[stop - 1] + 1
            walks = {
                factor: self._matrix(walked, factor)[walkers[start:stop]]
                for factor in {term[walked] for term in terms}
            }
            walk = next(iter(walks.values()))
            offsets = (targets[start:stop] - low) * np.int32(width)
            places = walk.indices + np.repeat(offsets, np.diff(walk.indptr))
            for factor in {term[laid] for term in terms}:
                part = self._matrix(laid, factor)[low:high]
                cells = part.indices + row_numbers(part) * np.int64(width)
                np.add.at(dense, cells, part.data)
                for products in sums:
                    for own in (term[walked] for term in products if term[laid] == factor):
                        entries = walks[own].data, places, walk.indptr
                        shifted = sparse.csr_matrix(entries, (stop - start, len(dense)))
                        found[products][order[start:stop]] += shifted @ dense
                dense[cells] = 0
        return found


def _once(make: Callable[..., T]) -> Callable[..., T]:
    """Remember each result. Threads wait for it, and do not make their own."""
    lock, remembered = threading.Lock(), cache(make)

    def made(*arguments: Hashable) -> T:
        with lock:
            return remembered(*arguments)

    return made


def _cuts(shares: Values) -> NDArray[np.int64]:
    """The edges of runs whose shares add up to about 1."""
    before = np.floor(np.cumsum(shares) - shares)
    return np.flatnonzero(np.diff(before, prepend=-1, append=np.inf))


def _at(result: sparse.csr_matrix, rows: Codes, columns: Codes) -> Values:
    """A product's values in the order of another's entries. It lacks those that are 0."""
    if np.array_equal(result.indices, columns) and np.array_equal(row_numbers(result), rows):
        return np.asarray(result.data)
    if not len(rows):
        return np.zeros(0)
    if result.shape[0] * result.shape[1] <= 8 * len(rows):
        return np.asarray(result.toarray()[rows, columns])
    result.sum_duplicates()
    return np.asarray(result[rows, columns]).ravel()
