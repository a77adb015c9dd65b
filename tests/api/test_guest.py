"""recsql inside someone else's database: `use`, schemas, borrowed connections, `uninstall`."""

import shutil
import subprocess
import sys
import uuid

import duckdb
import pandas as pd
import pytest
import sqlalchemy

import recsql
from recsql.models import BUILT_IN
from tests.support import SLOPE_ONE, assert_same, program, random_ratings, run_cli

RATINGS = random_ratings(2)
SOURCE = '"Sales ""EU"""."order"'
COLUMNS = {"user": "Customer's Id", "item": "select", "rating": 'the "stars"', "time": "When"}
ID_TYPES = {
    "integer": str,
    "numeric(12, 0)": str,
    "double precision": str,
    "text": lambda number: f"'{'aB'[number % 2]}{number}'",
    "uuid": lambda number: f"'{uuid.UUID(int=number * 7**44 % 2**128)}'",
}


@pytest.fixture
def owner(target):
    """Runs SQL as the database's owner, and gives the rows."""
    if "://" in target:
        import psycopg

        connection = psycopg.connect(target, autocommit=True, prepare_threshold=None)
    else:
        connection = duckdb.connect(target)

    def run(sql):
        result = connection.execute(sql)
        return result.fetchall() if result.description else None

    yield run
    connection.close()


def make_source(owner, kind="integer"):
    spell = ID_TYPES[kind]
    rows = [
        f"({spell(u)}, {spell(i)}, {r}, '2024-02-01')"
        for u, i, r in RATINGS.itertuples(index=False)
    ]
    user, item = spell(int(RATINGS["user_id"][0])), spell(int(RATINGS["item_id"][0]))
    rows += [f"({user}, {item}, 9, '2024-01-01')", f"({user}, {item}, null, '2024-03-01')"]
    rows += [f"(null, {item}, 1, null)", f"({user}, null, 1, null)"]
    owner('create schema if not exists "Sales ""EU"""')
    owner(
        f'create table {SOURCE} ("Customer\'s Id" {kind}, "select" {kind}, '
        '"the ""stars""" decimal(3, 1), "When" timestamptz)'
    )
    owner(f"insert into {SOURCE} values {', '.join(rows)}")


def everything(owner):
    return sorted(owner("select table_schema, table_name from information_schema.tables"))


@pytest.mark.parametrize("kind", ID_TYPES)
def test_use_equals_load(target, owner, db, kind):
    make_source(owner, kind)

    def plain(number):
        return ID_TYPES[kind](number).strip("'")

    db.load(
        RATINGS.assign(user_id=RATINGS["user_id"].map(plain), item_id=RATINGS["item_id"].map(plain))
    )
    with recsql.connect(target, schema="My Recs") as guest:
        guest.use(SOURCE, **COLUMNS)
        for name in ("rp3beta", "item_knn"):
            model, expected = guest.model(name), db.model(name)
            assert_same(model.rank(plain(3)), expected.rank(plain(3)))
            assert_same(model.fit().rank_all(3), expected.rank_all(3))
            assert_same(model.predict_many(), expected.predict_many())
            found = owner(f'select item_id from "My Recs".{name}_rank({ID_TYPES[kind](3)})')
            assert [str(item) for (item,) in found] == list(
                map(str, expected.rank(plain(3))["item_id"])
            )
        assert guest.model("item_knn").predict("no such", plain(1)).source == "item_mean"
        for write in (
            lambda: guest.rate(1, 1, 1),
            lambda: guest.forget(1),
            lambda: guest.load(RATINGS),
        ):
            with pytest.raises(recsql.RecsqlError, match="only reads"):
                write()


