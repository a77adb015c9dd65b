"""Rows of a product that has few empty cells, as dense arrays."""

from collections.abc import Collection
from itertools import accumulate, zip_longest
from math import prod

import numpy as np
from scipy import sparse

from recsql.jobs.products import kernels
from recsql.jobs.products.matrices import Values, is_full, rows_of
from recsql.jobs.products.sides import Side

_WIDEST = 27  # bits, so that many terms still add up within 32
Term = tuple[int, int]
"""A factor of the left side, and the factor of the right side that it multiplies."""


class Plain:
    """One term."""

    def __init__(self, left: Side, right: Side, term: Term) -> None:
        self._term, self._left = term, left.by_id(term[0])
        if right.is_full:
            self._right = right.by_id(term[1]).T.toarray("C")
        else:
            self._right = right.by_axis(term[1])

    def rows(self, ids: Values) -> dict[Term, Values]:
        left = rows_of(self._left, ids)
        if sparse.issparse(self._right):
            return {self._term: kernels.multiplied(left, self._right)}
        operand = left.toarray() if is_full(left.nnz, left.shape) else left
        return {self._term: np.asarray(operand @ self._right)}


class Packed:
    """Up to four terms of small whole numbers for the price of one.

    (1 + a * 2**p) times (1 + b * 2**q) holds 1, a, b and ab in four fields of one integer, and
    so does a sum of those. `fields` has the width of each, from the lowest bits up.
    """

    def __init__(self, left: Side, right: Side, fields: dict[Term, int]) -> None:
        self._sides, self._widths = (left, right), fields
        self._shifts = dict(zip(fields, accumulate(fields.values(), initial=0), strict=False))
        self._type = np.min_scalar_type(2 ** sum(fields.values()) - 1)
        a, b = max(fields)[0], max(factor for _, factor in fields)
        self._left = self._packed(left, False, a, self._shifts[a, 0])
        self._right = self._packed(right, True, b, self._shifts[0, b])

    def _packed(self, side: Side, flipped: bool, factor: int, shift: int) -> sparse.csr_matrix:
        layout = side.layout(flipped)
        if factor:
            values = (side.by_axis if flipped else side.by_id)(factor).data
            whole = (values / side.extent(factor)[0]).astype(np.int64)
            data = ((whole << shift) + 1).astype(self._type)
        else:
            data = np.ones(len(layout.indices), self._type)
        return sparse.csr_matrix((data, layout.indices, layout.indptr), layout.shape)

    def rows(self, ids: Values) -> dict[Term, Values]:
        """Each field starts from its middle, so that a negative sum borrows from no other."""
        middles = {term: 1 << (width - 1) for term, width in self._widths.items()}
        start = sum(middle << self._shifts[term] for term, middle in middles.items())
        packed, found = kernels.multiplied(rows_of(self._left, ids), self._right, start), {}
        for term, middle in middles.items():
            field = np.empty(packed.shape, np.int32)
            np.right_shift(packed, self._shifts[term], out=field, casting="unsafe")
            field &= 2 * middle - 1
            field -= middle
            unit = prod(side.extent(f)[0] for side, f in zip(self._sides, term, strict=True))
            found[term] = field if unit == 1 else field * unit
        return found


def passes(left: Side, right: Side, terms: Collection[Term]) -> list[Plain | Packed]:
    """As few multiplications of the two sides as give all the terms."""
    found: list[Plain | Packed] = []
    rest = set(terms)
    factors = (sorted({term[side] for term in terms} - {0}) for side in (0, 1))
    for a, b in [*zip_longest(*factors, fillvalue=0), (0, 0)]:
        # The field of ab is the highest. If nobody reads it, it may run off the top.
        held = dict.fromkeys([(0, 0), (a, 0), (0, b), *{(a, b)} & rest])
        if len(rest & held.keys()) < 1 + bool(a or b) or right.is_full:
            continue
        fields = {term: _width(left, right, term) for term in held}
        if a and b:  # For ab to start where b ends, the fields of 1 and b must be alike.
            fields[0, 0] = fields[0, b] = max(fields[0, 0], fields[0, b])
        if max(fields.values()) <= _WIDEST and sum(fields.values()) <= 64:
            found.append(Packed(left, right, fields))
            rest -= fields.keys()
    return found + [Plain(left, right, term) for term in rest]


def _width(left: Side, right: Side, term: Term) -> int:
    """The bits that hold any sum of a term, with its sign."""
    return int(min(left.extent(term[0])[1] * right.extent(term[1])[1] + 1, 2**64)).bit_length() + 1
