"""The sums of each id's best pairs, under a quota for each group of other ids."""

import numpy as np
import pyarrow as pa

from recsql.jobs.products.matrices import Values
from recsql.jobs.products.product import BARRED, COUNT, Inputs, Part, Product
from recsql.jobs.products.tops import floors


class VariedPairs(Product):
    """Each id's k highest of one sum, where only the `per` highest of a group of others count.

    `groups` has others with their groups, numbered from 1, and `merits` with what is added to
    their sums. A pair whose merit alone would be high enough is kept too, to show its true value.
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
        runs = groups[order] * np.int64(len(self.ids)) + part.rows[order]
        starts = np.flatnonzero(np.diff(runs, prepend=-1, append=-1))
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
