"""The compiled loops that sum given pairs. See `kernels` for the terms."""

import numpy as np

from recsql.jobs.products.kernels import (
    INTEGER,
    MATRIX,
    OPERANDS,
    PLACES,
    TABLE,
    VALUES,
    Matrix,
    Numbers,
    Places,
    Values,
    compiled,
    kth_highest,
)


@compiled(PLACES, INTEGER, PLACES, TABLE, INTEGER, INTEGER, VALUES, VALUES)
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
    kth = kth_highest(grades, 0, n_shared, k, heap)
    n_kept = 0
    for place in range(n_shared):
        grade, entry = grades[place], shared[place]
        shared[n_kept] = entry
        grades[n_kept] = np.inf if grade > kth else -float(keys[entry])
        n_kept += grade >= kth
    if n_kept > k:
        kth, n_tied, n_kept = kth_highest(grades, 0, n_kept, k, heap), n_kept, 0
        for place in range(n_tied):
            shared[n_kept] = shared[place]
            n_kept += grades[place] >= kth


@compiled(*OPERANDS, INTEGER, INTEGER, INTEGER, INTEGER, MATRIX)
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
