"""Loading from, and writing lists to, SQLite and a MariaDB server."""

import re
import shlex
import sys
from datetime import datetime
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest
import sqlalchemy as sa

import recsql
from recsql import RecsqlError
from recsql.engines import others
from recsql.state import list_tables
from recsql.state.remote_tables import RemoteDestination
from tests.support import assert_same, random_ratings, run_cli
from tests.warehouses.places import PASSWORD, assert_lists, shop

on_mariadb = pytest.mark.parametrize("other", ["mariadb"], indirect=True)
on_sqlite = pytest.mark.parametrize("other", ["sqlite"], indirect=True)


class Other:
    def __init__(self, url):
        self.url = url
        self.engine = sa.create_engine(
            url.replace("mysql:", "mysql+pymysql:"), poolclass=sa.NullPool
        )

    def sql(self, *statements):
        with self.engine.begin() as connection:
            for statement in statements:
                connection.exec_driver_sql(statement)

    def put(self, name, frame):
        frame.to_sql(name, self.engine, index=False)

    def read(self, name):
        return pd.read_sql_query(sa.table(name).select().add_columns(sa.text("*")), self.engine)


@pytest.fixture(params=["sqlite", "mariadb"])
def other(request, tmp_path):
    if request.param == "mariadb":
        return Other(request.getfixturevalue("mariadb_url"))
    return Other(f"sqlite:///{tmp_path / 'shop.sqlite'}")


@pytest.fixture
def popular(db):
    db.load(random_ratings(1))
    return db.model("popular")


def test_a_table_loads_as_its_frame_would(other, db, monkeypatch):
    monkeypatch.setattr(others, "BATCH", 4)
    ratings, items = shop()
    ratings = ratings.drop(columns="order").rename(columns={"at": "rated_at"})
    ratings["rated_at"] = ratings["rated_at"].dt.floor("s").where(ratings.index > 5)
    other.put("Order %s lines", ratings)
    other.put("things", items)
    other.sql("create view shown as select * from things")
    db.load(other.url, table="Order %s lines")
    db.load_items(other.engine, table="shown")
    with recsql.connect() as expected:
        expected.load(ratings)
        expected.load_items(items)
        for query in ("from ratings order by all", "from items order by all"):
            assert_same(db.sql(query), expected.sql(query))


@on_sqlite
def test_sqlite_columns_may_mix_types(other, db, monkeypatch):
    monkeypatch.setattr(others, "BATCH", 2)
    other.sql(
        "create table r (user_id integer, item_id, rating integer, rated_at datetime)",
        "insert into r values (1, 7, 4, '2024-01-31T18:30:00Z'), (2, 'x', 3, null), "
        "('guest', '007', 4.5, '2024-02-01'), ('ann', 7, 2, '')",
    )
    db.load(other.url, table="r")
    assert db.sql("select user_id, item_id, rating from ratings order by all").values.tolist() == [
        ["1", "7", 4],
        ["2", "x", 3],
        ["ann", "7", 2],
        ["guest", "007", 4.5],
    ]
    assert db.sql("select min(rated_at) from ratings").iloc[0, 0] == datetime(2024, 1, 31, 18, 30)


@on_mariadb
def test_mysqls_own_types(other, db):
    other.sql(
        "create table r (user_id binary(2), item_id bigint unsigned, rating decimal(2, 1), "
        "shipped datetime, took time)",
        "insert into r values (x'00ff', 18446744073709551615, 4.5, '0000-00-00', '10:00'), "
        "(x'ab01', 7, 3, now(), null)",
        "create table i (item_id int, title text, in_stock bit(1), size enum('S', 'M'), tags json)",
        "insert into i values (7, 'Mug 🍵', 1, 'M', '[1]'), (8, 'Rug', 0, null, null)",
    )
    db.load(other.url, table="r", time="none")
    db.load_items(other.url, table="i")
    assert db.sql("select user_id, item_id, rating from ratings order by all").values.tolist() == [
        ["00ff", "18446744073709551615", 4.5],
        ["ab01", "7", 3],
    ]
    assert db.rank("00ff", where="in_stock")["title"].tolist() == ["Mug 🍵"]


