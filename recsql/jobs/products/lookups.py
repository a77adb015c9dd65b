"""The sums of given pairs. One side is laid out densely, a few ids at a time, and the other
side's entries look it up."""

from collections.abc import Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, reduce
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from recsql.jobs.products import kernels
from recsql.jobs.products.matrices import CACHED, Values, alike, cuts
from recsql.jobs.products.sides import Side
from recsql.plans.syntax import Products

_MIN_IDS = 64  # laid out at a time, unless that takes more than _MAX_CELLS
_MAX_CELLS = 2**22
_TASK = 2**22
_MAX_WORDS = 2**24


class _Span:
    """The entries of a run of a side's ids."""

    def __init__(self, side: Side, low: int, high: int) -> None:
        layout = side.layout(False)
        self._side, self._entries = side, slice(*layout.indptr[[low, high]].tolist())
        self.starts = layout.indptr[low : high + 1] - layout.indptr[low]
        self.columns = layout.indices[self._entries]

    def values(self, factor: int) -> Values:
        return self._side.entries(factor, self._entries)

    @cached_property
    def cells(self) -> Values:
        """Their places in a flat table with a row for each id."""
        firsts = np.arange(len(self.starts) - 1) * self._side.shape[1]
        return np.asarray(np.repeat(firsts, np.diff(self.starts)) + self.columns)

    def clear(self, table: Values) -> None:
        table[slice(None) if 8 * len(self.columns) > len(table) else self.cells] = 0


