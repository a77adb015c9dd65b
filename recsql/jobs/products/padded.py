"""The sums of the pairs that meet, and the best of those that do not."""

from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from recsql.jobs.products.matrices import Values, rows_of
from recsql.jobs.products.product import BARRED, Inputs, Part, Product
from recsql.jobs.products.tops import top

_PADDED_CELLS = 2**20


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
        return self._right.is_full if self._sum else super()._is_dense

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
            barred = rows_of(self._barred, ids)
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