def test_lists_replace_all_rows_or_the_chosen_users(other, popular):
    assert popular.rank_all(3, into="Top picks", to=other.url) == len(popular.rank_all(3))
    assert tuple(other.read("Top picks").columns) == list_tables.COLUMNS
    popular.rank_all(2, into="Top picks", to=other.engine)
    assert_lists(other.read("Top picks"), popular.rank_all(2))
    assert popular.rank_all(1, users=[1, "2"], into="Top picks", to=other.url) == 2
    expected = popular.rank_all(2).query("rank == 1 or user_id not in (1, 2)")
    assert_lists(other.read("Top picks"), expected)


def test_our_table_widens_and_keeps_ids_apart(other, db, popular):
    popular.rank_all(2, into="picks", to=other.url)
    before = other.read("picks")
    strangers = ["ab", "AB", "áb", "003"]
    db.load(pd.DataFrame({"user_id": strangers, "item_id": 0, "rating": 3}))
    popular.rank_all(2, users=strangers, into="picks", to=other.url)
    popular.rank_all(1, users=["ab", "003"], into="picks", to=other.url)
    sizes = other.read("picks").groupby("user_id").size().to_dict()
    old = before.astype({"user_id": str}).groupby("user_id").size().to_dict()
    assert sizes == old | {"ab": 1, "AB": 2, "áb": 2, "003": 1}


def test_lists_of_items_and_added_reasons(other, db, popular):
    def write(into, key, **columns):
        destination = RemoteDestination(db.installation, into, other.url, key=key)
        types = {c: "bigint" if isinstance(v, int) else "varchar" for c, v in columns.items()}
        destination.write({"popular": pa.Table.from_pylist([columns])}, types)
        return other.read(into)[list(columns)].to_dict("records") == [columns]

    assert write("related", "item_id", item_id=1, rank=1, other_item_id=2)
    popular.rank_all(into="picks", to=other.url)
    assert write("picks", "user_id", user_id=1, rank=1, item_id=2, because_item_id=3, because="x")
    with pytest.raises(RecsqlError, match="does not hold similar items"):
        write("picks", "item_id", item_id=1, rank=1, other_item_id=2)


def test_the_owners_table_is_filled_but_never_altered(other, db, popular):
    other.sql(
        "create table picks (User_Id int, `rank` int check (`rank` < 4), item_id varchar(9), "
        "model text, generated_at datetime, note varchar(9) default 'mine')"
    )
    popular.rank_all(3, into="picks", to=other.url)
    before = other.read("picks")
    assert (len(before), set(before["note"])) == (len(popular.rank_all(3)), {"mine"})
    with pytest.raises(RecsqlError, match=r"(?i)constraint"):
        popular.rank_all(5, into="picks", to=other.url)
    db.rate("007", 0, 3)
    with pytest.raises(RecsqlError, match="needs user_id as VARCHAR"):
        popular.rank_all(3, into="picks", to=other.url)
    assert_same(other.read("picks"), before)


def test_an_empty_source_or_another_table_loses_nothing(other, db, popular):
    other.put("orders", random_ratings(2))
    popular.rank_all(into="picks", to=other.url)
    with pytest.raises(RecsqlError, match="does not hold recommendations"):
        popular.rank_all(into="orders", to=other.url)
    assert_same(other.read("orders"), random_ratings(2))
    other.sql("delete from orders")
    with pytest.raises(RecsqlError, match="orders has no rows"):
        db.load(other.url, table="orders", replace=True)
    expected = popular.rank_all()
    db.sql("delete from ratings")
    with pytest.raises(RecsqlError, match="left as it is"):
        popular.rank_all(into="picks", to=other.url)
    assert_lists(other.read("picks"), expected)