class Lookups:
    """Sums over all the axes that a pair shares."""

    def __init__(self, sides: tuple[Side, Side], sums: Collection[Products], laid: int) -> None:
        self._which, self._laid, self._walked = laid, sides[laid], sides[1 - laid]
        self._terms = {s: [(term[laid], term[1 - laid]) for term in s] for s in sums}
        self._width = self._laid.shape[1]
        self._span = max(CACHED // self._width, min(_MIN_IDS, _MAX_CELLS // self._width), 1)

    def sums(self, pairs: tuple[Values, Values], workers: int) -> dict[Products, Values]:
        places = pairs[self._which].astype(np.int64) * self._walked.shape[0]
        order = np.argsort(places - pairs[1 - self._which])
        targets, walkers = pairs[self._which][order], pairs[1 - self._which][order]
        lengths = self._walked.lengths[walkers]
        found = {products: np.zeros(len(order)) for products in self._terms}

        def task(first: int, end: int) -> None:
            part = slice(first, end)
            for at, sums in self._run(targets[part], walkers[part], lengths[part]):
                for products, values in sums.items():
                    found[products][order[part][at]] = values

        edges = cuts(lengths / _TASK, workers)
        with ThreadPoolExecutor(workers) as pool:
            list(pool.map(task, edges, edges[1:]))
        return found

    def _added(self, dots: Mapping[tuple[int, int], Values]) -> dict[Products, Values]:
        return {s: reduce(np.add, map(dots.__getitem__, terms)) for s, terms in self._terms.items()}

    def _spans(self, targets: Values) -> Iterator[tuple[slice, Values, _Span]]:
        """Some pairs, their rows in the layout, and what to lay out for them."""
        edges = np.flatnonzero(np.diff(targets // self._span, prepend=-1, append=-1))
        for start, stop in pairwise(edges):
            low, high = targets[start], targets[stop - 1] + 1
            yield slice(start, stop), targets[start:stop] - low, _Span(self._laid, low, high)

    def _run(
        self, targets: Values, walkers: Values, lengths: Values
    ) -> Iterator[tuple[slice | Values, dict[Products, Values]]]:
        terms = sorted({term for each in self._terms.values() for term in each})
        dense = {factor: np.zeros((self._span, self._width)) for factor, _ in terms}
        operands = [(self._walked.by_id(own), dense[laid]) for laid, own in terms]
        for pairs, rows, span in self._spans(targets):
            for factor, table in dense.items():
                kernels.lay(span.starts, span.columns, span.values(factor), table)
            dots = kernels.dots(operands, walkers[pairs], rows)
            yield pairs, self._added(dict(zip(terms, dots, strict=True)))
            for table in dense.values():
                span.clear(table.ravel())


class NearestLookups(Lookups):
    """Sums over the k shared axes where a factor of one side is highest, then the first axes.

    That factor and an entry's place in its row make one integer, which is all that is sorted.
    """

    def __init__(
        self, sides: tuple[Side, Side], sums: Collection[Products], by: tuple[int, int], k: int
    ) -> None:
        super().__init__(sides, sums, by[0])
        self._k, self._grade = k, by[1]
        self._bits = int(self._walked.lengths.max(initial=0)).bit_length()
        self._axes = self._walked.padded(None)
        factors = {factor for each in self._terms.values() for _, factor in each if factor}
        self._own = {factor: self._walked.padded(factor) for factor in factors}

    def _keys(self, grades: Values) -> Values:
        """Integers in the same order, above 0, with room for a place in their low bits."""
        if not np.abs(grades).max(initial=0) < 2 ** (60 - self._bits):
            grades = np.unique(grades, return_inverse=True)[1]
        keys = grades.astype(np.int64)
        keys -= keys.min(initial=0) - 1
        keys <<= self._bits
        return keys

    def _run(
        self, targets: Values, walkers: Values, lengths: Values
    ) -> Iterator[tuple[slice | Values, dict[Products, Values]]]:
        size, last = self._span * self._width, (1 << self._bits) - 1
        terms = {term for each in self._terms.values() for term in each}
        keys, dense = np.zeros(size, np.int64), {f: np.zeros(size) for f, _ in terms if f}
        starts = self._walked.layout(False).indptr[walkers]
        for pairs, rows, span in self._spans(targets):
            keys[span.cells] = self._keys(span.values(self._grade))
            for factor, table in dense.items():
                table[span.cells] = span.values(factor)
            for chosen in alike(lengths[pairs], self._k):
                at, offset = chosen + pairs.start, rows[chosen, None] * self._width
                places = np.arange(lengths[at[-1]])
                looked = sliding_window_view(self._axes, len(places))[starts[at]]
                looked += offset
                top = keys.take(looked, mode="clip")
                shortest = lengths[at[0]]
                top[:, shortest:] *= places[shortest:] < lengths[at, None]
                top += last - places
                if len(places) > self._k:
                    top.partition(-self._k, axis=1)
                    top = top[:, -self._k :]
                own = starts[at, None] + (last - (top & last))
                met, picked = (top > last).astype(float), self._axes.take(own) + offset
                laid = {0: met} | {f: table.take(picked) * met for f, table in dense.items()}
                walked = {f: values.take(own) for f, values in self._own.items()} | {0: met}
                dots = {t: np.einsum("ij,ij->i", laid[t[0]], walked[t[1]]) for t in terms}
                yield at, self._added(dots)
            span.clear(keys)


def _cost(sides: tuple[Side, Side], pairs: tuple[Values, Values], laid: int) -> int:
    """The work that is left when one side is laid out, counted in lookups."""
    n_ids = np.count_nonzero(np.bincount(pairs[laid]))
    walks = sides[1 - laid].lengths[pairs[1 - laid]].sum()
    return int(walks + 4 * len(sides[laid].codes[0]) + 2000 * n_ids)


def side_to_lay(sides: tuple[Side, Side], pairs: tuple[Values, Values]) -> int:
    return min(0, 1, key=lambda laid: _cost(sides, pairs, laid))


def counted(left: Side, right: Side, pairs: tuple[Values, Values], workers: int) -> Values | None:
    """How many axes each pair shares, from rows of bits. None where looking them up is quicker."""
    width, sides = left.shape[1] // 64 + 1, (left, right)
    n_words = width * (left.shape[0] + right.shape[0])
    # A word takes about as long as a lookup, and a bit three times that to set.
    cost = n_words + len(pairs[0]) * width + 3 * sum(len(side.codes[0]) for side in sides)
    if n_words > _MAX_WORDS or any(_cost(sides, pairs, laid) < cost for laid in (0, 1)):
        return None
    with ThreadPoolExecutor(workers) as pool:
        one, other = pool.map(Side.bits, sides)
        if one is None or other is None:
            return None

        def count(start: int) -> Values:
            part = slice(start, start + span)
            shared = one.take(pairs[0][part], axis=0)
            shared &= other.take(pairs[1][part], axis=0)
            return np.asarray(np.einsum("ij->i", np.bitwise_count(shared), dtype=np.int32))

        span = CACHED // 2 // width + 1
        return np.concatenate(list(pool.map(count, range(0, len(pairs[0]), span))))
