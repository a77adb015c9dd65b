"""Databases that a released version wrote open whole."""

import importlib.util
import io
import json
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import duckdb
import pandas as pd
import pytest

import recsql
from recsql.serving.handles import Handle
from tests.support import assert_same, missing, program
from tests.trust import first_release

RELEASES = {"0.1.0": "1a16adc", "0.2.0": "4b7cf34"}


def unpack(commit, folder):
    """Python imports that commit's recsql when it runs a script in the folder."""
    if commit == RELEASES["0.2.0"] and not importlib.util.find_spec("sparse_dot_topn"):
        missing("release 0.2.0 needs sparse-dot-topn, which is in the dev extra")
    command = [program("git"), "archive", commit, "recsql", "sql", "migrations"]
    archive = subprocess.run(
        command, cwd=Path(__file__).parents[2], capture_output=True, check=False
    )
    if archive.returncode:
        missing(f"commit {commit} is not in this copy of the repository")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    return folder


@pytest.fixture(scope="module", params=RELEASES)
def release(request):
    return request.param


@pytest.fixture(scope="module")
def write_old(release, tmp_path_factory):
    """Fills a database with the release's own code, and returns the rows of its tables."""
    folder = unpack(RELEASES[release], tmp_path_factory.mktemp("release"))
    script = shutil.copy(first_release.__file__, folder)

    def write(target):
        printed = subprocess.check_output([sys.executable, script, target], cwd=folder)
        return json.loads(printed)[target]

    return write


@pytest.fixture(scope="module")
def old_file(write_old, tmp_path_factory):
    path = tmp_path_factory.mktemp("old") / "shop.duckdb"
    return path, write_old(str(path))


@pytest.fixture
def old(target, write_old, request):
    if target.startswith("postgresql"):
        return target, write_old(request.getfixturevalue("direct_url"))  # it needs a session
    path, before = request.getfixturevalue("old_file")
    return shutil.copy(path, target), before


def fitted(db):
    return {model["model"] for model in db.status().models if model["stale"] is False}


def test_everything_is_still_there(old, release):
    target, before = old
    with pytest.raises(recsql.RecsqlError, match="older recsql"):
        recsql.connect(target, schema="kept", read_only=True)
    with recsql.connect(target, schema="kept") as db, recsql.connect(schema="kept") as fresh:
        assert first_release.contents(db, before) == before
        assert fitted(db) >= set(first_release.FITTED)
        assert db.model("near").settings["k"] == 2
        assert db.model("unfitted").settings["beta"] == 0.1
        first_release.fill_store(fresh)
        later = [] if release == "0.1.0" else ["auto"]
        assert fitted(db) >= set(later)
        for name in (*first_release.FITTED, *later, "unfitted", "buy_again"):
            assert_same(db.model(name).rank_all(3), fresh.model(name).rank_all(3))
            query = f"select item_id, coalesce(score, 0) as score from {name}_rank(20, 3)"
            assert_same(db.sql(query), fresh.sql(query))
        together = db.model("cooccurrence").similar(1)
        assert together[["item_id", "support"]].to_numpy().tolist()[0] == [2, 8]
        assert db.classifier("mood").predict("good")["label"].tolist() == ["up"]
        assert db.sql("select label from mood_classify('bad')")["label"].tolist() == ["down"]

        db.load(first_release.orders(), implicit=True, basket="order")
        assert first_release.contents(db, ["ratings"])["ratings"] == before["ratings"]
        db.rate(30, 1, event="purchase")
        db.load(pd.DataFrame({"order": ["g"], "item": [1]}), basket="order")
        assert db.sql("select quantity from ratings where user_id = 30")["quantity"][0] == 8
        assert db.rank_all(2, into="picks") == len(db.sql("select * from picks"))
        db.forget(20)
        assert db.sql("select * from picks where user_id = 20").empty

    with recsql.connect(target, schema="guest") as db, recsql.connect() as fresh:
        fresh.sql("create schema kept")
        first_release.fill_guest(fresh)
        assert "ease" in fitted(db)
        assert_same(db.sql("select * from ease_rank(3)"), fresh.sql("select * from ease_rank(3)"))
        db.use("kept.reviews", user="who", item="what", rating="stars")
        assert "ease" in fitted(db)


def test_an_interrupted_upgrade_goes_on_fitting(old_file, tmp_path, monkeypatch):
    path, fit, calls = shutil.copy(old_file[0], tmp_path), Handle.fit, []
    with duckdb.connect(path) as client:
        outdated = """replace(state, '"digest": "', '"digest": "old ')"""
        client.execute(f"update kept.recsql_catalog set state = {outdated}")

    def fit_twice(handle):
        calls.append(handle.name)
        if len(calls) == 2:
            raise KeyboardInterrupt
        fit(handle)

    monkeypatch.setattr(Handle, "fit", fit_twice)
    with pytest.raises(KeyboardInterrupt):
        recsql.connect(path, schema="kept")
    with recsql.connect(path, schema="kept") as db:
        assert fitted(db) >= set(first_release.FITTED)
    assert calls.count(calls[0]) == 1


