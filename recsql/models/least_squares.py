"""Alternating least squares, the one solver behind `factors` and `als`."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Array = NDArray[Any]
_CELLS = 2**19  # numbers in a batch, which then stays in the processor's cache
_STEPS = 3
_AUDIENCES = 16
_TINY = 1e-30


@dataclass(frozen=True)
class Items:
    """What was learned, with a row for each item. `priors` has for each dimension the penalty
    that pulls a user's vector toward 0."""

    vectors: Array
    variances: Array
    baselines: Array
    priors: Array


class Equations:
    """The normal equations of all users, or of all items, each of which is a row of `weights`.
    Rows of about the same length are padded to form batches, which BLAS multiplies at once."""

    def __init__(self, weights: sparse.csr_matrix, width: int, workers: int) -> None:
        self.weights, self.lengths, self._workers = weights, np.diff(weights.indptr), workers
        self._batches = []
        unweighted = (weights.data == 1).all()
        for rows in self._batched(width):
            places = weights.indptr[rows, None] + np.arange(self.lengths[rows[-1]])
            real = places < weights.indptr[rows + 1, None]
            places *= real
            scales = None if unweighted else weights.data[places][:, :, None]
            self._batches.append((rows, np.where(real, weights.indices[places], -1), scales))

    def _batched(self, width: int) -> Iterator[Array]:
        order = np.argsort(self.lengths, kind="stable")
        lengths = self.lengths[order]
        start = int(np.searchsorted(lengths, 1))
        while start < len(order):
            longest = int(lengths[start] * 1.2) + 2
            end = int(np.searchsorted(lengths, longest, "right"))
            end = min(end, start + max(_CELLS // ((longest + width) * width), 1))
            yield order[start:end]
            start = end

    def solve(self, others: Array, ridges: Array, work: Callable[[Array, Array], None]) -> None:
        """Call `work` with each batch of rows and their Gram matrices. A row's matrix is the sum
        of weight * q qᵀ over the vectors q of `others` that it has, plus its ridge on the diagonal.
        """
        padded = np.vstack([others, np.zeros_like(others[:1])])

        def batch(rows: Array, columns: Array, scales: Array | None) -> None:
            fixed = padded.take(columns, 0)
            grams = (fixed.copy() if scales is None else fixed * scales).transpose(0, 2, 1) @ fixed
            np.einsum("ijj->ij", grams)[:] += ridges[rows]
            work(rows, grams)

        with ThreadPoolExecutor(self._workers) as pool:
            list(pool.map(lambda each: batch(*each), self._batches))

    def improve(self, vectors: Array, others: Array, ridges: Array, right_hand: Array) -> Array:
        """Move the vectors toward their equations' solutions, by a few conjugate gradient steps.
        Returns the diagonals of the Gram matrices, and leaves the residuals in `right_hand`."""
        diagonals = ridges.copy()

        def steps(rows: Array, grams: Array) -> None:
            diagonal = diagonals[rows] = np.einsum("ijj->ij", grams)
            found = vectors[rows]
            residual = right_hand[rows] - _times(grams, found)
            direction = residual / diagonal
            size = _dots(residual, direction)
            for _ in range(_STEPS):
                effect = _times(grams, direction)
                step_size = size / (_dots(direction, effect) + _TINY)
                found += step_size * direction
                residual -= step_size * effect
                scaled = residual / diagonal
                last, size = size, _dots(residual, scaled)
                direction = scaled + size / (last + _TINY) * direction
            vectors[rows], right_hand[rows] = found, residual

        self.solve(others, ridges, steps)
        return diagonals


def _times(matrices: Array, vectors: Array) -> Array:
    return np.asarray((matrices @ vectors[:, :, None])[:, :, 0])


def _dots(one: Array, other: Array) -> Array:
    return np.asarray(np.einsum("ij,ij->i", one, other)[:, None])


def _total(values: Array) -> float:
    return float(values.sum(dtype=np.float64))


def _with(matrix: sparse.csr_matrix, values: Array) -> sparse.csr_matrix:
    """The same cells with other values."""
    return sparse.csr_matrix((values, matrix.indices, matrix.indptr), matrix.shape)


def _scaled(matrix: sparse.csr_matrix, rows: Array, columns: Array) -> sparse.csr_matrix:
    scales = np.repeat(rows, np.diff(matrix.indptr)) * columns[matrix.indices]
    return _with(matrix, (matrix.data * scales).astype(np.float32))


def _basis(columns: Array) -> Array:
    """Orthonormal columns that span the same space, the strongest direction first."""
    squares, turns = np.linalg.eigh(columns.T.astype(float) @ columns)
    kept = np.flatnonzero(squares > squares.max(initial=0) * 1e-10)[::-1]
    return np.asarray(columns @ (turns[:, kept] / np.sqrt(squares[kept])).astype(columns.dtype))


def _leading(matrix: sparse.csr_matrix, count: int, seed: int) -> tuple[Array, Array, Array]:
    """A truncated SVD by power iteration: left vectors, up to `count` values, right vectors."""
    right = np.random.default_rng(seed).standard_normal((matrix.shape[1], count), np.float32)
    for _ in range(3):
        right = _basis(matrix.T @ (matrix @ right))
    left = matrix @ right
    values = np.linalg.norm(left, axis=0)
    return left / values, values, right


def from_likes(
    targets: sparse.csr_matrix,
    weights: sparse.csr_matrix,
    factors: int,
    rounds: int,
    seed: int,
    workers: int,
    regularization: float,
) -> Items:
    """Hu, Koren and Volinsky (2008). The penalty is a share of the smallest singular value that
    is kept, so it suits data of any size."""
    targets, weights = targets.astype(np.float32), weights.astype(np.float32)
    users, values, items = _leading(targets, min(factors, max(min(targets.shape) // 8, 2)), seed)
    penalty = np.float32(regularization) * values.min()
    vectors = [users * np.sqrt(values) / 2, items * np.sqrt(values) / 2]
    equations = [Equations(each, len(values), workers) for each in (weights, weights.T.tocsr())]
    for turn in range(2 * rounds + 1):
        own, other = turn % 2, 1 - turn % 2
        # On the principal axes of the fixed vectors, the sum over all unobserved pairs is diagonal.
        squares, axes = np.linalg.eigh(vectors[other].T.astype(float) @ vectors[other])
        if turn == 2 * rounds:
            break
        vectors = [each @ axes.astype(np.float32) for each in vectors]
        ridges = np.tile(squares.astype(np.float32) + penalty, (len(vectors[own]), 1))
        right_hand = (targets.T if own else targets) @ vectors[other]
        equations[own].improve(vectors[own], vectors[other], ridges, right_hand)
    found = vectors[1] @ axes[:, ::-1]
    return Items(found, np.zeros_like(found), np.zeros(len(found)), squares[::-1] + penalty)


def from_ratings(
    ratings: sparse.csr_matrix, factors: int, rounds: int, seed: int, workers: int
) -> Items:
    """Variational Bayes (Lim and Teh 2007), with a variance for each number, so that the noise and
    the priors are learned too. An item's prior mean follows from who rated it, and how many did.
    Column 0 of a user's or an item's vector is its bias."""
    mean, spread = ratings.data.mean(), ratings.data.std() or 1.0
    by_user = _with(ratings, ((ratings.data - mean) / spread).astype(np.float32))
    rows = by_user, by_user.T.tocsr()
    equations = [
        Equations(_with(each, np.ones_like(each.data)), factors + 1, workers) for each in rows
    ]
    vectors, priors, noise = _start(rows, factors, seed)
    variances = [np.zeros_like(each) for each in vectors]
    audiences, expected = _audiences(equations[0], equations[1], seed), [np.float32(0)] * 2
    for turn in range(2 * rounds):
        own, other = turn % 2, 1 - turn % 2
        fixed, uncertainty = vectors[other].copy(), variances[other].copy()
        fixed[:, 0], uncertainty[:, 0] = 1, 0
        rest = rows[own].data - vectors[other][:, 0][rows[own].indices]
        precisions, sums = noise / priors[own], _with(rows[own], rest) @ fixed
        residual = sums + precisions * expected[own]
        diagonals = equations[own].improve(
            vectors[own], fixed, equations[own].weights @ uncertainty + precisions, residual
        )
        found, variances[own] = vectors[own], noise / diagonals
        if turn > 1:
            explained = found * (sums + residual + precisions * (found - expected[own]))
            unsure = _total(variances[own] * (diagonals - precisions))
            unsure += _total(variances[other][:, 0] * equations[other].lengths)
            noise = max((_total(rest * rest) - _total(explained) + unsure) / len(rest), 0.01)
        if own:
            expected[own] = audiences @ (audiences.T @ found)
        priors[own] = ((found - expected[own]) ** 2 + variances[own]).mean(0)
    items, uncertainty = vectors[1].astype(float), variances[1].astype(float)
    baselines = mean + spread * items[:, 0]
    items[:, 0], uncertainty[:, 0] = 1, 0
    return Items(items, uncertainty, baselines, noise / priors[0].astype(float))


def _start(
    rows: tuple[sparse.csr_matrix, sparse.csr_matrix], factors: int, seed: int
) -> tuple[list[Array], list[Array], float]:
    """Vectors, prior variances and noise, from damped biases and the SVD of what they leave."""
    by_user, by_item = rows
    counts = [np.diff(each.indptr) for each in rows]
    item_biases = by_item @ np.ones(by_item.shape[1]) / (counts[1] + 5)
    left = by_user.data - item_biases[by_user.indices]
    user_biases = _with(by_user, left) @ np.ones(by_user.shape[1]) / (counts[0] + 5)
    left -= np.repeat(user_biases, counts[0])
    scales = [(count + 10) ** -0.5 for count in counts]
    _, values, items = _leading(_scaled(_with(by_user, left), *scales), factors, seed)
    items = items * scales[1][:, None]
    items *= 0.3 / np.sqrt((items**2).mean(0))
    vectors = (
        np.c_[user_biases, np.zeros((len(user_biases), len(values)))],
        np.c_[item_biases, items],
    )
    priors = np.r_[0.2, (values / values[:1] / 2) ** 2], np.r_[0.2, np.full(len(values), 0.1)]
    return (
        [each.astype(np.float32) for each in vectors],
        [each.astype(np.float32) for each in priors],
        max(0.85 * float((left**2).mean()), 0.01),
    )


def _audiences(users: Equations, items: Equations, seed: int) -> Array:
    """A basis of what is known about the items without reading any rating."""
    count = min(_AUDIENCES, len(items.lengths) // 8)
    raters = _leading(
        _scaled(users.weights, users.lengths**-0.5, items.lengths**-0.25), count, seed
    )
    known = items.weights @ raters[0] / np.sqrt(items.lengths)[:, None]
    return _basis(np.c_[known, np.ones(len(known)), np.log(items.lengths)]).astype(np.float32)


def solve_users(
    targets: sparse.csr_matrix, weights: sparse.csr_matrix, items: Items, workers: int
) -> Array:
    """Exactly what solved_users.sql gives, for every user at once."""
    right_hand = _with(targets, targets.data - weights.data * items.baselines[weights.indices])
    found, ridges = right_hand @ items.vectors, weights @ items.variances + items.priors

    def exactly(rows: Array, grams: Array) -> None:
        found[rows] = np.linalg.solve(grams, found[rows][:, :, None])[:, :, 0]

    Equations(weights, found.shape[1], workers).solve(items.vectors, ridges, exactly)
    return np.asarray(found)
