"""Writing to, and reading from, another database loses and shifts nothing."""

from datetime import UTC, datetime, timedelta

import pandas as pd
import pytest
import sqlalchemy as sa

from recsql import RecsqlError
from tests.support import assert_same, random_ratings
from tests.warehouses.test_other_databases import Other

COLUMNS = "item_id int, model text, generated_at timestamp null"


@pytest.fixture(params=["sqlite", "mariadb", "postgres"])
def other(request, tmp_path):
    if request.param == "sqlite":
        return Other(f"sqlite:///{tmp_path / 'shop.sqlite'}")
    if request.param == "mariadb":
        return Other(request.getfixturevalue("mariadb_url"))
    return Other(request.getfixturevalue("direct_url").replace(":", "+psycopg:", 1))


def only(*names):
    return pytest.mark.parametrize("other", names, indirect=True)


def rank_column(other):
    return other.engine.dialect.identifier_preparer.quote_identifier("rank")


@pytest.fixture
def popular(db):
    db.load(random_ratings(1))
    return db.model("popular")


def test_a_failed_insert_under_autocommit_keeps_the_old_lists(other, popular):
    rank = rank_column(other)
    other.sql(f"create table picks (user_id int, {rank} int check ({rank} < 4), {COLUMNS})")
    engine = sa.create_engine(other.engine.url, isolation_level="AUTOCOMMIT")
    written = popular.rank_all(3, into="picks", to=engine)
    before = other.read("picks")
    assert len(before) == written
    with pytest.raises(RecsqlError, match=r"(?i)constraint"):
        popular.rank_all(5, into="picks", to=engine)
    assert_same(other.read("picks"), before)
    with engine.connect() as connection:  # The owner's connection still commits by itself.
        connection.exec_driver_sql("delete from picks")
    engine.dispose()
    assert other.read("picks").empty


@only("mariadb")
def test_autocommit_in_the_url_keeps_the_old_lists(other, popular):
    other.sql(f"create table picks (user_id int, `rank` int check (`rank` < 4), {COLUMNS})")
    written = popular.rank_all(3, into="picks", to=other.url)
    with pytest.raises(RecsqlError, match=r"(?i)constraint"):
        popular.rank_all(5, into="picks", to=f"{other.url}&autocommit=true")
    assert len(other.read("picks")) == written


@pytest.mark.parametrize(
    ("other", "text"),
    [
        ("mariadb", "varchar(9)"),
        ("mariadb", "varchar(9) charset latin1"),
        ("sqlite", "text collate nocase"),
        ("postgres", "text collate loose"),
    ],
    indirect=["other"],
)
def test_a_run_for_one_user_spares_those_spelled_alike(other, text, db):
    if "loose" in text:
        other.sql(
            "create collation loose "
            "(provider = icu, locale = 'und-u-ks-level1', deterministic = false)"
        )
    other.sql(f"create table picks (user_id {text}, {rank_column(other)} int, {COLUMNS})")
    users = ["ana", "Ana", "aná", "bo"]
    db.load(pd.DataFrame({"user_id": users, "item_id": range(4), "rating": 3}))
    db.model("popular").rank_all(3, into="picks", to=other.url)
    db.model("popular").rank_all(1, users=["ana"], into="picks", to=other.url)
    db.model("popular").rank_all(2, users=["aná"], into="picks", to=other.url)
    sizes = other.read("picks").groupby("user_id").size().to_dict()
    assert sizes == {"ana": 1, "Ana": 3, "aná": 2, "bo": 3}


@only("mariadb")
def test_mysql_timestamps_are_utc_in_any_session_zone(other, db):
    other.sql(
        "set time_zone = '+00:00'",
        "create table r (user_id int, item_id int, rating int, rated_at timestamp)",
        "insert into r values (1, 1, 5, '2024-01-31 18:30'), (2, 2, 4, '2024-01-31 18:30')",
        f"create table picks (user_id int, `rank` int, {COLUMNS})",
    )
    east = {"init_command": "set time_zone = '+09:00'"}
    engine = sa.create_engine(other.engine.url, connect_args=east)
    db.load(engine, table="r")
    assert db.rows("select distinct rated_at from ratings").rows == [
        (datetime(2024, 1, 31, 18, 30),)
    ]
    db.model("popular").rank_all(into="picks", to=engine)
    with engine.connect() as connection:
        query = "select @@time_zone, unix_timestamp(generated_at) from picks"
        zone, written = connection.exec_driver_sql(query).first()
    engine.dispose()
    assert zone == "+09:00"
    assert abs(datetime.fromtimestamp(written, UTC) - datetime.now(UTC)) < timedelta(hours=1)


@only("sqlite")
def test_widening_an_sqlite_table_keeps_its_views_and_triggers(other, db, popular):
    popular.rank_all(2, into="picks", to=other.url)
    other.sql(
        "create view firsts as select user_id from picks where rank = 1",
        "create table seen (user_id)",
        "create trigger t after insert on picks begin insert into seen values (new.user_id); end",
    )
    db.rate("007", 0, 3)
    written = popular.rank_all(2, into="picks", to=other.url)
    assert "007" in set(other.read("firsts").user_id)
    assert len(other.read("seen")) == written
    assert sa.inspect(other.engine).get_table_names() == ["picks", "seen"]


def test_a_hosts_url_works_again_and_again_behind_a_pooler(postgres_url, direct_url, db, popular):
    server = Other(direct_url.replace(":", "+psycopg:", 1))
    server.sql("create schema shop")
    random_ratings(2).to_sql("reviews", server.engine, schema="shop", index=False)
    url = f"{postgres_url}&pgbouncer=true&schema=shop"
    db.load(url, table="reviews", replace=True)
    assert len(db.sql("from ratings")) == len(random_ratings(2))
    for n in (3, 2, 1):
        written = popular.rank_all(n, into="picks", to=url)
    assert len(pd.read_sql_table("picks", server.engine, schema="shop")) == written
