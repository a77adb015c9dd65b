"""The loops of a product, compiled by Numba. They release the GIL, and run on Python's threads.

Ids, other ids and join keys are numbered from 0. A `Matrix` is in compressed sparse row form: the
entries of row r are those from starts[r] to before starts[r + 1]. Each row of `terms` says: add
to this sum the product of this factor of the first matrix and this factor of the second. Sum 0 is
the count of joined rows, and factor -1 is the number 1. Two ids meet if they share a join key.

Importing a module compiles its loops, or loads them from Numba's cache. So those that only some
models need are apart, in `pair_kernels` and `vector_kernels`.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Function = TypeVar("Function", bound=Callable[..., Any])
Numbers = NDArray[np.int32]
Places = NDArray[np.uint32]  # Unsigned indexes spare each lookup a test for a negative one.
Values = NDArray[np.float64]
TIE = 2e-9  # Values that are further apart than this never have the same grade in SQL.


class Matrix(NamedTuple):
    starts: Places
    columns: Places
    factors: Values  # a row for each factor, and a column for each entry


NUMBERS, PLACES, VALUES = numba.int32[::1], numba.uint32[::1], numba.float64[::1]
TABLE, INTEGER = numba.float64[:, ::1], numba.int64
MATRIX = numba.types.NamedTuple((PLACES, PLACES, TABLE), Matrix)  # type: ignore[no-untyped-call]
OPERANDS = MATRIX, MATRIX, NUMBERS, numba.int32[:, ::1]  # two matrices, `keys` and `terms`


def compiled(*types: Any) -> Callable[[Function], Function]:
    """Compile for these types of arguments, or load what an earlier process compiled."""

    def compile_(function: Function) -> Function:
        try:
            return cast("Function", numba.njit(types, nogil=True, cache=True)(function))
        except (RuntimeError, OSError):  # There is no folder that the cache can be written to.
            return cast("Function", numba.njit(types, nogil=True)(function))

    return compile_


@compiled(NUMBERS, PLACES, PLACES)
def group(rows: Numbers, starts: Places, order: Places) -> None:
    """A counting sort of entries by their row, without those whose row is -1. It fills `order`,
    and `starts`, which comes as zeros and has one spare place at its end."""
    for row in rows:
        if row >= 0:
            starts[row + 2] += 1
    for row in range(2, len(starts)):
        starts[row] += starts[row - 1]
    for entry, row in enumerate(rows):
        if row >= 0:
            order[starts[row + 1]] = entry
            starts[row + 1] += 1


@compiled(NUMBERS, NUMBERS, VALUES, VALUES)
def add_up(rows: Numbers, columns: Numbers, amounts: Values, totals: Values) -> None:
    """Add each entry's column's amount to its row's total, unless the row or column is -1."""
    for entry, row in enumerate(rows):
        if row >= 0 and columns[entry] >= 0:
            totals[row] += amounts[columns[entry]]


@compiled(VALUES, INTEGER, INTEGER, INTEGER, VALUES)
def kth_highest(values: Values, start: int, end: int, k: int, heap: Values) -> float:
    """The k-th highest of the values from start to before end, by a heap of the k highest."""
    for place in range(k):
        heap[place] = -np.inf
    for entry in range(start, end):
        value = values[entry]
        if value > heap[0]:
            place, child = 0, 1
            while child < k:
                if child + 1 < k:
                    child += heap[child + 1] < heap[child]
                if heap[child] >= value:
                    break
                heap[place] = heap[child]
                place, child = child, 2 * child + 1
            heap[place] = value
    return float(heap[0])


@compiled(PLACES, VALUES, INTEGER, VALUES, PLACES)
def highest(starts: Places, values: Values, k: int, heap: Values, kept: Places) -> int:
    """List in `kept` each row's k highest entries and all that may tie with the k-th, or the
    whole row if its k-th is not above 0. Returns how many are listed."""
    n_kept = 0
    for row in range(len(starts) - 1):
        start, end, floor = starts[row], starts[row + 1], -np.inf
        if end - start > k:
            kth = kth_highest(values, start, end, k, heap)
            if kth > TIE:
                floor = kth * (1 - 1e-14) - TIE
        for entry in range(start, end):
            if not values[entry] < floor:
                kept[n_kept] = entry
                n_kept += 1
    return n_kept


