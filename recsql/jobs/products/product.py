"""All the pairs of a product that meet, or those of some given pairs that do."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from recsql.jobs.products import kernels
from recsql.jobs.products.kernels import Matrix
from recsql.jobs.products.operands import Array, Numbering, Operand, grouped, matrix
from recsql.plans.syntax import PairSum

T = TypeVar("T")
_TASK_JOINED_ROWS = 2**26  # between two looks for Ctrl-C
_TASK_LOOKUPS = 2**22
_TASK_PAIRS = 2**18
_NO_NUMBERS = np.zeros(0, np.uint32)
_NO_ROWS = Matrix(np.zeros(1, np.uint32), _NO_NUMBERS, np.zeros((0, 0)))


@dataclass(frozen=True)
class Pairs:
    """The numbers of some ids and other ids. `sums` has a row for each sum, the count first."""

    ids: Array
    others: Array
    sums: Array

    def take(self, places: Array) -> "Pairs":
        return Pairs(self.ids.take(places), self.others.take(places), self.sums.take(places, 1))


class Product:
    """The pairs of ids that meet, which is to say share a join key, and their sums. `nearest` is
    the k of a shape that sums only each pair's k nearest terms."""

    def __init__(
        self, shape: PairSum, left: Operand, right: Operand, workers: int, nearest: int = 0
    ) -> None:
        self.left, self.right = left, right
        self._shape, self._workers, self._nearest = shape, workers, nearest
        terms = [
            (total, own - 1, theirs - 1)
            for total, products in enumerate(shape.sums)
            for own, theirs in products
        ]
        self._terms = np.array(terms, np.int32)
        self._right_keys = left.keys.numbers_in(right.keys)
        self._left_keys = right.keys.numbers_in(left.keys)

    @cached_property
    def joined_rows(self) -> Array:
        """The work for each id."""
        return self.left.joined_rows(self.right)

    @cached_property
    def n_pairs(self) -> Array:
        """About how many pairs each id gets, if its joined rows fall on other ids at random."""
        width = max(len(self.right.ids), 1)
        return np.asarray(width * -np.expm1(-self.joined_rows / width))

    def tables(
        self, first: Any, end: Any, without: pa.Table | None = None, only: pa.Table | None = None
    ) -> list[pa.Table]:
        """One table with the pairs of the ids from `first` to before `end`, where None is no bound.
        Its columns are id, other_id, and the sums s0, s1, …. It has none of the pairs in `without`
        and, if `only` is given, none but those."""
        return [self._table(self._multiplied(first, end, lambda _, pairs: pairs, without, only))]

    def given(self, pairs: pa.Table) -> pa.Table:
        """The same table for those of some pairs that meet. A repeated pair comes once."""
        ids, others = self._numbered(pairs)
        known = (ids >= 0) & (others >= 0)
        if self._shape.distinct:
            known &= self.left.ids.numbers(pairs.column(1)) != ids
        ids, others = ids[known].view(np.uint32), others[known].view(np.uint32)
        left, right = self._each(lambda operand: operand.by_id, [[self.left], [self.right]])
        dense = self._dense_operand((left, right), ids, others)
        # In the dense operand's order, so that each task writes out only a few of its rows.
        if dense:
            others, ids = _sorted_once(others, ids)
        else:
            ids, others = _sorted_once(ids, others)
        lookups = np.diff(left.starts).take(ids) if dense else np.diff(right.starts).take(others)

        def task(start: int, stop: int) -> Pairs:
            some = ids[start:stop], others[start:stop]
            found = Pairs(*some, self._sums((left, right), *some, dense))
            return found.take(np.flatnonzero(found.sums[0]))

        shares = np.maximum(lookups / _TASK_LOOKUPS, 1 / _TASK_PAIRS)
        return self._table(self._each(task, pairwise(edges(shares))))

    def _each(self, work: Callable[..., T], tasks: Iterable[Sequence[Any]]) -> list[T]:
        with ThreadPoolExecutor(self._workers) as pool:
            return list(pool.map(lambda task: work(*task), tasks))

    def _table(self, parts: list[Pairs]) -> pa.Table:
        return pairs_table(self.left.ids, self.right.ids, parts or [self._no_pairs])

    @property
    def _no_pairs(self) -> Pairs:
        return Pairs(_NO_NUMBERS, _NO_NUMBERS, np.zeros((len(self._shape.sums), 0)))

    def _numbered(self, pairs: pa.Table) -> tuple[Array, Array]:
        ids, others = self._each(
            lambda operand, column: operand.ids.numbers(column),
            zip((self.left, self.right), pairs.columns, strict=False),
        )
        return ids, others

    def _barred(self, without: pa.Table | None) -> Matrix:
        """Those pairs and, if the shape says that the two ids differ, each id with itself."""
        none, ids = _NO_NUMBERS.view(np.int32), self.left.ids
        rows, columns = (none, none) if without is None else self._numbered(without)
        if self._shape.distinct:
            rows = np.append(rows, np.arange(len(ids), dtype=np.int32))
            columns = np.append(columns, self.right.ids.numbers(ids.ids))
        return matrix(rows, columns, len(ids))

    def _multiplied(
        self,
        first: Any,
        end: Any,
        finish: Callable[[Array, Pairs], Pairs],
        without: pa.Table | None = None,
        only: pa.Table | None = None,
        spares: tuple[Array, Array] | None = None,
    ) -> list[Pairs]:
        """Run `kernels.all_pairs` for a few ids at a time. `finish` gets their pairs, and where
        those of each id start, and returns what is to be kept of them."""
        (low, high), width = self.left.ids.between(first, end), len(self.right.ids)
        left, right, barred, joined_rows = self._each(
            lambda make: make(),
            [
                [lambda: self.left.by_id],
                [lambda: self.right.by_key],
                [lambda: self._barred(without)],
                [lambda: self.joined_rows],
            ],
        )
        order, n_spares = spares or (_NO_NUMBERS, np.zeros(len(self.left.ids), np.uint32))
        if only is None:
            allowed, most = _NO_ROWS, np.minimum(joined_rows + n_spares, width)
        else:
            allowed = matrix(*self._numbered(only), len(self.left.ids))
            most = np.diff(allowed.starts)
        # The first term counts. The nearest terms are summed later, one pair at a time.
        terms = self._terms[:1] if self._nearest else self._terms
        n_sums = 1 if self._nearest else len(self._shape.sums)
        by_id = (left, self.right.by_id) if self._nearest else None

        def task(start: int, stop: int) -> Pairs:
            room = int(most[start:stop].sum())
            starts = np.zeros(stop - start + 1, np.uint32)
            found = Matrix(starts, np.empty(room, np.uint32), np.empty((n_sums, room)))
            matrices = left, right, self._right_keys, terms
            kernels.all_pairs(start, *matrices, width, barred, allowed, order, n_spares, found)
            ids = np.repeat(np.arange(start, stop, dtype=np.uint32), np.diff(starts))
            others, sums = found.columns[: len(ids)], found.factors[:, : len(ids)]
            pairs = Pairs(ids, others, self._sums(by_id, ids, others) if by_id else sums)
            return finish(starts, pairs)

        shares = np.maximum(most / _TASK_PAIRS, joined_rows / _TASK_JOINED_ROWS)
        return self._each(task, pairwise(low + edges(shares[low:high])))

    def _dense_operand(self, by_id: tuple[Matrix, Matrix], ids: Array, others: Array) -> int:
        """Which operand to write out densely for some pairs: 0 for the left and 1 for the right.
        It is the one that says which terms are nearest, or else the one with the longer rows."""
        if self._shape.nearest:
            return self._shape.nearest[0]
        left, right = (np.diff(each.starts) for each in by_id)
        return int(right.take(others).sum() > left.take(ids).sum())

    def _sums(
        self, by_id: tuple[Matrix, Matrix], ids: Array, others: Array, dense: int | None = None
    ) -> Array:
        """The sums of some pairs, by `pair_kernels.given_pairs`."""
        from recsql.jobs.products.pair_kernels import given_pairs

        if dense is None:
            dense = self._dense_operand(by_id, ids, others)
        one, other = by_id[dense], by_id[1 - dense]
        rows, columns = (others, ids) if dense else (ids, others)
        keys, terms = self._right_keys, self._terms
        if dense:
            keys, terms = self._left_keys, np.ascontiguousarray(terms[:, [0, 2, 1]])
        n_keys = len((self.left if dense else self.right).keys)
        longest = int(np.diff(other.starts).max(initial=0))
        by = self._shape.nearest[1] - 1 if self._shape.nearest else 0
        starts, order = grouped(rows, len(one.starts) - 1)
        pairs = Matrix(starts, columns.take(order), np.zeros((len(self._shape.sums), len(order))))
        given_pairs(one, other, keys, terms, n_keys, longest, by, self._nearest, pairs)
        sums = np.empty_like(pairs.factors)
        sums[:, order] = pairs.factors
        return sums


def _sorted_once(first: Array, second: Array) -> tuple[Array, Array]:
    """Pairs of numbers in order, without repeats."""
    cells = np.sort(first.astype(np.int64) << 32 | second)
    cells = cells[np.diff(cells, prepend=-1) > 0]
    return (cells >> 32).astype(np.uint32), cells.astype(np.uint32)


def pairs_table(ids: Numbering, others: Numbering, parts: list[Pairs]) -> pa.Table:
    """A table with the columns id, other_id, and the sums s0, s1, …."""

    def batch(pairs: Pairs) -> pa.RecordBatch:
        named = {"id": ids.column(pairs.ids), "other_id": others.column(pairs.others)}
        return pa.record_batch(named | sum_columns(pairs))

    return pa.Table.from_batches([batch(pairs) for pairs in parts])


def sum_columns(pairs: Pairs) -> dict[str, Array]:
    return {f"s{number}": sums for number, sums in enumerate(pairs.sums)}


def edges(shares: Array) -> Array:
    """Cut a sequence into runs whose shares add up to about 1. Returns their starts and the end."""
    before = np.floor(np.cumsum(shares) - shares)
    return np.flatnonzero(np.diff(before, prepend=-1, append=np.inf))
