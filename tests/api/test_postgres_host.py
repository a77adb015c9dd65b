"""recsql does no harm to the PostgreSQL server and the machine that it runs on."""

import multiprocessing
import os
import signal
import subprocess
import sys
import time
from contextlib import closing

import pytest

import recsql
from recsql.engines import duckdb_memory, postgres_copy
from tests.support import assert_same, random_ratings, run_cli

psycopg = pytest.importorskip("psycopg")

# Enough users for `auto` to learn its weights.
SALES = """
    create table sales as
    select u as customer, (u % 7 * 9 + (u * k + k * k) % 17) % 60 as sku,
        timestamptz '2024-01-01' + (k * 24 + u) * interval '1 hour' as sold_at
    from generate_series(1, 150) as u, generate_series(1, 9) as k
"""
COLUMNS = {"user": "customer", "item": "sku", "time": "sold_at"}


@pytest.fixture
def owner(direct_url):
    """A session of the database's owner, who has a table `sales`."""
    with psycopg.connect(direct_url, autocommit=True) as session:
        session.execute(SALES)
        yield session


def use_sales(url, **options):
    return recsql.connect(url, schema="recs", **options).use("sales", **COLUMNS)


def test_use_and_status_name_the_missing_indexes(direct_url, owner):
    statement = "create index concurrently on public.sales ({});".format
    owner.execute("create index on sales (customer, sku)")
    with use_sales(direct_url) as db:
        assert db.status().missing_indexes == [statement("sku"), statement("sold_at")]
        assert statement("sku") in repr(db.report)
        options = ("--schema", "recs", "--user", "customer", "--item", "sku")
        assert run_cli("use", direct_url, "sales", *options).output.count(statement("sku")) == 1
        assert statement("sku") in run_cli("status", direct_url).output
        for missing in db.status().missing_indexes:
            owner.execute(missing)
        assert "index" not in repr(db.status()) + repr(db.use("sales", **COLUMNS).report)


def test_loaded_and_fitted_tables_have_their_indexes(direct_url):
    def indexed(table):
        found = db.sql("select indexdef from pg_indexes where tablename = %s", [table])
        return {text.partition("btree ")[2] for text in found["indexdef"]}

    with recsql.connect(direct_url) as db:
        assert "(rated_at)" in indexed("ratings") & indexed("recsql_events")
        engine = db.installation.engine
        engine.publish("links", "select 1 item_id, 2 other_item_id, 3 signal_id", exists=False)
        engine.publish("orders", "select 'a' purpose, 1 place, 2 item_id", exists=False)
        assert indexed("links") == {"(item_id, signal_id)"}
        assert indexed("orders") == {"(purpose, place)", "(item_id)"}


def test_a_replicated_database_is_left_alone(direct_url, owner, superuser):
    database = owner.info.dbname
    superuser("create publication everything for all tables", database)
    superuser(f"select pg_create_logical_replication_slot('{database}', 'pgoutput')", database)
    try:
        with pytest.raises(recsql.RecsqlError, match=r"publication everything.*allow_publication"):
            use_sales(direct_url)
        assert not owner.execute("select from pg_namespace where nspname = 'recs'").fetchall()
        superuser(f"alter database {database} set recsql.allow_publication = on")
        with use_sales(direct_url) as db:
            superuser(f"alter database {database} reset recsql.allow_publication")
            assert len(db.rank(1, 3)) == 3
        with (
            recsql.connect(direct_url, schema="recs") as db,
            pytest.raises(recsql.RecsqlError, match="publication everything"),
        ):
            db.model("popular").fit()
        superuser("drop publication everything; create publication own for table sales", database)
        with use_sales(direct_url) as db:
            assert db.model("popular").fit().fitted
    finally:
        superuser(f"select pg_drop_replication_slot('{database}')", database)


def test_a_job_locks_the_source_only_while_it_copies(direct_url, owner):
    locks = "select from pg_locks where relation = 'sales'::regclass"
    is_locked = {}

    def look(statement, seconds):
        if watching and statement.startswith(("copy", "create table", "delete from")):
            is_locked[statement] = bool(owner.execute(locks).fetchall())

    watching = False
    with use_sales(direct_url, tracer=look) as db:
        watching = True
        for sku in (1, 2):
            db.model("rp3beta").fit().rank_all(3, into="picks")
            owner.execute(f"insert into sales values (0, {sku}, now())")
    copying = [s for s in is_locked if "to stdout" in s and "sales" in s]
    storing = [s for s in is_locked if "from stdin" in s]
    # The embedded engine's steps, other than those that take in copied rows.
    computing = [s for s in is_locked if "recsql_scratch" in s and "recsql_rows" not in s]
    assert copying
    assert all(is_locked[statement] for statement in copying)
    assert storing
    assert not [statement for statement in storing if is_locked[statement]]
    assert not is_locked[computing[-1]]


