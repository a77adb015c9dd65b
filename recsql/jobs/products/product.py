"""The sums of all pairs that meet, for a range of ids at a time."""

from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property, reduce
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from recsql.jobs.products import dense
from recsql.jobs.products.lookups import Lookups, NearestLookups, counted, side_to_lay
from recsql.jobs.products.matrices import (
    Labels,
    Layout,
    Values,
    cuts,
    is_full,
    row_numbers,
    rows_of,
)
from recsql.jobs.products.sides import Shared, Side, once
from recsql.plans.syntax import PairSum, Products

T = TypeVar("T")
COUNT: Products = ((0, 0),)
BARRED = -1e200
_BLOCK_STEPS = 2**30  # multiplications between two reports of progress
_TASK_STEPS = 2**26  # and between two looks for Ctrl-C
_TASK_CELLS = 2**20


@dataclass(frozen=True)
class Inputs:
    """`left` and `right` are the rows of the sides' queries; one may be a `Side` already.
    `nearest` is the k of a shape that has one. Only the other ids in `among` are wanted, and no
    pair in `without`."""

    shape: PairSum
    left: pa.Table | Side
    right: pa.Table | Side
    workers: int
    nearest: int = 0
    among: pa.Table | None = None
    without: pa.Table | None = None


@dataclass
class Part:
    """Some pairs, with those of their sums that are known so far."""

    rows: Values
    columns: Values
    sums: dict[Products, Values] = field(default_factory=dict)

    def where(self, kept: Values) -> "Part":
        at = np.flatnonzero(kept)
        sums = {products: values.take(at) for products, values in self.sums.items()}
        return Part(self.rows.take(at), self.columns.take(at), sums)

    def starts(self, ids: Values) -> Values:
        """Where the pairs of each id start, and where the last end."""
        return np.append(np.searchsorted(self.rows, ids), len(self.rows))

    @staticmethod
    def joined(parts: list["Part"]) -> "Part":
        return Part(
            np.concatenate([part.rows for part in parts]),
            np.concatenate([part.columns for part in parts]),
            {s: np.concatenate([part.sums[s] for part in parts]) for s in parts[0].sums},
        )


