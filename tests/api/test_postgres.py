"""PostgreSQL as people run it: poolers, replication, old encodings and dropped connections."""

import io
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from datetime import UTC, date, datetime
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest
import sqlalchemy

import recsql
from recsql.engines.base import Function, Parameter
from tests.support import SLOPE_ONE, assert_same, random_ratings, run_cli

RATINGS = random_ratings(2)
CELLS = [
    ("bigint", pa.int64(), 2**63 - 1),
    ("integer", pa.int32(), -7),
    ("double precision", pa.float64(), 0.1 + 0.2),
    ("boolean", pa.bool_(), False),
    ("text", pa.string(), ""),
    ("varchar(20)", pa.string(), '\ufeffa,"b"\r\n\\.'),
    ("uuid", pa.string(), str(uuid.UUID(int=7))),
    ("numeric(6, 2)", pa.float64(), 12.5),
    ("numeric", pa.float64(), 7.0),
    ("date", pa.date32(), date(2024, 2, 29)),
    ("timestamp", pa.timestamp("us"), datetime(2024, 2, 29, 1, 2, 3, 4)),
    ("timestamptz", pa.timestamp("us", "UTC"), datetime(2024, 2, 29, 1, tzinfo=UTC)),
]


@pytest.fixture
def owner(postgres_url):
    """Runs SQL as the database's owner, and gives the rows."""
    import psycopg

    def run(sql):
        result = connection.execute(sql)
        return result.fetchall() if result.description else None

    with psycopg.connect(postgres_url, autocommit=True, prepare_threshold=None) as connection:
        yield run


def name_of(url):
    return sqlalchemy.make_url(url).database


def make_reviews(owner, table="reviews", rows=RATINGS):
    listed = ", ".join(map(str, rows.itertuples(index=False, name=None)))
    owner(f"create table {table} (user_id int, item_id int, rating smallint, note text)")
    owner(f"insert into {table} values {listed}")


def make_products(owner):
    owner(
        "create table products as select i as item_id, 'Item ' || i as title, i * 3 as price, "
        "'g' || i % 2 as genre from generate_series(0, 9) as i"
    )


def test_rows_cross_to_arrow_and_back_unchanged(postgres_url, superuser):
    for setting in ("datestyle = 'German'", "extra_float_digits = 0", "timezone = 'Asia/Kolkata'"):
        superuser(f"alter database {name_of(postgres_url)} set {setting}")
    with recsql.connect(postgres_url) as db:
        engine = db.installation.engine
        for kind, arrow_type, value in CELLS:
            rows = pa.table({"A b": pa.array([value, None], arrow_type)})
            with engine.transaction():
                query = engine.typed(engine.stage(rows), {"A b": kind})
                assert engine.arrow(query).equals(rows), kind
                assert engine.arrow(f"{query} where false").equals(rows[:0]), kind
        with engine.snapshot():
            engine.run("set transaction read only")
            assert engine.arrow("select 2.5 as n")["n"].to_pylist() == [2.5]


@pytest.mark.parametrize("n_rows", [0, 3, 100_000])
def test_a_copy_gives_every_row_or_an_error(postgres_url, n_rows):
    numbers = f"from generate_series(0, {n_rows}) as i"
    with recsql.connect(postgres_url) as db:
        engine = db.installation.engine
        for last_row, cause in (
            (f"1 / (i - {n_rows})", "division by zero"),
            (f"case when i = {n_rows} then pg_terminate_backend(pg_backend_pid()) end", "connect"),
        ):
            with pytest.raises(recsql.RecsqlError, match=cause):
                engine.arrow(f"select i, {last_row} as last_row {numbers}")
            assert engine.arrow(f"select i {numbers}")["i"].to_pylist() == [*range(n_rows + 1)]


@pytest.mark.parametrize(("limit", "mib"), [("500mb", 476), ("2GiB", 2048), ("1.5 G", 1430)])
def test_the_local_engine_keeps_to_the_limit_and_leaves_nothing(postgres_url, limit, mib):
    with recsql.connect(postgres_url, memory_limit=limit) as db:
        with closing(db.installation.engine.local()) as local:
            assert local.memory() / 2**20 == pytest.approx(mib, rel=0.08)
            folder = Path(local.value("select current_setting('temp_directory')"))
            assert folder.stat().st_mode & 0o77 == 0
        assert not folder.exists()
    with recsql.connect(postgres_url, memory_limit=limit, compute="server") as db:
        assert db.installation.engine.local() is None
        work = db.sql("select setting::int / 1024 as mib from pg_settings where name = 'work_mem'")
        assert work["mib"][0] == mib


@pytest.mark.parametrize("options", [{"memory_limit": "lots"}, {"compute": "gpu"}])
def test_bad_options_are_named(postgres_url, options):
    with pytest.raises(recsql.RecsqlError, match=f"{next(iter(options))} is"):
        recsql.connect(postgres_url, **options)


