"""Kills, Ctrl-C and a full disk leave all of the old state or all of the new.

RECSQL_KILLS sets the number of kills for each kind of work.
"""

import os
import random
import shutil
import signal
import subprocess
import sys
import time

import duckdb
import pytest

import recsql
from tests.support import random_ratings

KILLS = int(os.environ.get("RECSQL_KILLS", "2"))
WORKER = """
import resource, signal, sys, time
import alembic.command, recsql, recsql.reading
path, work, rows, limit = sys.argv[1:]
db = None if work == "install" else recsql.connect(path)
if work == "upgrade":
    db.close()
    recsql.data.opening.VERSION = "99.0.0"
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (int(limit), -1))
print(flush=True)
started = time.perf_counter()
try:
    if work in ("install", "upgrade"):
        db = recsql.connect(path)
    elif work == "load":
        db.load(rows, fit=False)  # a refit commits by itself
    else:
        db.model("slope_one" if work == "refit" else "rp3beta").fit()
    db.close()
except recsql.RecsqlError:
    sys.exit(3)
print(time.perf_counter() - started)
"""
WORK = ["install", "upgrade", "load", "fit", "refit"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("crashes")
    random_ratings(1, users=700, items=150, text=True).to_parquet(folder / "more.parquet")
    with recsql.connect(folder / "before.duckdb") as db:
        db.load(random_ratings(0, users=500, items=150))
        db.model("slope_one").fit()
        db.sql("update ratings set rating = 1 where user_id = 5")
    return folder


def start(folder, path, work, limit=-1):
    for old in path.parent.glob(f"{path.name}*"):
        old.unlink()
    if work != "install":
        shutil.copy(folder / "before.duckdb", path)
    command = [sys.executable, "-c", WORKER, path, work, folder / "more.parquet", str(limit)]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    process.stdout.readline()
    return process


def state(path):
    """Each table's number of rows, the ratings, the number of functions, and two answers."""
    if not path.exists():
        return None
    with duckdb.connect(path) as client:

        def ask(query):
            return client.execute(query).fetchall()

        tables = [name for (name,) in ask("select table_name from duckdb_tables() order by 1")]
        if not tables:
            return None
        return (
            [(table, ask(f"select count(*) from {table}")) for table in tables],
            ask("select sum(hash(user_id, item_id, rating)) from ratings"),
            ask("select count(*) from duckdb_functions() where not internal"),
            ask("select state->>'version', json_keys(state, 'fits') from recsql_catalog"),
            ask("select round(sum(raw_score), 9) from range(9), slope_one_predict(7, range)"),
        )


def whole_states(folder, path, work):
    seconds = float(start(folder, path, work).communicate()[0])
    states = [None if work == "install" else state(folder / "before.duckdb"), state(path)]
    assert states[0] != states[1]
    return states, seconds


@pytest.mark.parametrize("work", WORK)
def test_kill_or_interrupt_at_any_point(folder, tmp_path, work):
    path, chance = tmp_path / "shop.duckdb", random.Random(work)
    states, seconds = whole_states(folder, path, work)
    for how in [signal.SIGKILL] * KILLS + [signal.SIGINT] * (1 + KILLS // 5):
        process = start(folder, path, work)
        time.sleep(chance.uniform(0, seconds))
        process.send_signal(how)
        process.communicate()
        assert state(path) in states


@pytest.mark.parametrize("work", ["install", "load", "fit"])
def test_a_full_disk(folder, tmp_path, work):
    """A limit on file sizes makes writes fail as they do on a full disk."""
    path = tmp_path / "shop.duckdb"
    states, _ = whole_states(folder, path, work)
    codes = []
    for limit in (2_000, 60_000, 1_500_000):
        process = start(folder, path, work, limit)
        assert "Traceback" not in process.communicate()[1]
        codes.append(process.returncode)
        assert state(path) in (states if process.returncode else states[1:])
    assert codes[0] == 3


@pytest.mark.parametrize(
    "call",
    [
        "db.sql('select sum(a.rating * b.rating * c.rating) from ratings a, ratings b, ratings c')",
        "db.model('user_knn').rank_all()",
    ],
)
def test_ctrl_c_stops_long_work(target, call):
    worker = (
        "import signal, sys, pandas, pyarrow, recsql\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"  # a background job ignores it
        "db = recsql.connect(sys.argv[1])\n"
        "db.sql('insert into ratings (user_id, item_id, rating) select i % 9001, i % 101, i % 7 '\n"
        "       'from generate_series(1, 400000) as t(i)')\n"
        "print(flush=True)\n"
        f"try: {call}\n"
        "except KeyboardInterrupt: print(len(db.sql('select * from item_means')), flush=True)"
    )
    process = subprocess.Popen(
        [sys.executable, "-c", worker, target], stdout=subprocess.PIPE, text=True
    )
    try:
        process.stdout.readline()
        time.sleep(2)
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=20)[0] == "101\n"  # uninterrupted, it takes minutes
    finally:
        process.kill()
