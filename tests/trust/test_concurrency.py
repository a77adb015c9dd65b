"""Threads and processes side by side."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import pytest

import recsql
from recsql.jobs import blocks
from tests.support import SLOPE_ONE, assert_same, random_ratings, run_cli


def test_readers_never_see_half_a_model(store):
    """The writer flips between two sets of ratings, and refits. User 3's own never change."""
    one = random_ratings(4, users=30)
    two = one.assign(rating=one["rating"].where(one["user_id"] == 3, 6 - one["rating"]))
    model, whole = store.model("residual_knn"), []

    def answers():
        in_sql = store.sql("select raw_score from residual_knn_rank(3)")
        return [tuple(frame["raw_score"].round(9)) for frame in (model.rank(3), in_sql)]

    for rows in (one, two):
        store.load(rows)
        model.fit()
        whole.append(answers()[0])
    done = threading.Event()

    def read():
        seen = set()
        while not done.is_set():
            seen.update(answers())
        return seen

    with ThreadPoolExecutor(8) as pool:
        readers = [pool.submit(read) for _ in range(8)]
        try:
            for rows in (one, two, one):
                store.load(rows)
                model.fit()
        finally:
            done.set()
    assert set().union(*(reader.result() for reader in readers)) == set(whole)


def test_no_write_is_lost(store):
    store.load(SLOPE_ONE)

    def write(thread):
        for item in range(12):
            store.rate(100 + thread, item, 3)
            store.rate(1, 99)
            if (thread, item) == (0, 6):
                store.rate("text", 1, 3)
            if thread == 1 and item % 4 == 0:
                store.model("slope_one").fit()
            store.rank(1)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, range(4)))
    totals = store.sql("select count(rating), sum(quantity) from ratings").iloc[0].tolist()
    assert totals == [7 + 48 + 1, 48]


@pytest.mark.parametrize("fails", [False, True])
def test_rate_goes_on_between_the_blocks_of_a_fit(tmp_path, monkeypatch, fails):
    """The rating is kept, and reaches the next fit, whether this one is stored or fails halfway."""
    monkeypatch.setattr(blocks, "_MAX_BLOCK_ROWS", 50)
    with recsql.connect(tmp_path / "shop.duckdb") as db, ThreadPoolExecutor(1) as pool:
        db.load(random_ratings(4, users=30))
        engine, inserts = db.installation.engine, []
        run, before = engine.run, db.sql("show tables")["name"].tolist()

        def watched(sql, params=None):
            if sql.startswith("insert") and "pair_sums" in sql and not inserts:
                inserts.append(pool.submit(db.rate, 999, 1, 3).result(timeout=30))
                if fails:
                    raise KeyboardInterrupt
            return run(sql, params)

        monkeypatch.setattr(engine, "run", watched)
        with pytest.raises(KeyboardInterrupt) if fails else nullcontext():
            db.model("slope_one").fit()
        assert inserts
        assert (db.sql("show tables")["name"].tolist() == before) == fails
        assert db.sql("select rating from ratings where user_id = 999")["rating"].tolist() == [3]
        rebuilt = db.model("slope_one", variant="weighted").predict_many()
        assert_same(db.model("slope_one").fit().predict_many(), rebuilt)


def test_an_edit_that_meets_a_widening_of_the_ids(postgres_url, monkeypatch):
    """Another process widens the ids after this one has read the catalog."""
    with recsql.connect(postgres_url) as db, recsql.connect(postgres_url) as other:
        db.load(SLOPE_ONE)
        engine, pending = db.installation.engine, []
        run = engine.run

        def overtaken(sql, params=None):
            if pending and sql.startswith(("insert", "update", "delete")):
                other.rate(*pending.pop(), 3)
            return run(sql, params)

        monkeypatch.setattr(engine, "run", overtaken)
        pending.append(("ana", 1))
        db.rate(1, 99)
        pending.append((1, "tea"))
        assert db.unrate(1, 1)
        own = db.sql("select item_id, quantity from ratings where user_id = '1' order by 1")
        assert own.fillna(0).values.tolist() == [["2", 0], ["99", 1], ["tea", 0]]


def test_four_workers_connect_migrate_and_rate_at_once(postgres_url):
    worker = (
        "import sys, recsql\n"
        "with recsql.connect(sys.argv[1], schema='recs') as db:\n"
        "    for item in range(25): db.rate(sys.argv[2], item, 4); db.rate(0, 0)\n"
        "    db.model('rp3beta').fit()"
    )
    workers = [
        subprocess.Popen([sys.executable, "-c", worker, postgres_url, str(n + 1)]) for n in range(4)
    ]
    assert [process.wait() for process in workers] == [0] * 4
    with recsql.connect(postgres_url, schema="recs") as db:
        assert db.sql("select count(rating), sum(quantity) from ratings").iloc[0].tolist() == [
            100,
            100,
        ]


def test_postgres_readers_keep_the_old_model_until_a_refit_commits(postgres_url, monkeypatch):
    with recsql.connect(postgres_url) as writer, recsql.connect(postgres_url) as reader:
        writer.load(SLOPE_ONE)
        model = writer.model("slope_one").fit()
        writer.rate(3, 3, 1)
        engine, seen = writer.installation.engine, []
        publish = engine.publish_batches

        def watched(*arguments, **options):
            publish(*arguments, **options)
            seen.append(reader.sql("select score from slope_one_predict(1, 3)")["score"][0])

        monkeypatch.setattr(engine, "publish_batches", watched)
        model.fit()
        assert seen and seen == pytest.approx([13 / 3] * len(seen))
        assert reader.model("slope_one").predict(1, 3).score == pytest.approx(11 / 3)


@pytest.mark.parametrize("read_only", [False, True])
def test_a_second_process_meets_the_file_lock(tmp_path, read_only):
    path = tmp_path / "shop.duckdb"
    run_cli("demo", path)

    def other_process(*arguments):
        return subprocess.run(
            [sys.executable, "-m", "recsql", *arguments], capture_output=True, text=True
        )

    with recsql.connect(path, read_only=read_only):
        reading, writing = other_process("rank", path, "--user", "ana"), other_process("fit", path)
    assert reading.returncode == (0 if read_only else 1)
    assert writing.returncode == 1
    assert all(word in writing.stderr for word in ("Another process", "PostgreSQL", "Parquet"))
    assert len(writing.stderr.splitlines()) == 2