def test_the_owner_alters_swaps_and_rebuilds_their_tables(postgres_url, owner, db):
    make_reviews(owner)
    make_products(owner)
    guest = recsql.connect(postgres_url, schema="recs").use("reviews", items="products")
    guest.tfidf("blurbs", "products", id="item_id", text="title")
    owner("create view mine as select * from recs.item_means")

    def check(rows):
        db.load(rows, replace=True)
        user = int(rows["user_id"].max())
        expected = db.model("item_knn").rank(user)
        assert_same(guest.model("item_knn").rank(user).drop(columns="title"), expected)
        assert_same(guest.sql(f"select * from item_knn_rank({user})"), expected)
        for view in ("user_means", "item_similarities"):
            query = f"select * from {view} order by 1, 2"
            assert_same(guest.sql(query), db.sql(query))
        assert owner("select sum(n_ratings) from mine") == [(len(rows),)]
        assert owner("select count(*) from recs.items") == [(10,)]
        assert owner("select count(distinct id) from recs.blurbs_tokens") == [(10,)]

    owner("alter table reviews alter user_id type bigint, alter rating type numeric, drop note")
    owner("update reviews set user_id = user_id + 5000000000, rating = rating - 0.5")
    owner("alter table products alter title type varchar(50), alter price type numeric, drop genre")
    owner("update products set price = 9.5")
    check(RATINGS.assign(user_id=RATINGS["user_id"] + 5 * 10**9, rating=RATINGS["rating"] - 0.5))
    assert owner("select distinct price::float, genre from recs.items") == [(9.5, None)]
    with pytest.raises(recsql.RecsqlError):
        guest.rank(1, where="genre = 'g1'")

    make_reviews(owner, "next", random_ratings(3))
    owner("alter table reviews rename to backup; alter table next rename to reviews")
    check(random_ratings(3))
    owner("drop table backup, reviews, products cascade")
    make_reviews(owner)
    make_products(owner)
    check(RATINGS)
    owner("drop view mine")
    guest.uninstall()
    assert not owner("select 1 from pg_namespace where nspname = 'recs'")


def test_a_fit_does_not_hold_the_source_against_alter(postgres_url, owner):
    make_reviews(owner)
    with recsql.connect(postgres_url, schema="recs") as db:
        engine = db.installation.engine
        with engine.exclusive():
            with engine.snapshot():
                assert len(engine.arrow("select * from reviews")) == len(RATINGS)
            owner("begin; set local lock_timeout = '1s'; alter table reviews drop note; commit")


def test_widening_the_ids_waits_for_a_reader_without_a_deadlock(postgres_url, owner):
    with recsql.connect(postgres_url) as db, ThreadPoolExecutor() as pool:
        db.load(RATINGS)
        owner("begin; select from recsql_events")
        widening = pool.submit(db.rate, "ana", 1, 3)
        while not owner("select 1 from pg_locks where not granted"):
            assert not widening.done()
        assert owner("select count(*) from ratings") == [(len(RATINGS),)]
        owner("commit")
        widening.result()
    assert owner("select rating from ratings where user_id = 'ana'") == [(3,)]


def test_a_function_gains_parameters_under_a_view_of_the_owners(postgres_url, owner):
    with recsql.connect(postgres_url) as db:
        engine, n = db.installation.engine, Parameter("n", "bigint", "10")
        engine.create_function(Function("f", [Parameter("user"), n], {"a": "bigint"}, "select $2"))
        owner("create view mine as select * from f(7)")
        more = [Parameter("user"), n, Parameter("skip", "bigint[]", "null")]
        body = "select $2 + coalesce(cardinality($3), 1)"
        engine.create_function(Function("f", more, {"a": "bigint"}, body))
    assert owner("table mine") == owner("select * from f('7')") == [(11,)]
    assert owner("select * from f(7, skip := array[1, 2])") == [(12,)]


def test_a_function_takes_the_first_shortcut_whose_parameters_are_null(postgres_url, owner):
    parameters = [Parameter("item"), *(Parameter(name, "bigint", "null") for name in "ab")]
    shortcuts = [(["a", "b"], "select 'neither'"), (["b"], "select 'only a'")]
    seqscan = "select current_setting('enable_seqscan')"
    with recsql.connect(postgres_url) as db:
        for name, indexed in (("f", False), ("g", True)):
            function = Function(name, parameters, {"way": "varchar"}, seqscan, indexed=indexed)
            db.installation.engine.create_function(replace(function, shortcuts=shortcuts))
    calls = ("f(1)", "f(1, a := 2)", "f(1, b := 2)", "g(1, 2, 3)")
    answers = [owner(f"select * from {call}")[0][0] for call in calls]
    assert answers == ["neither", "only a", "on", "off"]