def test_an_upgrade_does_not_need_the_source_table(old_file, tmp_path):
    path = shutil.copy(old_file[0], tmp_path)
    with duckdb.connect(path) as client:
        client.execute("alter table kept.reviews rename to opinions")
    with pytest.warns(recsql.RecsqlWarning, match="could not fit ease"):
        db = recsql.connect(path, schema="guest")
    with db:
        db.use("kept.opinions", user="who", item="what", rating="stars")
        assert len(db.sql("select * from rp3beta_rank(3, 2)")) == 2


OPEN_SHOP = """
import sys, recsql

with recsql.connect(sys.argv[1], schema="recs") as db:
    db.use("public.reviews", items="public.products")
    db.model("item_knn").fit().rank_all(2, into="picks")
    db.grant("app")
"""


def test_an_upgrade_closes_what_was_open_on_postgres(direct_url, superuser, tmp_path):
    import psycopg

    def ask(role, query):
        with psycopg.connect(direct_url.replace("analyst", role)) as session:
            result = session.execute(query)
            return result.fetchall() if result.description else None

    superuser("drop role if exists anon; create role anon login")
    rows = ", ".join(map(str, first_release.RATINGS))
    ask(
        "analyst",
        f"create table reviews as select * from (values {rows}) as t (user_id, item_id, rating); "
        "create table products as select i as item_id, 'Item ' || i as title, i as cost "
        "from generate_series(0, 8) as i; "
        "create schema recs; grant usage on schema recs to anon; "
        "alter default privileges in schema recs grant all on tables to anon",
    )
    script = unpack(RELEASES["0.2.0"], tmp_path) / "open_shop.py"
    script.write_text(OPEN_SHOP)
    subprocess.run([sys.executable, script, direct_url], check=True)
    ask("analyst", "create view mine as select * from recs.item_knn_rank(3, 2)")
    leaks = [("anon", "item_knn_rank(3)"), ("anon", "picks"), ("app", "item_knn_explain(3, 0)")]
    for role, leak in leaks:
        assert ask(role, f"select * from recs.{leak}")
    assert ask("app", "select count(cost) from recs.items") == [(9,)]

    with pytest.warns(recsql.RecsqlWarning, match="anon"):
        db = recsql.connect(direct_url, schema="recs")
    for role, leak in leaks:
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            ask(role, f"select * from recs.{leak}")
    assert ask("app", "select count(title), count(cost) from recs.items") == [(9, 0)]
    assert ask("app", "table recs.picks") == ask("analyst", "table recs.picks") != []
    assert ask("app", "select * from recs.item_knn_rank(3, 2)") == ask("analyst", "table mine")
    readable = "select relname from pg_class where relnamespace = 'recs'::regnamespace "
    assert not ask("anon", readable + "and relkind = 'r' and has_table_privilege(oid, 'select')")

    with db, recsql.connect(direct_url, schema="fresh") as fresh:
        fresh.use("public.reviews", items="public.products").model("item_knn").fit()
        fresh.grant("app")
        functions = (
            "select distinct proname from pg_proc where pronamespace = current_schema()"
            "::regnamespace and proname not like 'recsql_former_%' order by 1"
        )
        assert_same(db.sql(functions), fresh.sql(functions))


def test_a_catalog_on_spark_opens(spark):
    rows = ", ".join(map(str, first_release.RATINGS))
    spark.sql("create schema old_release")
    for name, select in {
        "reviews": f"select * from values {rows} as t (who, what, stars)",
        "recsql_popular_fingerprints_0ddba1": "select 1 as user_id, 1 as n_rows, 1 as fingerprint",
        "recsql_catalog": f"select '{json.dumps(SPARK_CATALOG)}' as state",
    }.items():
        spark.sql(f"create table old_release.{name} using parquet as {select}")
    with recsql.connect(spark, schema="old_release") as db:
        assert db.model("popular").fitted
        assert db.status().ratings == len(first_release.RATINGS)
        assert "recsql_popular_fingerprints_0ddba1" not in db.uninstall()


SPARK_CATALOG = {
    "suffix": "0ddba1",
    "version": "0.1.0",
    "made_schema": False,
    "epoch": 1,
    "objects": {"recsql_catalog": "table", "recsql_popular_fingerprints_0ddba1": "table"},
    "ids": {"user_id": "integer", "item_id": "integer"},
    "origin": {
        "ratings": {
            "name": ["old_release", "reviews"],
            "columns": {"user": "who", "item": "what", "rating": "stars"},
            "casts": {},
            "others": [],
        },
        "items": None,
        "implicit": False,
        "unrated": None,
        "duplicates": "latest",
    },
    "scale": None,
    "baskets": False,
    "text_columns": ["title"],
    "models": {},
    "fits": {
        "popular": {
            "tables": {"fingerprints": "recsql_popular_fingerprints_0ddba1"},
            "digest": "0" * 16,
            "watched": "",
            "fitted_at": "2026-01-01 00:00:00+00:00",
            "rebuild": False,
        }
    },
    "outputs": [],
    "borrowed": [],
    "texts": {},
}
