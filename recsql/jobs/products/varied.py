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
        least, is_sure = self._within_groups(part.rows, groups, values)
        overall = floors(part.starts(ids), np.where(is_sure, values, 0), self._k)
        return part.where(np.maximum(values, merits) >= np.maximum(least, overall))

    def _within_groups(self, rows: Values, groups: Values, values: Values) -> tuple[Values, Values]:
        """For each pair, the least value that may be within its id's quota for its group, and
        whether the pair surely is. Ties, or too few values above 0, leave that open."""
        order = np.argsort(groups, kind="stable")
        runs = groups[order] * np.int64(len(self.ids)) + rows[order]
        starts = np.flatnonzero(np.diff(runs, prepend=-1, append=-1))
        least, is_sure = np.empty(len(values)), np.empty(len(values), bool)
        least[order] = floors(starts, values[order], self._per)
        passes = values >= least
        n_passing = np.diff(np.append(0, np.cumsum(passes[order]))[starts])
        is_sure[order] = np.repeat(n_passing <= self._per, np.diff(starts))
        is_free = groups == 0
        return np.where(is_free, -np.inf, least), is_free | (is_sure & passes)