def test_a_session_that_has_planned_a_function_follows_a_swapped_table(direct_url):
    with recsql.connect(direct_url, schema="recs") as db:
        db.sql("create table public.sales as select 1 as user_id, 7 as item_id")
        db.use("public.sales")
        best = "select item_id from popular_rank(2)"
        assert db.sql(best)["item_id"].tolist() == [7]
        db.sql("alter table public.sales rename to backup")
        db.sql("create table public.sales as select 1::int8 as user_id, 8::int8 as item_id")
        assert db.sql(best)["item_id"].tolist() == [8]


@pytest.mark.parametrize("datestyle", ["ISO", "German"])
def test_a_brief_query_gives_exact_values(postgres_url, superuser, datestyle):
    for setting in (f"datestyle = '{datestyle}'", "extra_float_digits = 0"):
        superuser(f"alter database {name_of(postgres_url)} set {setting}")
    with recsql.connect(postgres_url) as db:
        found = db.installation.engine.run_brief("select 0.1::float + 0.2, date '2024-02-03', 'é'")
        assert found.rows == [(0.1 + 0.2, date(2024, 2, 3), "é")]


def test_everything_works_under_a_publication_of_all_tables(postgres_url, owner, superuser):
    publish = "set client_min_messages = error; create publication everything for all tables"
    superuser(publish, name_of(postgres_url))
    owner("create schema site")
    with recsql.connect(postgres_url) as db:
        for rows in (RATINGS, RATINGS.assign(rating=6 - RATINGS["rating"])):
            db.load(rows.assign(order_id=rows["user_id"]), replace=True)
            for name in ("rp3beta", "slope_one"):
                db.model(name).fit()
                db.rate(1, 5, 2 + len(name) % 2)
                db.rate(1, 6)
                db.model(name).fit().rank_all(2, into="site.picks")
            assert db.forget(3)
        assert_same(
            db.sql("select item_id from site.picks where user_id = 1 order by rank"),
            db.model("slope_one").rank(1, 2)[["item_id"]],
        )


@pytest.mark.parametrize("compute", ["local", "server"])
def test_jobs_through_a_pooler_with_a_pasted_url(postgres_url, owner, compute):
    url = f"{postgres_url}&pgbouncer=true&schema=recs&connection_limit=1"
    with recsql.connect(url, compute=compute) as db:
        db.load(RATINGS)
        model = db.model("item_knn").fit()
        for _ in range(6):
            assert model.rank_all(2, into="picks") == len(model.rank_all(2))
        assert_same(db.model("item_knn", k=40).fit().rank(4), model.rank(4))
        assert db.status().ratings == len(RATINGS)
        assert list(db.evaluate(["popular"])["model"]) == ["popular", "trending"]
        assert len(model.predict_many(pd.concat([RATINGS] * 5))) == 5 * len(RATINGS)
    assert owner("select count(distinct user_id) from recs.picks") == [(14,)]
    assert not owner("select 1 from pg_class where relpersistence = 't'")


@pytest.mark.parametrize("encoding", ["LATIN1", "SQL_ASCII"])
def test_other_encodings(new_postgres_url, encoding):
    url = new_postgres_url(
        f"template template0 encoding {encoding} locale_provider libc locale 'C'"
    )
    with recsql.connect(url) as db:
        db.load(SLOPE_ONE.assign(user_id=SLOPE_ONE["user_id"].map({1: "zoë", 2: "b", 3: "c"})))
        db.load_items(pd.DataFrame({"item_id": [1, 2, 3], "title": ["Thé vert", "Thé", "Café"]}))
        model = db.model("slope_one").fit()
        assert model.rank_all().query("user_id == 'zoë'")["title"].tolist() == ["Café"]
        found = db.sql("select score from slope_one_predict('zoë', 3)")["score"][0]
        assert found == model.predict("zoë", 3).score == pytest.approx(13 / 3)
        assert db.model("text_knn").similar(1)["item_id"].tolist() == [2]


def test_text_without_icu(postgres_url, superuser):
    superuser('drop collation "und-x-icu"', name_of(postgres_url))
    with recsql.connect(postgres_url) as db:
        db.load(SLOPE_ONE)
        db.load_items(pd.DataFrame({"item_id": [1, 2, 3], "title": ["THÉ vert", "thé", "Café"]}))
        assert db.rank(1)["item_id"].tolist() == [3]
        assert db.sql("select item_id from text_knn_similar(1)")["item_id"].tolist() == [2]


def test_an_old_server_is_refused(postgres_url, monkeypatch):
    monkeypatch.setattr("recsql.engines.postgres_connection._OLDEST", 99)
    with pytest.raises(recsql.RecsqlError, match="PostgreSQL 99 or newer"):
        recsql.connect(postgres_url)