def test_same_named_tables_are_unharmed_and_uninstall_is_exact(target, owner):
    owner("create table ratings (customer int, product int, stars int)")
    owner("insert into ratings values (1, 1, 5), (1, 2, 3), (2, 1, 4)")
    owner(
        "create table items as select 2 as id, 'Two' as name, 7 as price, "
        "array[0.5, 1.0]::float8[] as embedding"
    )
    owner("create table alembic_version as select 'theirs' as version_num")
    before = everything(owner)
    with pytest.raises(recsql.RecsqlError, match=r"already has items, ratings.*schema="):
        recsql.connect(target)
    db = recsql.connect(target, schema="recs").use("ratings", items="items")
    assert db.rank(2, where="price = 7")["title"].tolist() == ["Two"]
    for name in BUILT_IN:
        db.model(name).fit()
    db.rank_all(into="recommendations")
    db.uninstall()
    assert everything(owner) == before
    assert not owner("select 1 from information_schema.schemata where schema_name = 'recs'")
    assert owner("select count(*) from ratings") == [(3,)]
    assert owner("select * from alembic_version") == [("theirs",)]


def test_stored_ratings_are_not_given_up_unasked(target, owner):
    make_source(owner)
    db = recsql.connect(target, schema="recs")
    db.load(SLOPE_ONE)
    owner("create table recs.theirs as select 1 as a")
    with pytest.raises(recsql.RecsqlError, match="would hide them"):
        db.use(SOURCE, **COLUMNS)
    with pytest.raises(recsql.RecsqlError, match="7 ratings"):
        db.uninstall()
    db.uninstall(delete_ratings=True)
    assert [name for schema, name in everything(owner) if schema == "recs"] == ["theirs"]


def test_a_function_of_the_users_is_never_replaced(db):
    db.sql("create macro mine_rank(a) as table select 42 as answer")
    with pytest.raises(recsql.RecsqlError, match="already has mine_rank"):
        db.model("item_knn", name="mine")
    assert db.sql("select * from mine_rank(1)")["answer"][0] == 42


@pytest.mark.parametrize("body", ["() as (from gone)", "(n := 3) as (from gone)", "(n) as n"])
def test_nor_is_one_that_is_scalar_or_broken(db, body):
    db.sql(f"create table gone as select 1; create macro Mine_Rank{body}; drop table gone")
    with pytest.raises(recsql.RecsqlError, match="already has mine_rank"):
        db.model("item_knn", name="mine")


def test_a_rebuilt_source_is_picked_up(target, owner):
    make_source(owner)
    with recsql.connect(target, schema="recs") as db:
        expected = db.use(SOURCE, **COLUMNS).model("rp3beta").fit().rank(3)
        owner(f"drop table {SOURCE} cascade")
        make_source(owner)
        assert_same(db.sql("select * from rp3beta_rank(3)"), expected)
        assert len(db.sql("select * from user_means")) == RATINGS["user_id"].nunique()


@pytest.mark.parametrize("source", ["loaded", "a view"])
def test_an_exported_database_imports_whole(tmp_path, source):
    connection = duckdb.connect(tmp_path / "old.duckdb")
    connection.execute("create table theirs as from RATINGS; create view reviews as from theirs")
    with recsql.connect(connection, schema="recs") as db:
        db.load(RATINGS) if source == "loaded" else db.use("reviews")
        db.classifier("mood", pd.DataFrame({"text": ["good", "bad"], "label": ["up", "down"]}))
        expected = db.model("rp3beta").fit().rank(3), db.model("item_knn").rank(3)
    connection.execute(f"export database '{tmp_path / 'dump'}'")
    with duckdb.connect(tmp_path / "new.duckdb") as restored:
        restored.execute(f"import database '{tmp_path / 'dump'}'")
    with recsql.connect(tmp_path / "new.duckdb", schema="recs", create=False) as db:
        assert len(db.sql("from theirs")) == len(RATINGS)
        assert_same(db.sql("from rp3beta_rank(3)"), expected[0])
        assert_same(db.sql("from item_knn_rank(3)"), expected[1])
        assert_same(db.model("rp3beta").fit().rank(3), expected[0])
        assert db.sql("from mood_classify('good')")["label"][0] == "up"


