"""However work is cut, each code or pair of codes is in exactly one block."""

from collections import Counter

import numpy as np
import pytest

from recsql.jobs.cutting import Cutter


def cutter(rows_per_code, memory):
    rng = np.random.default_rng(0)
    codes = np.flatnonzero(rng.random(700) < 0.8).tolist()
    work = [(code, float(rng.pareto(1) * rows_per_code + 1)) for code in codes]
    return Cutter(work, width=700, workers=2, memory=memory, n_ratings=10**5), codes


def within(codes, first, last):
    return [code for code in codes if first <= code <= last]


@pytest.mark.parametrize("memory", [10**6, 10**10])
@pytest.mark.parametrize("rows_per_code", [1, 10**5])
def test_blocks_cover_every_code_once(rows_per_code, memory):
    cut, codes = cutter(rows_per_code, memory)
    for blocks in (cut.rows(keyed=True), cut.rows(keyed=False), cut.pairs()[0]):
        assert [c for block in blocks for c in within(codes, block.first, block.last)] == codes


@pytest.mark.parametrize("memory", [10**6, 10**10])
@pytest.mark.parametrize(("rows_per_code", "dense"), [(1, False), (10**5, True)])
def test_half_blocks_cover_every_pair_once(rows_per_code, dense, memory):
    cut, codes = cutter(rows_per_code, memory)
    blocks, found_dense = cut.half_pairs(n_sums=6)
    met = Counter(
        (one, other)
        for block in blocks
        for one in within(codes, block.first, block.last)
        for other in within(codes, max(one, block.partners[0]), block.partners[1])
    )
    assert found_dense == dense
    assert set(met.values()) == {1}
    assert len(met) == len(codes) * (len(codes) + 1) // 2
