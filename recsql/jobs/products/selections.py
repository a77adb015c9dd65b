"""Products that give fewer pairs than meet, or a few more."""

from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse
from sparse_dot_topn import _has_openmp_support, sp_matmul_topn

from recsql.jobs.products import dense
from recsql.jobs.products.matrices import CACHED, Values, cuts, row_numbers
from recsql.jobs.products.product import BARRED, COUNT, Inputs, Part, Product
from recsql.jobs.products.tops import TIE, floor_of, floors, top

_MARGIN = 6
_DENSE_STEPS = 2  # multiplications per cell from which dense rows are quicker than the library
_CALL_STEPS = 2**28  # multiplications in one call of the library, which does not see Ctrl-C
_PADDED_CELLS = 2**20


class GivenPairs(Product):
    """Those of some pairs that meet."""

    def __init__(self, inputs: Inputs, pairs: pa.Table) -> None:
        super().__init__(inputs)
        self._wanted = self._pairs(*pairs.columns)

    @property
    def _costs(self) -> tuple[Values, Values]:
        pairs = np.diff(self._wanted.indptr).astype(float)
        usual = len(self._right.codes[0]) / max(len(self.others), 1)
        return pairs, pairs * np.minimum(self._left.lengths, usual)

    def _parts(self, ids: Values) -> list[Part]:
        wanted = self._wanted[ids]
        part = self._completed(Part(ids[row_numbers(wanted.indptr)], wanted.indices))
        kept = self._meet(part)
        if self._barred is not None and len(kept):
            kept &= np.asarray(self._barred[part.rows, part.columns]).ravel() == 0
        return [part.where(kept)]


