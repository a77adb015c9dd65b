"""The pairs of a product that can be among each id's k highest."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from recsql.jobs.products import kernels
from recsql.jobs.products.operands import Array, Numbering, Operand
from recsql.jobs.products.product import Pairs, Product, sum_columns
from recsql.plans.syntax import PairSum


@dataclass(frozen=True)
class Ranking:
    """What `job.Best` asks for, with its relations read. Columns count by their position.

    `value` is the number of the sum to rank by, or a function from a table of sums to a value for
    each row. `offsets` has the ids that get pairs which never meet, and the other ids with their
    offsets. `n_allowed` has ids, and for each the number of pairs that will be passed as `only`.
    """

    k: int
    value: int | Callable[[dict[str, Array]], Array]
    offsets: tuple[pa.Table, pa.Table] | None = None
    scales: pa.Table | None = None
    n_allowed: pa.Table | None = None


class BestPairs(Product):
    """Each id's k highest pairs and all that tie with the k-th, or all if that is not above 0."""

    def __init__(
        self,
        shape: PairSum,
        left: Operand,
        right: Operand,
        workers: int,
        nearest: int,
        ranking: Ranking,
    ) -> None:
        super().__init__(shape, left, right, workers, nearest)
        self._ranking, self._k = ranking, min(ranking.k, len(right.ids))
        self._scales = None if ranking.scales is None else _values(right.ids, ranking.scales, 1)
        self._offsets = _values(right.ids, ranking.offsets[1], 0) if ranking.offsets else None

    @cached_property
    def _spares(self) -> tuple[Array, Array] | None:
        """The other ids from the highest value of a pair that never meets down, and how many such
        pairs each id needs. Ties fall as in SQL, so that k of them are always enough."""
        if not self._ranking.offsets:
            return None
        others = np.arange(len(self.right.ids))
        grades = np.floor(self._adjusted(np.zeros(len(others)), others) * 1e9 + 0.5)
        n_spares = np.zeros(len(self.left.ids), np.uint32)
        ids = self.left.ids.numbers(self._ranking.offsets[0].column(0))
        n_spares[ids[ids >= 0]] = self._k
        return np.argsort(-grades, kind="stable").astype(np.uint32), n_spares

    @cached_property
    def n_pairs(self) -> Array:
        """The pairs that a block holds at once: those that it gives, and those that it allows."""
        given = np.minimum(self.joined_rows + (self._spares[1] if self._spares else 0), self._k)
        allowed = self._ranking.n_allowed
        return np.asarray(given if allowed is None else given + _values(self.left.ids, allowed, 0))

    def _adjusted(self, values: Array, others: Array) -> Array:
        if self._offsets is not None:
            values = values + self._offsets.take(others)
        if self._scales is not None:
            values = np.where(values > 0, values * self._scales.take(others), values)
        return values

    def _highest(self, starts: Array, pairs: Pairs) -> Pairs:
        value = self._ranking.value
        if isinstance(value, int):
            values = pairs.sums[value]
        else:
            values = np.where(pairs.sums[0] > 0, value(sum_columns(pairs)), 0)
        values, kept = self._adjusted(values, pairs.others), np.empty(len(values), np.uint32)
        n_kept = kernels.highest(starts, values, max(self._k, 1), np.empty(self._k + 1), kept)
        return pairs.take(kept[:n_kept])

    def tables(
        self, first: Any, end: Any, without: pa.Table | None = None, only: pa.Table | None = None
    ) -> list[pa.Table]:
        """Two tables for a range of ids: the best pairs that meet, and the best that do not."""
        found = self._multiplied(first, end, self._highest, without, only, self._spares)
        parts = [self._no_pairs, *found]
        pairs = Pairs(
            np.concatenate([part.ids for part in parts]),
            np.concatenate([part.others for part in parts]),
            np.concatenate([part.sums for part in parts], axis=1),
        )
        met = pairs.sums[0] > 0
        return [self._table([pairs.take(np.flatnonzero(kind))]) for kind in (met, ~met)]


def _values(ids: Numbering, rows: pa.Table, missing: float) -> Array:
    """A value for each number, from rows of an id and a value."""
    values, numbers = np.full(len(ids), float(missing)), ids.numbers(rows.column(0))
    given = rows.column(1).cast(pa.float64(), safe=False).fill_null(missing).to_numpy()
    values[numbers[numbers >= 0]] = given[numbers >= 0]
    return values
