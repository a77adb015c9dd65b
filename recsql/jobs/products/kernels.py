"""The loops of a product, compiled by Numba. They release the GIL, and run on Python's threads.

Ids, other ids and join keys are numbered from 0. A `Matrix` is in compressed sparse row form: the
entries of row r are those from starts[r] to before starts[r + 1]. Each row of `terms` says: add
to this sum the product of this factor of the first matrix and this factor of the second. Sum 0 is
the count of joined rows, and factor -1 is the number 1. Two ids meet if they share a join key.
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
Flags = NDArray[np.bool_]
TIE = 2e-9  # Values that are further apart than this never have the same grade in SQL.


class Matrix(NamedTuple):
    starts: Places
    columns: Places
    factors: Values  # a row for each factor, and a column for each entry


_NUMBERS, _PLACES, _VALUES = numba.int32[::1], numba.uint32[::1], numba.float64[::1]
_TABLE, _INTEGER = numba.float64[:, ::1], numba.int64
_MATRIX = numba.types.NamedTuple((_PLACES, _PLACES, _TABLE), Matrix)  # type: ignore[no-untyped-call]
_OPERANDS = _MATRIX, _MATRIX, _NUMBERS, numba.int32[:, ::1]  # two matrices, `keys` and `terms`


def _compiled(*types: Any) -> Callable[[Function], Function]:
    """Compile for these types of arguments, or load what an earlier process compiled."""

    def compile_(function: Function) -> Function:
        try:
            return cast("Function", numba.njit(types, nogil=True, cache=True)(function))
        except (RuntimeError, OSError):  # There is no folder that the cache can be written to.
            return cast("Function", numba.njit(types, nogil=True)(function))

    return compile_


@_compiled(_NUMBERS, _PLACES, _PLACES)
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


@_compiled(_VALUES, _INTEGER, _INTEGER, _INTEGER, _VALUES)
def _kth_highest(values: Values, start: int, end: int, k: int, heap: Values) -> float:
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


@_compiled(_PLACES, _VALUES, _INTEGER, _VALUES, _PLACES)
def highest(starts: Places, values: Values, k: int, heap: Values, kept: Places) -> int:
    """List in `kept` each row's k highest entries and all that may tie with the k-th, or the
    whole row if its k-th is not above 0. Returns how many are listed."""
    n_kept = 0
    for row in range(len(starts) - 1):
        start, end, floor = starts[row], starts[row + 1], -np.inf
        if end - start > k:
            kth = _kth_highest(values, start, end, k, heap)
            if kth > TIE:
                floor = kth * (1 - 1e-14) - TIE
        for entry in range(start, end):
            if not values[entry] < floor:
                kept[n_kept] = entry
                n_kept += 1
    return n_kept


@_compiled(_INTEGER, *_OPERANDS, _TABLE, _PLACES)
def _add_row(
    row: int, left: Matrix, right: Matrix, keys: Numbers, terms: Numbers, sums: Values, met: Places
) -> int:
    """Add up one row of the product in `sums`, which has a row for each other id. List in `met`
    the other ids that it meets, and return how many they are."""
    n_met = 0
    for entry in range(left.starts[row], left.starts[row + 1]):
        key = keys[left.columns[entry]]
        if key < 0:
            continue
        start, end = right.starts[key], right.starts[key + 1]
        for match in range(start, end):
            other = right.columns[match]
            met[n_met] = other
            n_met += sums[other, 0] == 0
            sums[other, 0] += 1
        for term in range(len(terms)):
            total, own, theirs = terms[term, 0], terms[term, 1], terms[term, 2]
            weight = 1.0 if own < 0 else left.factors[own, entry]
            if theirs < 0:
                for match in range(start, end):
                    sums[right.columns[match], total] += weight
            elif weight != 0:
                for match in range(start, end):
                    sums[right.columns[match], total] += weight * right.factors[theirs, match]
    return n_met


@_compiled(_INTEGER, *_OPERANDS, _INTEGER, _MATRIX, _MATRIX, _PLACES, _PLACES, _MATRIX)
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
    met = np.zeros(width + 1, np.uint32)
    closed_to = np.full(width, -1, np.int32)  # the last id that got or was denied each other id
    n_pairs, is_limited = 0, len(only.starts) > 1
    for row in range(first, first + len(result.starts) - 1):
        n_met = _add_row(row, left, right, keys, terms, sums, met)
        for entry in range(barred.starts[row], barred.starts[row + 1]):
            closed_to[barred.columns[entry]] = row
        offered = (
            only.columns[only.starts[row] : only.starts[row + 1]] if is_limited else met[:n_met]
        )
        for other in offered:
            if closed_to[other] != row and (sums[other, 0] > 0 or n_spares[row] > 0):
                closed_to[other] = row
                result.columns[n_pairs] = other
                for total in range(len(result.factors)):
                    result.factors[total, n_pairs] = sums[other, total]
                n_pairs += 1
        full = n_pairs if is_limited else n_pairs + n_spares[row]
        for other in spares:
            if n_pairs == full:
                break
            if closed_to[other] != row:
                result.columns[n_pairs] = other
                for total in range(len(result.factors)):
                    result.factors[total, n_pairs] = 0
                n_pairs += 1
        result.starts[row - first + 1] = n_pairs
        for place in range(n_met):
            for total in range(len(result.factors)):
                sums[met[place], total] = 0


@_compiled(_PLACES, _INTEGER, _PLACES, _TABLE, _INTEGER, _INTEGER, _VALUES, _VALUES)
def _keep_nearest(
    shared: Places,
    n_shared: int,
    keys: Places,
    dense: Values,
    by: int,
    k: int,
    grades: Values,
    heap: Values,
) -> None:
    """Move to the front of `shared` the k entries whose join key has the highest factor `by` in
    `dense`. Among equals, the lowest join keys win."""
    for place in range(n_shared):
        grades[place] = dense[keys[shared[place]], by + 1]
    kth = _kth_highest(grades, 0, n_shared, k, heap)
    n_kept = 0
    for place in range(n_shared):
        grade, entry = grades[place], shared[place]
        shared[n_kept] = entry
        grades[n_kept] = np.inf if grade > kth else -float(keys[entry])
        n_kept += grade >= kth
    if n_kept > k:
        kth, n_tied, n_kept = _kth_highest(grades, 0, n_kept, k, heap), n_kept, 0
        for place in range(n_tied):
            shared[n_kept] = shared[place]
            n_kept += grades[place] >= kth


@_compiled(*_OPERANDS, _INTEGER, _INTEGER, _INTEGER, _INTEGER, _MATRIX)
def given_pairs(
    one: Matrix,
    other: Matrix,
    keys: Numbers,
    terms: Numbers,
    n_keys: int,
    longest: int,
    by: int,
    k: int,
    pairs: Matrix,
) -> None:
    """Fill in the sums of `pairs`, whose rows are rows of `one`, and whose columns are rows of
    `other`. Both have a column for each join key, and `keys` turns the numbers of `one` into those
    of `other`. Each row of `one` is written out densely, for its pairs to look up.

    Unless k is 0, a pair sums only the k join keys with the highest factor `by` in `one`."""
    dense = np.zeros((n_keys, len(one.factors) + 1))  # the count, and then each factor
    shared, grades = np.zeros(longest + 1, np.uint32), np.zeros(longest + 1)
    heap = np.zeros(longest + 1)
    for row in range(len(pairs.starts) - 1):
        start, end = pairs.starts[row], pairs.starts[row + 1]
        if start == end:
            continue
        for entry in range(one.starts[row], one.starts[row + 1]):
            key = keys[one.columns[entry]]
            if key >= 0:
                dense[key, 0] += 1
                for factor in range(len(one.factors)):
                    dense[key, factor + 1] += one.factors[factor, entry]
        for pair in range(start, end):
            partner, n_shared = pairs.columns[pair], 0
            for entry in range(other.starts[partner], other.starts[partner + 1]):
                shared[n_shared] = entry
                n_shared += dense[other.columns[entry], 0] > 0
            if 0 < k < n_shared:
                _keep_nearest(shared, n_shared, other.columns, dense, by, k, grades, heap)
                n_shared = k
            for term in range(len(terms)):
                own, theirs, total = terms[term, 1] + 1, terms[term, 2], 0.0
                for place in range(n_shared):
                    entry = shared[place]
                    weight = 1.0 if theirs < 0 else other.factors[theirs, entry]
                    total += dense[other.columns[entry], own] * weight
                pairs.factors[terms[term, 0], pair] += total
        for entry in range(one.starts[row], one.starts[row + 1]):
            key = keys[one.columns[entry]]
            if key >= 0:
                for column in range(dense.shape[1]):
                    dense[key, column] = 0
