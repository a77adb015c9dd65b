"""Find a marker: a number among the ratings that probably stands for "not rated"."""

from collections.abc import Iterable, Mapping
from itertools import pairwise

FAR_MARKERS = (-1, -9, 99, -99, 999, -999, 9999, -9999)


def far_marker(ratings: Iterable[float]) -> float | None:
    """A usual marker that lies well off the scale of the other ratings."""
    values = set(ratings)
    for marker in FAR_MARKERS:
        others = values - {marker, *FAR_MARKERS[2:]}
        if marker in values and others:
            low, high = min(others), max(others)
            # -1 belongs on a scale that ends at 1 or 2.
            is_below = marker < 0 <= low and (marker < -1 or high > 2)
            if is_below or abs(marker) > 4 * max(high, -low, 2.25):
                return marker
    return None


def lone_value(ratings: Iterable[float]) -> float | None:
    """Any other value that lies alone, well off a small scale."""
    values = sorted(set(ratings))
    if len(values) > 3:
        if 4 * max(values[-2], -values[0]) < values[-1] and values[-2] <= 10:
            return values[-1]
        if values[0] < 0 <= values[1] and values[-1] > 2 and not any(v % 1 for v in values):
            return values[0]
    return None


def zero_spike(counts: Mapping[float, int]) -> float | None:
    """0, if it is the bottom of a scale of few steps and is far commoner than the next step up."""
    values = sorted(counts)
    if not 3 < len(values) <= 21 or values[0] != 0:
        return None
    step = min(above - below for below, above in pairwise(values))
    return 0 if counts[0] >= 4 * (counts.get(step, 0) + 2) else None


def column_marker(counts: Mapping[float, int], *, allow_outliers: bool = False) -> float | None:
    """The suspect value in a column of ratings, given how often each value occurs. With
    `allow_outliers`, a stray value such as 55 among stars passes, and models will clip it."""
    outlier = None if allow_outliers else lone_value(counts)
    suspects = (far_marker(counts), outlier, zero_spike(counts))
    return next((value for value in suspects if value is not None), None)


def matrix_marker(counts: Mapping[float, int], *, has_gaps: bool, declared: bool) -> float | None:
    """The suspect value in a matrix. With no empty cells and no declared marker, any usual marker
    at an end of the scale is suspect. Otherwise it must fill most cells or be far from the rest."""
    for marker in (-1, 99, -99, 999, -999, 0):
        others = [value for value in counts if value != marker]
        if marker not in counts or not others or min(others) < marker < max(others):
            continue
        fills_matrix = 2 * counts[marker] > sum(counts.values()) and not (declared and marker == 0)
        if fills_matrix or not (has_gaps or declared):
            return marker
    return far_marker(counts)
