"""Products behave in the process that hosts them: under forks, threads and read-only installs."""

import os
import subprocess
import sys
import textwrap
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import recsql
from recsql.jobs import sums
from recsql.models import factor_tables
from tests.support import random_ratings

START = """
import os, signal, sys
import numpy as np, pandas as pd
import recsql

def lists(n_users, n_rows):
    rng = np.random.default_rng(0)
    rows = {"user_id": rng.integers(0, n_users, n_rows), "item_id": rng.integers(0, 500, n_rows)}
    with recsql.connect() as db:
        db.load(pd.DataFrame(rows))
        return db.model("rp3beta").fit().rank_all(3)["item_id"].tolist()
"""


def run(program, **environment):
    done = subprocess.run(
        [sys.executable, "-c", START + textwrap.dedent(program)],
        capture_output=True,
        text=True,
        timeout=120,
        env=os.environ | environment,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_runs_jobs_after_its_parent_has():
    program = """
        expected = lists(2000, 40_000)
        print("numba" in sys.modules, flush=True)
        if os.fork() == 0:
            signal.alarm(60)
            os._exit(0 if lists(2000, 40_000) == expected else 1)
        print(os.wait()[1])
    """
    assert run(program) == ["True", "0"]


def test_a_small_job_does_not_wait_for_the_compiler():
    assert run('print(len(lists(50, 500)), "numba" in sys.modules)') == ["150", "False"]


def test_products_run_where_compiled_code_cannot_be_saved():
    """Numba may use only the folder that NUMBA_CACHE_DIR names, and it names none."""
    program = 'print(len(lists(2000, 40_000)), "numba" in sys.modules)'
    nowhere = {"NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator", "NUMBA_CACHE_DIR": ""}
    assert run(program, **nowhere) == ["6000", "True"]


def test_a_huge_k_in_a_wide_catalogue(db):
    """The items times k is above 2**32. Each user has an item and the next, in a ring."""
    users = np.arange(66_000)
    items = np.append(users, np.roll(users, -1))
    db.load(pd.DataFrame({"user_id": np.tile(users, 2), "item_id": items}))
    model = db.model("rp3beta", k=100_000).fit()
    assert model.similar(7)["item_id"].tolist() == [6, 8]


@pytest.mark.parametrize("name", ["auto", "rp3beta", "residual_knn"])
def test_a_candidate_that_nobody_has(db, monkeypatch, name):
    monkeypatch.setattr(sums, "SMALL_INPUT", 0)
    rows = random_ratings(1, users=200, items=30, density=0.3)
    db.load(rows.assign(item_id="item " + rows["item_id"].astype(str)))
    model = db.model(name).fit()
    found = model.rank_all(candidates=["fresh"])
    assert found["item_id"].tolist() == ["fresh"] * 200
    assert found["source"][0] == model.rank(0, candidates=["fresh"])["source"][0]


def test_overlapping_fits_leave_the_threads_of_blas_as_they_were(monkeypatch):
    """The fit that starts first also ends first."""
    first_is_in, second_is_in, first_is_done = (threading.Event() for _ in range(3))
    factorise = factor_tables.factorise

    def overlapping(bench, *, rates):
        arrived, awaited = first_is_in, second_is_in
        if first_is_in.is_set():
            arrived, awaited = second_is_in, first_is_done
        arrived.set()
        assert awaited.wait(60)
        return factorise(bench, rates=rates)

    def fit(seed):
        with recsql.connect() as db:
            db.load(random_ratings(seed, users=30, items=20, density=0.4))
            db.model("als", seed=seed).fit()

    monkeypatch.setattr(factor_tables, "factorise", overlapping)
    with threadpool_limits(2, "blas"), ThreadPoolExecutor(2) as pool:
        before = [library["num_threads"] for library in threadpool_info()]
        first = pool.submit(fit, 1)
        assert first_is_in.wait(60)
        second = pool.submit(fit, 2)
        first.result()
        first_is_done.set()
        second.result()
        assert [library["num_threads"] for library in threadpool_info()] == before
