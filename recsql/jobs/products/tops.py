"""Find the values that may be among a run's k highest. SQL makes the cut, by its tie rule."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from recsql.jobs.products.matrices import Values, alike
from recsql.jobs.products.product import BARRED, Part

TIE = 2e-9


def floor_of(kth: Values) -> Values:
    """The least value that may tie with each of these. If one is not above 0, all are kept."""
    return np.where(kth > TIE, kth * (1 - 1e-14) - TIE, BARRED / 2)


def floors(starts: Values, values: Values, k: int) -> Values:
    """For each value, the least that may be among the k highest of its run. `starts` has the
    start of each run, and the end of the last."""
    lengths = np.diff(starts)
    kth, padded = np.zeros(len(lengths)), np.append(values, np.zeros(lengths.max(initial=0)))
    for runs in alike(np.where(lengths > k, lengths, 0), k):
        places = np.arange(lengths[runs[-1]])
        table = sliding_window_view(padded, len(places))[starts[runs]]
        table[places >= lengths[runs, None]] = -np.inf
        table.partition(-k, axis=1)
        kth[runs] = table[:, -k]
    return np.repeat(floor_of(kth), lengths)


def top(part: Part, ids: Values, values: Values, k: int) -> Part:
    """The pairs with each id's k highest values, and all that tie."""
    return part.where(values >= floors(part.starts(ids), values, k))