def test_dropped_connections_are_replaced(direct_url, superuser):
    def drop():
        superuser(
            "do $$ begin perform pg_terminate_backend(pid, 5000) from pg_stat_activity "
            f"where datname = '{name_of(direct_url)}'; end $$"
        )

    with recsql.connect(direct_url) as db:
        db.load(RATINGS)
        model = db.model("item_knn", k=5)
        expected = model.fit().rank(3)
        drop()
        assert_same(model.rank(3), expected)
        drop()
        assert db.forget(3) == (RATINGS["user_id"] == 3).sum()


def test_a_granted_role_asks_in_sql_and_reads_no_ratings(postgres_url, owner):
    import psycopg

    make_reviews(owner)
    make_products(owner)
    db = recsql.connect(postgres_url, schema="recs").use("reviews", items="products")
    app = psycopg.connect(
        postgres_url.replace("analyst", "app"), autocommit=True, prepare_threshold=None
    )
    owner("grant usage on schema recs to app")
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        app.execute("select * from recs.rp3beta_rank(3)")
    with pytest.raises(recsql.RecsqlError, match="no role"):
        db.grant("nobody; select")
    run_cli("grant", postgres_url, "app", "--schema", "recs")
    for name in ("rp3beta", "ease"):
        db.model(name).fit().rank_all(into="picks")
    for query in (
        *(f"select * from recs.{name}_rank(3)" for name in ("rp3beta", "ease", "user_knn")),
        "select * from recs.picks order by 1, 2",
        "select item_id, title from recs.items",
    ):
        assert app.execute(query).fetchall() == owner(query) != []
    readable = owner(
        "select relname from pg_class where relnamespace = 'recs'::regnamespace "
        "and has_table_privilege('app', oid, 'select') order by 1"
    )
    bookkeeping = [(f"recsql_{name}",) for name in ("catalog", "passes", "status", "version")]
    assert readable == [("items",), ("picks",), *bookkeeping]
    for refused in ("public.reviews", "recs.user_knn_explain(3, 1)"):
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            app.execute(f"select * from {refused}")
    settings = owner("select distinct proconfig[1] from pg_proc where prosecdef")
    assert settings == [("search_path=pg_catalog, pg_temp",)]
    owner("grant select on products to app")
    asked = ("--user", 3, "--where", "price < 20")
    urls = (postgres_url.replace("analyst", "app"), postgres_url)
    theirs, ours = (pd.read_csv(io.StringIO(run_cli("rank", u, *asked).stdout)) for u in urls)
    assert_same(theirs, ours)
    assert len(theirs)
    owner("revoke all on all tables in schema recs from app")
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        app.execute("select * from recs.rp3beta_rank(3)")
    app.close()
    db.close()


def test_grants_made_by_hand_survive(postgres_url, owner):
    with recsql.connect(postgres_url, schema="recs") as db:
        db.load(RATINGS)
        owner("grant usage on schema recs to app; grant select on all tables in schema recs to app")
        owner("revoke all on all functions in schema recs from public")
        owner("grant execute on all functions in schema recs to app")
        db.load(RATINGS.assign(user_id="u" + RATINGS["user_id"].astype(str)), replace=True)
        expected = db.model("rp3beta").fit().rank("u3")
    with recsql.connect(postgres_url.replace("analyst", "app"), schema="recs") as app:
        assert_same(app.model("rp3beta").rank("u3"), expected)
        assert_same(app.sql("select * from rp3beta_rank('u3')"), expected)
        assert len(app.sql("select * from user_means")) == 14
    function = "'recs.rp3beta_predict(text, text)'"
    assert owner(f"select has_function_privilege('public', {function}, 'execute')") == [(False,)]


def test_a_read_only_session_runs_jobs(postgres_url, direct_url, owner, superuser, tmp_path):
    make_reviews(owner)
    with recsql.connect(postgres_url, schema="recs") as db:
        expected = db.use("reviews").model("item_knn").fit().rank_all(3)
    database = name_of(postgres_url)
    superuser(f"revoke temporary on database {database} from public, analyst")
    superuser(f"alter database {database} set default_transaction_read_only = on")
    with recsql.connect(direct_url, schema="recs") as db:
        model, file = db.model("item_knn"), tmp_path / "lists.parquet"
        assert db.sql("show transaction_read_only").iloc[0, 0] == "on"
        assert db.status().ratings == len(RATINGS)
        assert_same(model.rank_all(3), expected)
        assert_same(db.model("item_knn", k=40).fit().rank_all(3), expected)
        assert model.rank_all(3, into=file) == len(pd.read_parquet(file)) == len(expected)
        assert model.predict_many(pd.concat([RATINGS] * 5))["score"].count() == 5 * len(RATINGS)
        assert list(db.evaluate(["popular"])["model"]) == ["popular", "trending"]