@pytest.mark.parametrize("name", ["md:shop", "md:", "ducklake:shop.db", "ducklake:s3://b/shop"])
def test_other_duckdb_services_are_refused(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    SLOPE_ONE.to_csv("r.csv", index=False)
    assert "not " + name.split(":")[0] in run_cli("load", name, "r.csv", code=1).output
    assert [path.name for path in tmp_path.iterdir()] == ["r.csv"]


FORKING = """
import os, sys, recsql
db = recsql.connect(sys.argv[1])
db.rate(1, 1, 5)
ready, go = os.pipe()
if not os.fork():
    os.read(ready, 1)
    for write in (lambda: db.rate(2, 1, 4), lambda: recsql.connect(sys.argv[1]).rate(2, 2, 4)):
        try:
            write()
        except recsql.RecsqlError as error:
            print(error)
    db.close()
    sys.exit()
db.rate(3, 1, 3)
os.write(go, b"x")
assert os.wait()[1] == 0
db.rate(4, 1, 2)
os._exit(0)
"""


def test_a_forked_child_never_loses_a_write(target):
    command = [sys.executable, "-c", FORKING, target]
    said = subprocess.run(command, check=True, capture_output=True, text=True, timeout=60).stdout
    with recsql.connect(target) as db:
        users = sorted(db.sql("select user_id from ratings")["user_id"])
    expected = (0, [1, 2, 2, 3, 4]) if "://" in target else (2, [1, 3, 4])
    assert (said.count("before the process forked"), users) == expected


def test_a_borrowed_connection_over_parquet_is_left_as_found(tmp_path):
    SLOPE_ONE.assign(timestamp=1_700_000_000_000).to_parquet(tmp_path / "r.parquet")
    connection = duckdb.connect()
    connection.execute(f"create view reviews as from '{tmp_path / 'r.parquet'}'")
    state = (
        "select name, value from duckdb_settings() "
        "union all select database_name, '' from duckdb_databases()"
    )
    before = connection.execute(state).fetchall()
    with recsql.connect(connection, memory_limit="500MB") as db:
        assert db.use("reviews").model("slope_one").fit().predict(1, 3).score == pytest.approx(
            13 / 3
        )
        assert db.sql("select rated_at from ratings")["rated_at"][0] == pd.Timestamp(
            "2023-11-14 22:13:20"
        )
    assert connection.execute(state).fetchall() == before
    assert connection.execute("select support from slope_one_predict(1, 3)").fetchall() == [(3,)]


def test_a_borrowed_postgres_engine_is_left_as_found(direct_url):
    pool = sqlalchemy.create_engine(direct_url.replace("://", "+psycopg://"), pool_size=1)

    def settings():
        with pool.connect() as connection:
            query = "select name, setting from pg_settings where source <> 'default'"
            return connection.exec_driver_sql(query).all()

    before = settings()
    with recsql.connect(pool, schema="recs") as db:
        db.load(SLOPE_ONE)
        assert (
            len(db.model("rp3beta").fit().rank(1))
            == len(db.sql("select * from rp3beta_rank(1)"))
            == 1
        )
    assert settings() == before
    pool.dispose()
    command = [
        program("psql"),
        direct_url,
        "-Atc",
        "select item_id from recs.rp3beta_rank(1, n := 1)",
    ]
    assert subprocess.run(command, check=True, capture_output=True, text=True).stdout == "3\n"


def test_a_duckdb_url(tmp_path):
    with recsql.connect(f"duckdb:///{tmp_path / 'recs.duckdb'}", schema="recs") as db:
        db.load(SLOPE_ONE)
        assert db.sql("select support from slope_one_predict(1, 3)")["support"][0] == 3


def test_two_schemas_keep_apart(target, owner):
    with recsql.connect(target) as one, recsql.connect(target, schema="other") as two:
        one.load(SLOPE_ONE)
        two.load(SLOPE_ONE.assign(rating=1))
    scores = [owner(f"select score from {p}slope_one_predict(1, 3)")[0][0] for p in ("", "other.")]
    assert scores == pytest.approx([13 / 3, 1])


@pytest.mark.parametrize("copied", [False, True])
def test_an_attached_database_never_answers_with_the_others_data(tmp_path, copied):
    one, two = tmp_path / "one.duckdb", tmp_path / "two.duckdb"
    with recsql.connect(one) as db:
        db.load(SLOPE_ONE)
    if copied:
        shutil.copy(one, two)
    with recsql.connect(two) as db:
        db.load(SLOPE_ONE.assign(rating=1))
    with duckdb.connect(one) as client:
        client.execute(f"attach '{two}' as o")
        assert client.execute("select max(mean_rating) from o.user_means").fetchall() == [(1,)]
        with pytest.raises(duckdb.Error, match="Two copies" if copied else "does not exist"):
            client.execute("select score from o.slope_one_predict(1, 3)").fetchall()
        if not copied:
            assert client.execute(
                "use o; select score from slope_one_predict(1, 3)"
            ).fetchall() == [(1,)]


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://me:s3cret@/db?host={}",
        "postgresql://me@/db?host={}&password=s3cret",
        "postgresql://me:my@s3cret@/db?host={}",
        "mysql://me:s3cret@/db",
        "host={} password=s3cret",
    ],
)
def test_a_password_is_never_shown(postgres_socket, url):
    import traceback

    with pytest.raises(recsql.RecsqlError) as caught:
        recsql.connect(url.format(postgres_socket))
    assert "s3cret" not in "".join(traceback.format_exception(caught.value))