@compiled(INTEGER, *OPERANDS, TABLE)
def _add_row(
    row: int, left: Matrix, right: Matrix, keys: Numbers, terms: Numbers, sums: Values
) -> int:
    """Add up one row of the product in `sums`, which has a row for each other id. Returns the
    number of joined rows. Each pass adds two terms, which takes little longer than one."""
    n_joined = 0
    for entry in range(left.starts[row], left.starts[row + 1]):
        key = keys[left.columns[entry]]
        if key < 0:
            continue
        start, end = right.starts[key], right.starts[key + 1]
        n_joined += end - start
        for term in range(0, len(terms), 2):
            total, own, theirs = np.uint32(terms[term, 0]), terms[term, 1], terms[term, 2]
            weight = 1.0 if own < 0 else left.factors[own, entry]
            next_total, next_weight, next_theirs = total, 0.0, -1
            if term + 1 < len(terms):
                next_total, own = np.uint32(terms[term + 1, 0]), terms[term + 1, 1]
                next_weight = 1.0 if own < 0 else left.factors[own, entry]
                next_theirs = terms[term + 1, 2]
            for match in range(start, end):
                other = right.columns[match]
                factor = 1.0 if theirs < 0 else right.factors[theirs, match]
                next_factor = 1.0 if next_theirs < 0 else right.factors[next_theirs, match]
                sums[other, total] += weight * factor
                sums[other, next_total] += next_weight * next_factor
    return n_joined


@compiled(INTEGER, MATRIX, MATRIX, NUMBERS, NUMBERS, PLACES)
def _list_met(
    row: int, left: Matrix, right: Matrix, keys: Numbers, met_by: Numbers, met: Places
) -> int:
    """List in `met` the other ids that a row meets, and return how many they are. `met_by` has
    the last row that met each other id."""
    n_met = 0
    for entry in range(left.starts[row], left.starts[row + 1]):
        key = keys[left.columns[entry]]
        if key >= 0:
            for match in range(right.starts[key], right.starts[key + 1]):
                other = right.columns[match]
                met[n_met] = other
                n_met += met_by[other] != row
                met_by[other] = row
    return n_met


@compiled(INTEGER, *OPERANDS, INTEGER, MATRIX, MATRIX, PLACES, PLACES, MATRIX)
def all_pairs(
    first: int,
    left: Matrix,
    right: Matrix,
    keys: Numbers,
    terms: Numbers,
    width: int,
    barred: Matrix,
    only: Matrix,
    spares: Places,
    n_spares: Places,
    result: Matrix,
) -> None:
    """Fill `result` with the pairs that meet and their sums, for the ids from `first` on.

    `left` has a row for each id, and `right` one for each join key; `keys` turns the left's numbers
    of join keys into the right's. No pair of `barred` is given and, if `only` has any rows, none
    outside it. An id also gets its `n_spares` first `spares` that it does not meet or, under
    `only`, all of those."""
    sums = np.zeros((width, len(result.factors)))
    met, met_by = np.zeros(width + 1, np.uint32), np.full(width, -1, np.int32)
    closed_to = np.full(width, -1, np.int32)  # the last id that got or was denied each other id
    n_pairs, is_limited = 0, len(only.starts) > 1
    for row in range(first, first + len(result.starts) - 1):
        n_met, begun = 0, n_pairs
        if _add_row(row, left, right, keys, terms, sums) * 2 < width:
            n_met = _list_met(row, left, right, keys, met_by, met)
        else:  # It is quicker to look at every other id than to go through the join again.
            for number in range(width):
                met[n_met] = number
                n_met += sums[number, 0] > 0
        for entry in range(barred.starts[row], barred.starts[row + 1]):
            closed_to[barred.columns[entry]] = row
        offered = (
            only.columns[only.starts[row] : only.starts[row + 1]] if is_limited else met[:n_met]
        )
        for other in offered:
            if closed_to[other] != row and (sums[other, 0] > 0 or n_spares[row] > 0):
                closed_to[other] = row
                result.columns[n_pairs] = other
                n_pairs += 1
        full = n_pairs if is_limited else n_pairs + n_spares[row]
        for other in spares:
            if n_pairs == full:
                break
            if closed_to[other] != row:
                result.columns[n_pairs] = other
                n_pairs += 1
        result.starts[row - first + 1] = n_pairs
        for total in range(len(result.factors)):
            for pair in range(np.uint32(begun), np.uint32(n_pairs)):
                result.factors[total, pair] = sums[result.columns[pair], total]
            for place in range(n_met):
                sums[met[place], total] = 0
