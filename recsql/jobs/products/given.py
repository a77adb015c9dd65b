"""The sums of pairs that are named beforehand."""

import numpy as np
import pyarrow as pa

from recsql.jobs.products.matrices import Values, row_numbers, rows_of
from recsql.jobs.products.product import Inputs, Part, Product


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
        wanted = rows_of(self._wanted, ids)
        part = self._completed(Part(ids[row_numbers(wanted.indptr)], wanted.indices))
        kept = self._meet(part)
        if self._barred is not None and len(kept):
            kept &= np.asarray(self._barred[part.rows, part.columns]).ravel() == 0
        return [part.where(kept)]