def test_a_table_that_took_the_place_of_our_lists_is_the_users(target, owner):
    db = recsql.connect(target)
    db.load(SLOPE_ONE)
    db.rank_all(into="recs")
    owner("drop table recs")
    owner("create table recs as select 1 as user_id")
    db.forget(1)
    db.uninstall(delete_ratings=True)
    assert owner("select * from recs") == [(1,)]


def test_a_table_of_lists_that_the_user_made_keeps_its_types(store):
    store.load(SLOPE_ONE)
    columns = "user_id integer, rank integer, item_id integer, model text, generated_at timestamp"
    store.sql(f"create table mine ({columns})")
    store.model("popular").rank_all(into="mine")
    store.rate("ana", 1, 3)
    store.forget("ana")
    store.forget(1)
    assert store.sql("select user_id, item_id from mine").values.tolist() == [[3, 2]]


def test_use_refuses_to_round_the_ids_of_loaded_items(store):
    store.load_items(pd.DataFrame({"item_id": ["007", "8.6"], "title": ["Bond", "Beer"]}))
    store.sql("create table sales as select 1 as user_id, 7 as item_id")
    with pytest.raises(recsql.RecsqlError, match="integer ids"):
        store.use("sales")
    assert sorted(store.sql("select item_id from items")["item_id"]) == ["007", "8.6"]


def test_use_refuses_items_with_repeated_ids(db):
    db.sql("create table sales as select 1 as user_id, 7 as item_id")
    db.sql("create table products as select 7 as item_id, unnest(['Tea', null]) as title")
    with pytest.raises(recsql.RecsqlError, match="several rows for item 7"):
        db.use("sales", items="products")


@pytest.mark.parametrize(
    "prefix", ["explain analyze", "/* */ explain analyze", "explain (analyze)"]
)
def test_read_only_sees_through_explain(prefix):
    connection = duckdb.connect()
    recsql.connect(connection).load(SLOPE_ONE)
    with recsql.connect(connection, read_only=True) as db:
        with pytest.raises(recsql.RecsqlError, match="read-only"):
            db.sql(f"{prefix} delete from ratings")
        assert len(db.sql("explain analyze select * from ratings")) == 1
        assert len(db.sql("select * from ratings")) == len(SLOPE_ONE)
