"""The sums of each id's best pairs."""

from functools import cached_property

import numpy as np
from sparse_dot_topn import _has_openmp_support, sp_matmul_topn

from recsql.jobs.products.matrices import Values, cuts, row_numbers
from recsql.jobs.products.product import COUNT, Inputs, Part, Product
from recsql.jobs.products.tops import TIE, floor_of, top

_MARGIN = 6
_GROUPS_PER_PLACE = 16  # so that few of an id's best cells share a group
_MIN_GROUPS = 256  # NumPy is slow on shorter rows
_DENSE_STEPS = 2  # multiplications per cell from which dense rows are quicker than the library
_CALL_ENTRIES = 2**17  # few enough that their copies stay in the processor's cache
_CALL_STEPS = 2**28  # multiplications in one call of the library, which does not see Ctrl-C


class BestPairs(Product):
    """Each id's k highest of one sum, and all that tie; or all, if k are not above 0."""

    def __init__(self, inputs: Inputs, column: int, k: int) -> None:
        super().__init__(inputs)
        self._sum, self._k = inputs.shape.sums[column], min(k, max(len(self.others), 1))

    @property
    def _costs(self) -> tuple[Values, Values]:
        return np.minimum(self._met, self._k), self._steps

    @cached_property
    def _is_dense(self) -> bool:
        return bool(self._steps.sum() > _DENSE_STEPS * len(self.ids) * len(self.others))

    def _parts(self, ids: Values) -> list[Part]:
        ids = ids[self._steps[ids] > 0]
        if not len(ids):
            return []
        if self._is_dense:
            found = self._each(self._highest_cells, self._tasks(ids))
        else:
            shares = self._steps[ids] / _CALL_STEPS, self._left.lengths[ids] / _CALL_ENTRIES
            found = [*map(self._highest, np.split(ids, cuts(np.maximum(*shares))[1:-1]))]
        parts, undone = zip(*found, strict=True)
        rest = self._each(self._in_full, self._tasks(np.concatenate(undone)))
        return [self._completed(Part.joined([*parts, *rest]))]

    def _highest(self, ids: Values) -> tuple[Part, Values]:
        """The library breaks ties its own way and drops zeros. So it is asked for more than k,
        and the ids whose tie runs past that, or that have too few, are returned as undone."""
        k, depth = self._k, min(self._k + _MARGIN, len(self.others))
        left, right = self._lefts(ids, self._sum), self._rights(self._sum)
        threads = self._workers if _has_openmp_support else 1
        best = sp_matmul_topn(left, right, depth, 0, sort=True, n_threads=threads)
        lengths, rows = np.diff(best.indptr), row_numbers(best.indptr)
        padded = np.append(best.data, 0)
        kth = np.where(lengths >= k, padded[np.minimum(best.indptr[:-1] + k - 1, best.nnz)], 0)
        floor = floor_of(kth)
        undone = (kth <= TIE) | ((lengths == depth) & (padded[best.indptr[1:] - 1] >= floor))
        part = Part(ids[rows], best.indices, {self._sum: best.data})
        return part.where((best.data >= floor[rows]) & ~undone[rows]), ids[undone]

    def _highest_cells(self, ids: Values) -> tuple[Part, Values]:
        """The same from dense rows, whose cells are dealt into groups. The k-th highest of the
        groups' best is a floor for the k highest cells, and few groups reach it."""
        values, width, k = self._arrays(ids, [self._sum])[self._sum], len(self.others), self._k
        n_groups = min(width, max(_GROUPS_PER_PLACE * k, _MIN_GROUPS))
        rest = width % n_groups
        best = values[:, : width - rest].reshape(len(ids), -1, n_groups).max(axis=1)
        np.maximum(best[:, :rest], values[:, width - rest :], out=best[:, :rest])
        kth = np.partition(best, -k, axis=1)[:, -k]
        floor = np.where(kth > TIE, floor_of(kth), np.inf)
        rows, groups = np.divmod(np.flatnonzero(best >= floor[:, None]), n_groups)
        offsets = np.arange(0, width, n_groups)
        found = values.take((rows * width + groups)[:, None] + offsets, mode="clip")
        found[groups + offsets[-1] >= width, -1] = 0
        at, nth = np.divmod(np.flatnonzero(found >= floor[rows, None]), len(offsets))
        sums = {self._sum: found[at, nth].astype(float)}
        return Part(ids[rows[at]], groups[at] + offsets[nth], sums), ids[kth <= TIE]

    def _in_full(self, ids: Values) -> Part:
        part = self._sparsely(ids, dict.fromkeys([COUNT, self._sum]))
        part.sums = {self._sum: part.sums[self._sum]}
        return top(part, ids, part.sums[self._sum], self._k)
