"""Find the weights under which `auto` gives the wanted candidates the highest chances.

A candidate's score is as in sql/models/auto/auto_scores.sql. Its chance is its score raised to a
sharpness, as a share of the same over all candidates of its question.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from recsql.models.signals import BASE

Array = NDArray[np.float64]
Weights = dict[str, float]

_SHARPNESS, _SHARPNESS_RANGE = 1.5, (1, 4)
# A trace of popularity keeps the items that nothing speaks for in a sensible order.
_LOWEST_EXPONENTS = {"popularity": 0.05}
_HIGHEST_EXPONENT = 3
# A factor from e^-15 to e^15 is as good as free, and cannot overflow.
_LOG_FACTOR_RANGE = (-15, 15)
# How strongly each kind of number is pulled toward its start, against one question's evidence.
_FACTOR_PULL, _SHARPNESS_PULL, _EXPONENT_PULL = 0.3, 1, 2
# A signal may be dropped if the summed loss rises by less than this without it.
_LEAST_USE = 2
# A trusted signal is dropped only if the examples have also pushed it down to this share of its
# start, or never meet it.
_DOUBTED_FACTOR = 0.3


@dataclass(frozen=True)
class Examples:
    """Candidates, in order of their question.

    `shares` is the part of its question's wanted items that a candidate is, or 0. The mappings have
    each signal's values: `sums` for those with links, `measures` for those of the prior, and
    `newest` for those of the newest rows. `is_known` is false for an item without a prior.
    """

    questions: NDArray[np.int64]
    shares: Array
    is_known: NDArray[np.bool_]
    sums: Mapping[str, Array]
    measures: Mapping[str, Array]
    newest: Mapping[str, Array]

    def where(self, kept: NDArray[np.bool_]) -> "Examples":
        def cut(columns: Mapping[str, Array]) -> dict[str, Array]:
            return {name: values[kept] for name, values in columns.items()}

        return Examples(
            self.questions[kept],
            self.shares[kept],
            self.is_known[kept],
            cut(self.sums),
            cut(self.measures),
            cut(self.newest),
        )

    @property
    def n_questions(self) -> int:
        return len(np.unique(self.questions))


def _dot(left: Array, right: Array) -> Array:
    """BLAS's threads would only spin on a product as thin as this."""
    product: Array = np.einsum("...j,j", left, right)
    return product


class Loss:
    """The softmax loss of some examples, as a function of a point.

    A point holds the logarithms of the factors on the starting weights of the links, the newest
    rows and the base. Then come the logarithm of the sharpness, and the exponents.
    """

    def __init__(self, start: Weights, examples: Examples) -> None:
        self._start, self._examples = start, examples
        _, self._firsts, self._sizes = np.unique(
            examples.questions, return_index=True, return_counts=True
        )
        self._totals = np.add.reduceat(examples.shares, self._firsts)
        self._links = np.array([start[name] * sums for name, sums in examples.sums.items()])
        self._newest = np.array([start[name] * each for name, each in examples.newest.items()])
        self._logs = np.log(list(examples.measures.values()))
        self.factor_names = [*examples.sums, *examples.newest, BASE.name]

    def point(self, factor: float, sharpness: float, exponents: Mapping[str, float]) -> Array:
        ordered = [exponents[name] for name in self._examples.measures]
        return np.array([*[factor] * len(self.factor_names), sharpness, *ordered])

    def weights(self, point: Array) -> Weights:
        factors, _, exponents = self._parts(point)
        named = zip(self.factor_names, factors, strict=True)
        found = {name: self._start[name] * factor for name, factor in named}
        return found | dict(zip(self._examples.measures, exponents, strict=True))

    def _parts(self, point: Array) -> tuple[Array, float, Array]:
        count = len(self.factor_names)
        return np.exp(point[:count]), np.exp(point[count]), point[count + 1 :]

    def __call__(self, point: Array) -> tuple[float, Array]:
        """The loss and its gradient."""
        factors, sharpness, exponents = self._parts(point)
        link_factors, newest_factors = np.split(factors[:-1], [len(self._links)])
        base, shares = factors[-1] * self._start[BASE.name], self._examples.shares
        prior = np.exp(np.einsum("i,ij", exponents, self._logs)) * self._examples.is_known
        linked = np.einsum("i,ij", link_factors, self._links)
        fitted = prior * (np.maximum(linked, 0) + base)
        score = fitted + np.einsum("i,ij", newest_factors, self._newest) + 1e-12
        log_score = np.log(score)
        highest = np.maximum.reduceat(log_score, self._firsts)
        logits = sharpness * (log_score - np.repeat(highest, self._sizes))
        odds = np.exp(logits)
        sums = np.add.reduceat(odds, self._firsts)
        slopes = sharpness * (odds * np.repeat(self._totals / sums, self._sizes) - shares)
        by_score = slopes / score
        gradient = np.r_[
            link_factors * _dot(self._links, by_score * prior * (linked > 0)),
            newest_factors * _dot(self._newest, by_score),
            base * _dot(by_score, prior),
            _dot(slopes, log_score),
            _dot(self._logs, by_score * fitted),
        ]
        return float(_dot(self._totals, np.log(sums)) - _dot(shares, logits)), gradient


def best_point(loss: Loss, start: Weights, trusted: Collection[str]) -> Array:
    """Minimise the loss, and then set to nothing each signal that does too little. The `trusted`
    ones get the benefit of the doubt."""
    first = loss.point(0, np.log(_SHARPNESS), start)
    pulls = loss.point(_FACTOR_PULL, _SHARPNESS_PULL, dict.fromkeys(start, _EXPONENT_PULL))
    lowest_exponents = dict.fromkeys(start, 0.0) | _LOWEST_EXPONENTS
    highest_exponents = dict.fromkeys(start, _HIGHEST_EXPONENT)
    lowest = loss.point(_LOG_FACTOR_RANGE[0], np.log(_SHARPNESS_RANGE[0]), lowest_exponents)
    highest = loss.point(_LOG_FACTOR_RANGE[1], np.log(_SHARPNESS_RANGE[1]), highest_exponents)

    def pulled(point: Array) -> tuple[float, Array]:
        value, gradient = loss(point)
        pull = pulls * (point - first)
        return value + float(pull @ (point - first)) / 2, gradient + pull

    bounds = list(zip(lowest, highest, strict=True))
    point: Array = minimize(pulled, first, jac=True, bounds=bounds, options={"ftol": 1e-8}).x
    least = loss(point)[0]
    for place, name in enumerate(loss.factor_names[:-1]):  # The base stays.
        without = point.copy()
        without[place] = -np.inf
        value = loss(without)[0]
        is_doubted = name not in trusted or point[place] < np.log(_DOUBTED_FACTOR)
        if value == least or (is_doubted and value < least + _LEAST_USE):
            point, least = without, value
    return point
