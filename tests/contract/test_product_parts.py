"""The parts of the product, against plain dense arithmetic on inputs that no model gives."""

import itertools
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pytest
from scipy import sparse

from recsql.jobs.products import BestPairs, Inputs, best, dense, kernels
from recsql.jobs.products.matrices import Labels, rows_of
from recsql.jobs.products.sides import Side


def scrambled(seed, shape):
    """Unsorted columns, some of them twice, and empty rows."""
    rng = np.random.default_rng(seed)
    starts = np.append(0, np.cumsum(rng.choice([0, 1, 5, 12], shape[0])))
    columns = rng.integers(shape[1], size=starts[-1])
    return sparse.csr_matrix((rng.normal(size=starts[-1]), columns, starts), shape)


@pytest.mark.parametrize("seed", range(3))
def test_rows_multiply_in_place(seed):
    left, right = scrambled(seed, (9, 7)), scrambled(seed + 9, (7, 11))
    expected, columns = left.toarray() @ right.toarray() + 2, left.indices.tolist()
    for rows in map(np.array, (range(9), range(2, 6), [0, 3, 4])):
        found = kernels.multiplied(rows_of(left, rows), right, 2)
        np.testing.assert_allclose(found, expected[rows])
    assert left.indices.tolist() == columns  # Other matrices share them.


@pytest.mark.parametrize("seed", range(3))
def test_rows_meet_their_vectors(seed):
    matrix, vectors = scrambled(seed, (9, 7)), np.random.default_rng(seed).normal(size=(4, 7))
    rows, which = np.array([8, 8, 3, 0, 5, 7, 6]), np.array([0, 0, 0, 0, 1, 3, 3])
    expected = (matrix.toarray()[rows] * vectors[which]).sum(axis=1)
    found = kernels.dots([(matrix, vectors), (matrix, -vectors)], rows, which)
    np.testing.assert_allclose(found, [expected, -expected])


def side(ids, axes, *factors):
    rows = pa.table([ids, axes, *factors], ["id", "axis", *map(str, range(len(factors)))])
    return Side(rows, Labels(rows["id"]), Labels(rows["axis"]))


@pytest.mark.parametrize(("unit", "n_passes"), [(1, 2), (-0.5, 2), (0.3, 6), (10**6, 6)])
@pytest.mark.parametrize("repeats", [1, 3])
def test_small_numbers_share_a_pass(unit, n_passes, repeats):
    rng = np.random.default_rng(0)
    cells = np.array([*itertools.product(range(30), range(40))])[rng.choice(1200, 60, False)]
    values = np.tile(rng.integers(-2, 4, 60) * float(unit), repeats)
    both = side(*np.tile(cells.T, repeats), values, values * values)
    terms = {(0, 0), (1, 0), (0, 1), (1, 1), (2, 0), (0, 2)}
    passes = dense.passes(both, both, terms)
    found = {t: rows for each in passes for t, rows in each.rows(np.arange(both.shape[0])).items()}
    assert len(passes) == n_passes
    for one, other in terms:
        expected = both.by_id(one).toarray() @ both.by_id(other).toarray().T
        np.testing.assert_allclose(found[one, other], expected, rtol=1e-12, atol=1e-12)


@pytest.mark.parametrize("dense_from", [0, np.inf])
@pytest.mark.parametrize("width", [255, 257, 700])
def test_the_best_pairs_include_every_tie(monkeypatch, dense_from, width):
    """The left has axes that the right lacks, and each id's best column is barred."""
    rng, k = np.random.default_rng(width), 5
    left = rng.integers(-1, 4, (40, 33)) * (rng.random((40, 33)) < 0.15)
    right = rng.integers(1, 9, (width, 33)) * (rng.random((width, 33)) < 0.2)
    right[:, 0], right[:, -3:] = 1, 0
    sums, counts = left @ right.T, (left != 0).astype(int) @ (right != 0).T
    barred = np.arange(len(left)), sums.argmax(axis=1)
    counts[barred] = 0

    def rows(cells):
        return pa.table([*cells.nonzero(), cells[cells != 0].astype(float)], ["id", "axis", "f1"])

    monkeypatch.setattr(best, "_DENSE_STEPS", dense_from)
    shape = SimpleNamespace(sums=(((1, 1),), ((0, 0),)), distinct=False, nearest=None)
    inputs = Inputs(shape, rows(left), rows(right), 2, without=pa.table(barred, ["id", "other"]))
    (table,) = BestPairs(inputs, 0, k).tables(None, None)
    ids, others, *found = (np.array(column.to_pylist()) for column in table.columns)
    np.testing.assert_array_equal(found, [sums[ids, others], counts[ids, others]])
    met = np.where(counts > 0, sums, -np.inf)
    wanted = (counts > 0) & (met >= np.sort(met, axis=1)[:, [-k]])
    assert counts[ids, others].all() and wanted[ids, others].sum() == wanted.sum()


def test_runs_of_sorted_rows_need_no_sort():
    ids = np.repeat(np.arange(300), 1000)
    order = np.concatenate(
        [np.array_split(np.arange(len(ids)), 7)[n] for n in (0, 2, 5, 1, 3, 6, 4)]
    )
    runs = side(ids[order], order % 1000, order.astype(float))
    assert runs.layout(False).order is None
    assert (runs.by_id(1).toarray().ravel() == np.arange(len(ids))).all()