class BestPairs(Product):
    """Each id's k highest of one sum, and all that tie; or all, if k are not above 0."""

    def __init__(self, inputs: Inputs, column: int, k: int) -> None:
        super().__init__(inputs)
        self._sum, self._k = inputs.shape.sums[column], k

    @property
    def _costs(self) -> tuple[Values, Values]:
        return np.minimum(self._met, self._k), self._steps

    @cached_property
    def _is_dense(self) -> bool:
        return bool(self._steps.sum() > _DENSE_STEPS * len(self.ids) * len(self.others))

    def _parts(self, ids: Values) -> list[Part]:
        found, rest = [], ids[self._steps[ids] > 0]
        if self._is_dense:
            found = self._each(self._highest_cells, self._tasks(rest))
        elif len(rest):
            shares = self._steps[rest] / _CALL_STEPS, self._left.lengths[rest] / CACHED
            calls = [
                rest[start:stop]
                for start, stop in pairwise(cuts(np.maximum(*shares), self._workers))
            ]
            # The library keeps other threads waiting, so they prepare its next calls in between.
            for low in range(0, len(calls), self._workers):
                batch = calls[low : low + self._workers]
                found += map(
                    self._highest,
                    batch,
                    self._each(lambda some: self._lefts(some, self._sum), batch),
                )
        parts, rest = (
            [part for part, _ in found],
            np.concatenate([rest[:0], *(r for _, r in found)]),
        )
        parts += self._each(self._in_full, self._tasks(rest))
        return [self._completed(Part.joined(parts))] if parts else []

    def _highest(self, ids: Values, left: sparse.csr_matrix) -> tuple[Part, Values]:
        """The library breaks ties its own way and drops zeros. So it is asked for more than k,
        and the ids whose tie runs past that, or that have too few, are returned as undone."""
        k, depth = self._k, min(self._k + _MARGIN, len(self.others))
        right = self._rights(self._sum)
        threads = self._workers if _has_openmp_support else 1
        best = sp_matmul_topn(left, right, depth, 0, sort=True, n_threads=threads)
        lengths, rows, padded = (
            np.diff(best.indptr),
            row_numbers(best.indptr),
            np.append(best.data, 0),
        )
        kth = np.where(lengths >= k, padded[np.minimum(best.indptr[:-1] + k - 1, best.nnz)], 0)
        floor = floor_of(kth)
        undone = (kth <= TIE) | ((lengths == depth) & (padded[best.indptr[1:] - 1] >= floor))
        part = Part(ids[rows], best.indices, {self._sum: best.data})
        return part.where((best.data >= floor[rows]) & ~undone[rows]), ids[undone]

    def _highest_cells(self, ids: Values) -> tuple[Part, Values]:
        """The same from dense rows. The k-th highest of some groups' best cells is no higher
        than the k-th highest cell, and much quicker to find."""
        values = self._arrays(ids, [self._sum])[self._sum]
        size = max(len(self.others) // (8 * self._k), 1)
        groups = (
            values[:, : len(self.others) // size * size].reshape(len(ids), size, -1).max(axis=1)
        )
        k = min(self._k, groups.shape[1])
        kth = np.partition(groups, -k, axis=1)[:, -k] if k == self._k else np.zeros(len(ids))
        floor = np.where(kth > TIE, floor_of(kth), np.inf)
        rows, columns = np.divmod(np.flatnonzero(values >= floor[:, None]), len(self.others))
        part = Part(ids[rows], columns, {self._sum: values[rows, columns].astype(float)})
        return top(part, ids, part.sums[self._sum], self._k), ids[kth <= TIE]

    def _in_full(self, ids: Values) -> Part:
        part = self._sparsely(ids, dict.fromkeys([COUNT, self._sum]))
        part.sums = {self._sum: part.sums[self._sum]}
        return top(part, ids, part.sums[self._sum], self._k)


class PaddedPairs(Product):
    """The pairs and, as a second table, the first k others of an order that each id lacks.

    `order` has others and their merits. With a `column`, the pairs are only each id's k highest
    of that sum plus the merit.
    """

    def __init__(
        self, inputs: Inputs, ids: pa.Table, order: pa.Table, column: int | None, k: int
    ) -> None:
        super().__init__(inputs, ids.column(0), order.column(0))
        self._sum, self._k = None if column is None else inputs.shape.sums[column], k
        self._order = self.others.codes(order.column(0))
        self._places = np.full(len(self.others), len(order))
        self._places[self._order] = np.arange(len(order))
        self._merits = np.append(order.column(1).to_numpy(), BARRED)[self._places]

    @property
    def _costs(self) -> tuple[Values, Values]:
        return self._k + (np.minimum(self._met, self._k) if self._sum else self._met), self._steps

    @cached_property
    def _is_dense(self) -> bool:
        if self._sum:
            return dense.is_full(len(self._right.codes[0]), self._right.shape)
        return super()._is_dense

    def tables(self, first: Any, end: Any) -> list[pa.Table]:
        tasks = self._tasks(self._between(first, end)) if len(self.others) else []
        found, none = self._each(self._padded, tasks), np.zeros(0, np.int32)
        parts = [part for part, _ in found]
        lacking = Part.joined([Part(none, none), *(pads for _, pads in found)])
        if self._sum and parts:
            # A pair may meet although its sum is 0.
            lacking.sums[self._sum] = np.zeros(len(lacking.rows))
            both = self._completed(Part.joined([lacking, *parts]))
            met = self._meet(both)
            parts, lacking = [both.where(met)], both.where(~met)
        ends = self.ids.column(lacking.rows), self.others.column(lacking.columns)
        return [self._table(parts), pa.table(ends, ["id", "other_id"])]

    def _padded(self, ids: Values) -> tuple[Part, Part]:
        if not self._sum:
            part = self._multiplied(ids, self._sums)
            return part, self._lacking(ids, part)
        part = self._multiplied(ids, [self._sum])
        values = part.sums[self._sum] + self._merits.take(part.columns)
        return top(part, ids, values, self._k), self._lacking(ids, part)

    def _lacking(self, ids: Values, part: Part) -> Part:
        held = [(part.starts(ids), part.columns)]
        if self._barred is not None:
            barred = self._barred[ids]
            held.append((barred.indptr, barred.indices))
        reach = np.minimum(sum(np.diff(starts) for starts, _ in held) + self._k, len(self._order))
        found, span = [], max(_PADDED_CELLS // int(reach.max(initial=1)), 1)
        for low in range(0, len(ids), span):
            numbers, width = np.arange(len(ids[low : low + span])), reach[low : low + span].max()
            free, places = np.ones((len(numbers), width + 1), bool), self._places.clip(max=width)
            for starts, columns in held:
                ends = starts[low : low + span + 1]
                cells = places.take(columns[ends[0] : ends[-1]])
                cells += np.repeat(numbers * (width + 1), np.diff(ends))
                free.ravel()[cells] = False
            # Most ids find enough near the front.
            enough = np.count_nonzero(free[:, : 32 * self._k], axis=1) > self._k
            free[enough, 32 * self._k :] = free[:, -1] = False
            rows, columns = np.divmod(np.flatnonzero(free), width + 1)
            kept = np.arange(len(rows)) - np.searchsorted(rows, numbers)[rows] < self._k
            found.append(Part(ids[low + rows[kept]], self._order[columns[kept]]))
        return Part.joined(found)


class VariedPairs(Product):
    """Each id's k highest of one sum, where only the `per` highest of a group of others count.

    `groups` has others with their groups, and `merits` with what is added to their sums. A pair
    whose merit alone would be high enough is kept too, to show that it has a lower value.
    """

    def __init__(
        self,
        inputs: Inputs,
        groups: pa.Table,
        per: int,
        merits: pa.Table | None,
        column: int,
        k: int,
    ) -> None:
        super().__init__(inputs)
        self._sum, self._per, self._k = inputs.shape.sums[column], per, k
        numbers = self._by_other(groups.drop_null(), 0)
        self._groups = numbers.astype(np.min_scalar_type(numbers.max(initial=0)))
        self._merits = np.zeros(len(numbers)) if merits is None else self._by_other(merits, BARRED)

    def _by_other(self, rows: pa.Table, default: float) -> Values:
        """A table's second column for each other id, where it has one."""
        found = np.full(len(self.others) + 1, default)
        found[self.others.codes(rows.column(0))] = rows.column(1).to_numpy()
        return found[:-1]

    def _parts(self, ids: Values) -> list[Part]:
        parts = self._each(self._varied, self._tasks(ids[self._steps[ids] > 0]))
        return [self._completed(Part.joined(parts))] if parts else []

    def _varied(self, ids: Values) -> Part:
        part = self._multiplied(ids, dict.fromkeys([COUNT, self._sum]))
        merits, groups = self._merits.take(part.columns), self._groups.take(part.columns)
        values = part.sums[self._sum] + merits
        order = np.argsort(groups, kind="stable")
        starts = np.flatnonzero(
            np.diff(groups[order], prepend=-1, append=-1)
            | np.diff(part.rows[order], prepend=-1, append=-1)
        )
        least = np.empty(len(values))
        least[order] = floors(starts, values[order], self._per)
        least[groups == 0] = -np.inf
        # Where a group has ties or too few above 0, it is not sure which of its pairs count.
        counts = np.diff(np.append(0, np.cumsum((values >= least)[order]))[starts])
        unsure = np.repeat(counts > self._per, np.diff(starts)) & (groups[order] > 0)
        counted = np.where(values >= least, values, 0)
        counted[order[unsure]] = 0
        least = np.maximum(least, floors(part.starts(ids), counted, self._k))
        return part.where(np.maximum(values, merits) >= least)
