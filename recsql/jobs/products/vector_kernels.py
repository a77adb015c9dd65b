"""The compiled loops that pick the nearest of dense vectors. See `kernels` for the terms."""

import numba
import numpy as np
from numpy.typing import NDArray

from recsql.jobs.products.kernels import (
    NUMBERS,
    TABLE,
    VALUES,
    Numbers,
    Places,
    Values,
    compiled,
    kth_highest,
)


@compiled(VALUES, VALUES)
def _inner_product(one: Values, other: Values) -> float:
    """Four running sums, so that no addition waits for the one before it."""
    first = second = third = fourth = 0.0
    for place in range(len(one) // 4):
        first += one[4 * place] * other[4 * place]
        second += one[4 * place + 1] * other[4 * place + 1]
        third += one[4 * place + 2] * other[4 * place + 2]
        fourth += one[4 * place + 3] * other[4 * place + 3]
    for place in range(len(one) // 4 * 4, len(one)):
        first += one[place] * other[place]
    return first + second + third + fourth


@compiled(numba.float32[:, ::1], numba.float64, TABLE, TABLE, NUMBERS, numba.uint32[:, ::1], TABLE)
def nearest(
    rough: NDArray[np.float32],
    margin: float,
    left: Values,
    right: Values,
    barred: Numbers,
    others: Places,
    products: Values,
) -> None:
    """For each vector of `left`, fill a row of `others` and `products` with the vectors of `right`
    that give the highest inner products. Among equal grades, the lowest numbers win.

    `rough` has all the products, at some scale and with errors. Only those within `margin` of
    a row's k-th are computed exactly. A row never gets its `barred` number, which may be -1."""
    k, width = others.shape[1], len(right)
    values, grades, heap = np.zeros(width), np.zeros(width), np.zeros(k)
    close = np.zeros(width, np.uint32)
    for row in range(len(left)):
        for other in range(width):
            values[other] = rough[row, other]
        if barred[row] >= 0:
            values[barred[row]] = -np.inf
        floor, n_close = kth_highest(values, 0, width, k, heap) - margin, 0
        for other in range(width):
            if values[other] >= floor and other != barred[row]:
                close[n_close] = other
                n_close += 1
        for place in range(n_close):
            values[place] = _inner_product(left[row], right[close[place]])
            grades[place] = np.floor(values[place] * 1e9 + 0.5)
        kth, n_ties, n_kept = kth_highest(grades, 0, n_close, k, heap), k, 0
        for place in range(n_close):
            n_ties -= grades[place] > kth
        for place in range(n_close):
            if grades[place] > kth or (grades[place] == kth and n_ties > 0):
                n_ties -= grades[place] == kth
                others[row, n_kept], products[row, n_kept] = close[place], values[place]
                n_kept += 1