@on_mariadb
def test_a_table_without_transactions_is_refused(other, popular):
    popular.rank_all(into="picks", to=other.url)
    other.sql("alter table picks engine = MyISAM")
    with pytest.raises(RecsqlError, match="no transactions"):
        popular.rank_all(into="picks", to=other.url)


def test_postgresql_to_postgresql(postgres_url, new_postgres_url):
    with recsql.connect(postgres_url) as db:
        db.load(random_ratings(1, text=True))
        url = new_postgres_url()
        db.model("popular").rank_all(into="public.picks", to=url)
        found = others.read(url, "picks").to_pandas()
        assert_lists(found, db.model("popular").rank_all())


@on_mariadb
def test_mistakes_name_the_remedy_and_no_password(other, db, popular, tmp_path, monkeypatch):
    other.put("orders", random_ratings(2))
    url, absent = other.url, tmp_path / "absent.sqlite"
    monkeypatch.setitem(sys.modules, "MySQLdb", None)
    monkeypatch.setitem(sys.modules, "pyodbc", None)
    mistakes = [
        ("--table", lambda: db.load(url)),
        ("--table", lambda: db.load(["a.csv", url], table="orders")),
        ("--table", lambda: db.load_items(url)),
        ("sqlite:///", lambda: db.load("shop.sqlite", table="orders")),
        ("found: orders", lambda: db.load(url, table="order")),
        ("no SQLite file", lambda: db.load(f"sqlite:///{absent}", table="orders")),
        ("Access denied", lambda: db.load(url.replace(PASSWORD, PASSWORD * 2), table="orders")),
        ("colour", lambda: db.load(f"{url}&colour=red", table="orders")),
        ("%40", lambda: db.load(url.replace(PASSWORD, f"a@{PASSWORD}"), table="orders")),
        (
            "install mysqlclient",
            lambda: db.load(url.replace("mysql", "mysql+mysqldb", 1), table="t"),
        ),
        ("install pyodbc", lambda: db.load(url.replace("mysql", "mssql", 1), table="t")),
        ("its dialect", lambda: db.load(url.replace("mysql", "mysequel", 1), table="t")),
        ("--into", lambda: popular.rank_all(to=url)),
        ("--into", lambda: popular.rank_all(into="picks.parquet", to=url)),
        ("--to", lambda: popular.rank_all(into=url)),
        ("not a URL", lambda: popular.rank_all(into="picks", to=f"host=x password={PASSWORD}")),
    ]
    for remedy, mistake in mistakes:
        with pytest.raises(RecsqlError, match=remedy) as caught:
            mistake()
        assert PASSWORD not in f"{caught.value} {caught.value.__cause__}"
    assert not absent.exists()
    monkeypatch.setitem(sys.modules, "pymysql", None)
    with pytest.raises(RecsqlError, match="pip install pymysql"):
        db.load(url, table="orders")


def test_the_nightly_job_in_the_docs(other, tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/warehouses.md").read_text(encoding="utf-8")
    commands = re.findall(r'(?m)^recsql (.*"\$MYSQL".*)', page)
    assert len(commands) >= 2
    ratings, items = shop(text=False)
    lines = ratings.rename(columns={"user_id": "customer_id", "item_id": "product_id"})
    lines = lines.rename(columns={"rating": "quantity", "at": "created_at", "order": "order_id"})
    other.put("order_lines", lines.assign(order_id=lines["customer_id"] * 2 + lines["order_id"]))
    other.put("products", items.assign(in_stock=items["item_id"] != 3))
    monkeypatch.chdir(tmp_path)
    for _ in range(2):
        for command in commands:
            run_cli(*shlex.split(command.replace("$MYSQL", other.url)))
        with recsql.connect("recs.duckdb") as db:
            assert_lists(other.read("recommendations"), db.rank_all(where="in_stock"))
        other.sql("delete from order_lines where customer_id = 2")
    assert 2 not in set(other.read("recommendations")["user_id"])