@pytest.mark.parametrize("wait", ["reader", "writer", "source"])
def test_every_wait_honours_lock_timeout(direct_url, owner, superuser, wait):
    superuser(f"alter database {owner.info.dbname} set lock_timeout = 300")
    with recsql.connect(direct_url) as db, recsql.connect(direct_url) as other:
        db.load(random_ratings(2))
        refused = pytest.raises(recsql.RecsqlError, match=r"lock.timeout")
        if wait == "writer":
            with other.installation.engine.exclusive(), refused:
                db.model("popular").fit()
        elif wait == "reader":
            with owner.transaction(), refused:
                owner.execute("select from ratings")
                db.rate("ana", 1, 3)  # A first text id alters the table.
        else:
            with owner.transaction(), refused:
                owner.execute("lock ratings")
                db.model("popular").fit()
        assert db.model("popular").fit().fitted


@pytest.mark.parametrize("kind", ["timestamptz", "timestamp", "date"])
def test_an_impossible_time_counts_as_no_time(direct_url, owner, kind):
    owner.execute(f"alter table sales alter sold_at type {kind}")
    owner.execute("insert into sales select 0, sku, null from generate_series(1, 4) as sku")
    with use_sales(direct_url) as db:
        expected = db.model("trending").rank_all(3)
        for sku, odd in enumerate(["infinity", "-infinity", "20240-01-01", "0044-03-15 BC"], 1):
            owner.execute(f"update sales set sold_at = '{odd}' where (customer, sku) = (0, {sku})")
        assert_same(db.model("trending").rank_all(3), expected)
        own = expected[expected["user_id"] == 0].drop(columns="user_id")
        assert_same(db.model("trending").rank(0, 3), own)
        assert db.model("auto").fit().fitted
        assert db.status().users == 151


def test_a_copy_arrives_in_batches(direct_url, owner, monkeypatch):
    with use_sales(direct_url) as db:
        expected = db.model("popular").rank_all(3)
        monkeypatch.setattr(postgres_copy, "_BATCH_BYTES", 2000)
        with db.installation.engine.batches("select * from sales") as batches:
            sizes = [len(batch) for batch in batches]
        assert sum(sizes) == 1350
        assert max(sizes) < 100
        assert_same(db.model("popular").fit().rank_all(3), expected)


@pytest.mark.parametrize("container_mb", [512, 1024, 4096, 65536])
def test_the_default_limit_leaves_room_in_the_container(container_mb):
    limit = duckdb_memory.default_limit(container_mb << 20)
    assert limit + max(limit / 2, 300e6) < container_mb << 20


def test_the_default_limit_is_applied(direct_url):
    import duckdb

    unlimited = duckdb.connect().sql("select current_setting('memory_limit')").fetchall()[0][0]
    with (
        recsql.connect(direct_url) as db,
        closing(db.installation.engine.local()) as local,
        recsql.connect() as in_memory,
    ):
        for engine in (local, in_memory.installation.engine):
            assert engine.memory() < 0.76 * duckdb_memory.size_in_bytes(unlimited)


def test_auto_learns_the_same_on_the_server_as_here(new_postgres_url):
    weights, lists = [], []
    for compute in ("local", "server"):
        url = new_postgres_url()
        with psycopg.connect(url) as session:
            session.execute(SALES)
        with use_sales(url, compute=compute) as db:
            untrained = db.model("auto").rank(1, 5)
            lists.append(db.model("auto").fit().rank_all(5, users=[1, 2, 3]))
            assert list(db.rank(1, 5)["raw_score"]) != pytest.approx(list(untrained["raw_score"]))
            weights.append(db.sql("select * from auto_weights order by 1, 2"))
    assert_same(*weights)
    assert_same(*lists)


def test_a_forked_child_runs_a_job(direct_url, owner):
    def child():
        assert_same(db.model("rp3beta").rank_all(3), expected)
        assert db.model("cooccurrence").fit().fitted

    with use_sales(direct_url) as db:
        expected = db.model("rp3beta").fit().rank_all(3)
        process = multiprocessing.get_context("fork").Process(target=child)
        process.start()
        process.join(60)
        process.kill()
        assert process.exitcode == 0
        assert db.model("cooccurrence").fitted
        assert db.model("popular").fit().fitted


STOPS_IN_A_JOB = """
import sys, recsql

def pause(statement, seconds):
    if statement.startswith("create table recsql_scratch"):
        print("copied", flush=True)
        sys.stdin.read()

recsql.connect(sys.argv[1], schema="recs", tracer=pause).model("popular").fit()
"""


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_a_job_that_is_ended_leaves_no_rows_on_disk(direct_url, owner, tmp_path, ending):
    use_sales(direct_url).close()
    with subprocess.Popen(
        [sys.executable, "-c", STOPS_IN_A_JOB, direct_url],
        env=os.environ | {"TMPDIR": str(tmp_path)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as job:
        assert job.stdout.readline() == b"copied\n"
        (folder,) = tmp_path.glob("recsql-*")
        (folder / "spilled").write_text("rows")
        job.send_signal(ending)
        job.wait()
    deadline = time.monotonic() + 20
    while folder.exists() and time.monotonic() < deadline:
        time.sleep(0.02)
    assert not folder.exists()


def test_a_caller_does_not_hold_up_new_definitions(direct_url, owner, superuser):
    superuser(f"alter database {owner.info.dbname} set lock_timeout = 300")
    with use_sales(direct_url) as db, owner.transaction():
        owner.execute("select * from recs.popular_rank(1)")
        db.use("sales", **COLUMNS).grant("app")
        assert len(db.model("popular").fit().rank(1, 3)) == 3