class Product(Shared):
    """`extra` has ids of each side that may have no rows."""

    def __init__(self, inputs: Inputs, *extra: pa.ChunkedArray) -> None:
        super().__init__()
        self._shape, self._workers, self._nearest = inputs.shape, inputs.workers, inputs.nearest
        self._sums = list(dict.fromkeys([COUNT, *inputs.shape.sums]))
        left, right = inputs.left, inputs.right
        if inputs.among is not None:
            assert isinstance(right, pa.Table)
            allowed = pc.is_in(right["id"], inputs.among.column(0).cast(right["id"].type))
            right = right if pc.all(allowed).as_py() else right.filter(allowed)
        is_one = left is right and not extra  # The sides of a self-join share their matrices.

        def labels(side: pa.Table | Side, column: str, *more: pa.ChunkedArray) -> Labels:
            return side.labels[column] if isinstance(side, Side) else Labels(side[column], *more)

        def coded(side: pa.Table | Side, ids: Labels) -> Side:
            return side if isinstance(side, Side) else Side(side, ids, axes)

        axes, self.ids, others = self._together(
            lambda: labels(left if isinstance(left, Side) else right, "axis", *_spare(left, right)),
            lambda: labels(left, "id", *extra[:1]),
            lambda: None if is_one else labels(right, "id", *extra[1:]),
        )
        self.others: Labels = self.ids if is_one else others
        self._size = len(self.ids), len(self.others)
        self._left, other, self._barred = self._together(
            lambda: coded(left, self.ids),
            lambda: None if is_one else coded(right, self.others),
            lambda: self._bars(inputs),
        )
        self._right: Side = other or self._left

    def _bars(self, inputs: Inputs) -> sparse.csr_matrix | None:
        barred = [] if inputs.without is None else [self._pairs(*inputs.without.columns)]
        if inputs.shape.distinct:
            barred.append(self._pairs(*[pa.chunked_array([self.ids.values])] * 2))
        return reduce(lambda a, b: a + b, barred) if barred else None

    def _each(self, work: Callable[[Any], T], tasks: Collection[Any]) -> list[T]:
        with ThreadPoolExecutor(self._workers) as pool:
            return list(pool.map(work, tasks))

    def _together(self, *works: Callable[[], Any]) -> list[Any]:
        return self._each(lambda work: work(), works)

    def _pairs(self, ids: pa.ChunkedArray, others: pa.ChunkedArray) -> sparse.csr_matrix:
        layout = Layout(self.ids.codes(ids), self.others.codes(others), self._size)
        return layout.matrix(kind=bool)

    @cached_property
    def _steps(self) -> Values:
        """The multiplications behind each id."""
        ones, other = self._together(lambda: self._left.by_id(0), lambda: self._right.layout(True))
        return np.asarray(ones @ np.diff(other.indptr).astype(float))

    @cached_property
    def _met(self) -> Values:
        """About how many pairs each id has."""
        width = max(len(self.others), 1)
        return np.asarray(width * -np.expm1(-self._steps / width))

    @property
    def n_pairs(self) -> float:
        """About how many pairs it gives."""
        return float(self._costs[0].sum())

    @property
    def _costs(self) -> tuple[Values, Values]:
        """For each id, the pairs that it gives and the multiplications behind them."""
        return self._met, self._steps

    def starts(self, budget: int) -> list[Any]:
        """The first id of each block of about that many pairs."""
        pairs, steps = self._costs
        firsts = cuts(np.maximum(pairs / budget, steps / _BLOCK_STEPS))[:-1]
        return list(self.ids.values.take(firsts).tolist())

    def tables(self, first: Any, end: Any) -> list[pa.Table]:
        """The sums of the ids from `first` to before `end`, where None is no bound."""
        return [self._table(self._parts(self._between(first, end)))]

    def _between(self, first: Any, end: Any) -> Values:
        low = 0 if first is None else self.ids.place(first)
        return np.arange(low, len(self.ids) if end is None else self.ids.place(end), dtype=np.int32)

    def _table(self, parts: list[Part]) -> pa.Table:
        def batch(part: Part) -> pa.RecordBatch:
            sums = {f"s{n}": part.sums[products] for n, products in enumerate(self._shape.sums)}
            ids = {"id": self.ids.column(part.rows), "other_id": self.others.column(part.columns)}
            return pa.record_batch(ids | sums)

        none = np.zeros(0, np.int32)
        empty = Part(none, none, dict.fromkeys(self._shape.sums, none))
        return pa.Table.from_batches(self._each(batch, parts or [empty]))

    def _parts(self, ids: Values) -> list[Part]:
        sums, ids = [COUNT] if self._nearest else self._sums, ids[self._steps[ids] > 0]
        parts = self._each(lambda some: self._multiplied(some, sums), self._tasks(ids))
        if self._nearest and parts:
            whole = Part.joined(parts)
            return [self._completed(Part(whole.rows, whole.columns))]
        return parts

    def _tasks(self, ids: Values) -> list[Values]:
        """Runs of ids for the workers."""
        cells = max(len(self.others), self._left.shape[1] / 4) if self._is_dense else self._met[ids]
        shares = np.maximum(self._steps[ids] / _TASK_STEPS, cells / _TASK_CELLS)
        return [ids[start:stop] for start, stop in pairwise(cuts(shares, self._workers))]

    @cached_property
    def _is_dense(self) -> bool:
        return is_full(int(self._met.sum()), self._size)

    def _multiplied(self, ids: Values, sums: Collection[Products]) -> Part:
        """The pairs whose first sum is not 0."""
        if self._is_dense:
            return self._picked(ids, self._arrays(ids, sums))
        return self._sparsely(ids, sums)

    def _sparsely(self, ids: Values, sums: Collection[Products]) -> Part:
        results = [self._lefts(ids, products) @ self._rights(products) for products in sums]
        rows, columns = row_numbers(results[0].indptr), results[0].indices
        found = {
            s: _like(result, results[0], rows) for s, result in zip(sums, results, strict=True)
        }
        return Part(ids[rows], columns, found).where(results[0].data > BARRED / 2)

    def _lefts(self, ids: Values, products: Products) -> sparse.csr_matrix:
        """Times `_rights`, this is a sum. A pair that is barred gets a huge negative term."""
        lefts = [rows_of(self._left.by_id(factor), ids) for factor, _ in products]
        lefts += [] if self._barred is None else [rows_of(self._barred, ids)]
        return lefts[0] if len(lefts) == 1 else sparse.hstack(lefts, "csr")

    @once
    def _rights(self, products: Products) -> sparse.csr_matrix:
        rights = [self._right.by_axis(factor) for _, factor in products]
        if self._barred is not None:
            rights.append(sparse.identity(len(self.others), format="csr") * BARRED)
        stacked = sparse.vstack(rights, "csr") if len(rights) > 1 else rights[0]
        if len(products) > 1:
            stacked.eliminate_zeros()
        return stacked

    @once
    def _passes(self, *sums: Products) -> list[dense.Plain | dense.Packed]:
        terms = set[dense.Term]().union(*sums)
        if len(terms) > 1:
            factors = {
                pair for term in terms for pair in zip((self._left, self._right), term, strict=True)
            }
            self._each(lambda pair: Side.extent(*pair), factors)
        return dense.passes(self._left, self._right, terms)

    def _arrays(self, ids: Values, sums: Collection[Products]) -> dict[Products, Values]:
        """The sums in every cell of these rows. The first is 0 for a pair that is barred."""
        terms = {t: rows for each in self._passes(*sums) for t, rows in each.rows(ids).items()}
        found = {s: reduce(np.add, [terms[t] for t in s]) for s in sums}
        if self._barred is not None:
            barred = rows_of(self._barred, ids)
            next(iter(found.values()))[row_numbers(barred.indptr), barred.indices] = 0
        return found

    @staticmethod
    def _picked(ids: Values, arrays: dict[Products, Values]) -> Part:
        kept = next(iter(arrays.values())) != 0
        cells = np.flatnonzero(kept)
        lengths = np.diff(np.searchsorted(cells, np.arange(len(ids) + 1) * kept.shape[1]))
        sums = {products: array.take(cells) for products, array in arrays.items()}
        columns = cells.astype(np.int32)
        columns -= np.repeat(np.arange(len(ids), dtype=np.int32) * kept.shape[1], lengths)
        return Part(np.repeat(ids, lengths), columns, sums)

    def _completed(self, part: Part, *more: Products) -> Part:
        """With the sums that it lacks."""
        pairs, wanted = (part.rows, part.columns), dict.fromkeys([*self._shape.sums, *more])
        if not len(part.rows):
            return Part(*pairs, dict.fromkeys(wanted, np.zeros(0)))
        if wanted.keys() - part.sums.keys() == {COUNT} and not self._nearest:
            counts = counted(self._left, self._right, pairs, self._workers)
            part.sums |= {} if counts is None else {COUNT: counts}
        if sums := tuple(s for s in wanted if s not in part.sums):
            nearest, sides = self._shape.nearest, (self._left, self._right)
            laid = nearest[0] if nearest else side_to_lay(sides, pairs)
            part.sums |= self._lookups(sums, laid).sums(pairs, self._workers)
        return part

    def _meet(self, part: Part) -> Values:
        """Which pairs share an axis. Only those whose sums are all 0 need counting."""
        met = np.any([values != 0 for values in part.sums.values()], axis=0)
        if COUNT not in part.sums:
            met[~met] = self._completed(part.where(~met), COUNT).sums[COUNT] > 0
        return np.asarray(met)

    @once
    def _lookups(self, sums: tuple[Products, ...], laid: int) -> Lookups:
        sides = self._left, self._right
        if self._shape.nearest:
            return NearestLookups(sides, sums, self._shape.nearest, self._nearest)
        return Lookups(sides, sums, laid)


def _spare(left: pa.Table | Side, right: pa.Table | Side) -> list[pa.ChunkedArray]:
    """Integer axes that only the left has are quicker to number than their rows are to drop."""
    if left is right or isinstance(left, Side) or isinstance(right, Side):
        return []
    kind = left["axis"].type
    return [left["axis"]] if pa.types.is_integer(kind) and kind == right["axis"].type else []


def _like(result: sparse.csr_matrix, model: sparse.csr_matrix, rows: Values) -> Values:
    """A product's values in the order of another's entries. It lacks those that are 0."""
    if np.array_equal(result.indptr, model.indptr) and np.array_equal(
        result.indices, model.indices
    ):
        return np.asarray(result.data)
    if not len(rows):
        return np.zeros(0)
    if result.shape[0] * result.shape[1] <= 16 * len(rows):
        return np.asarray(result.toarray()[rows, model.indices])
    result.sum_duplicates()
    return np.asarray(result[rows, model.indices]).ravel()
