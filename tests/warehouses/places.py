"""A user's tables on each engine, and their own client to run a script with."""

import re
import secrets
import subprocess
from functools import cache

import duckdb
import pandas as pd
import pytest

import recsql
from recsql.export import script
from recsql.models import BUILT_IN
from recsql.plans.dialects import DUCKDB, POSTGRES, SPARK
from tests.support import assert_same, program, random_ratings, text_id

ON_SPARK = pytest.mark.xdist_group("spark")
ENGINES = ["duckdb", "postgres", pytest.param("spark", marks=ON_SPARK)]
PASSWORD = "s3cret-word"
LIST = ["user_id", "rank", "item_id", "score", "raw_score", "support", "source"]


class ScriptError(Exception):
    pass


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=False, **options)
    if done.returncode:
        raise ScriptError(done.stdout[-3000:] + done.stderr[:3000])
    return done


class Place:
    """`schema` exists and is empty."""

    def __init__(self, target):
        self.target = target
        self.schema = f"shop_{secrets.token_hex(3)}"
        self.sql(f"create schema {self.schema}")

    def read(self, *name):
        return self.sql(f"select * from {self.dialect.quote(*name)}")

    def put(self, name, frame):
        """Returns the table's name, as an option takes it."""
        self.create(self.dialect.quote(self.schema, name), frame)
        return DUCKDB.quote(self.schema, name)

    def export(self, table, **options):
        return script(table, **{"dialect": self.dialect.name, "schema": self.schema} | options)

    def tables(self, schema=None):
        listed = self.sql(
            "select table_name from information_schema.tables "
            f"where table_schema = '{schema or self.schema}'"
        )
        return set(listed["table_name"])


class DuckDB(Place):
    dialect = DUCKDB

    def sql(self, query):
        with duckdb.connect(self.target) as connection:
            result = connection.sql(query)
            return None if result is None else result.df()

    def create(self, table, frame):
        with duckdb.connect(self.target) as connection:
            connection.register("given", frame)
            connection.sql(f"create table {table} as select * from given")

    def run(self, script):
        """Without -bail, so that the client goes on after an error."""
        run(program("duckdb"), self.target, input=script)


class Postgres(Place):
    dialect = POSTGRES

    def sql(self, query):
        import psycopg

        with psycopg.connect(self.target) as connection:
            cursor = connection.execute(query.encode())
            if cursor.description is None:
                return None
            return pd.DataFrame(cursor.fetchall(), columns=[c.name for c in cursor.description])

    def create(self, table, frame):
        kinds = {"i": "bigint", "f": "numeric(6, 2)", "M": "timestamp", "O": "text"}
        columns = ", ".join(f"{POSTGRES.quote(c)} {kinds[frame[c].dtype.kind]}" for c in frame)
        self.sql(f"create table {table} ({columns})")
        copy = f"copy {table} from stdin (format csv, header)"
        run(program("psql"), self.target, "-c", copy, input=frame.to_csv(index=False))

    def publish_all_tables(self):
        owner = self.target.replace("analyst@", "postgres@").partition("&")[0]  # not the pooler
        run(program("psql"), owner, "-c", "create publication everything for all tables")

    def run(self, script):
        """Without ON_ERROR_STOP, so that the client goes on after an error."""
        if "ERROR" in (errors := run(program("psql"), self.target, input=script).stderr):
            raise ScriptError(errors[:3000])


class Spark(Place):
    dialect = SPARK

    def sql(self, query):
        return self.target.sql(query).toArrow().to_pandas()

    def create(self, table, frame):
        self.target.createDataFrame(frame).write.saveAsTable(table)

    def tables(self):
        return {t.name for t in self.target.catalog.listTables(self.schema) if not t.isTemporary}

    def run(self, script):
        from pyspark.errors import PySparkException

        try:
            for statement in re.split(r";\n", script)[:-1]:
                self.target.sql(statement).collect()
        except PySparkException as error:
            raise ScriptError(str(error)[:3000]) from None


def shop(text=True):
    """Small ratings, with times, baskets and repeated rows, and their items."""
    ratings = random_ratings(3, text=text)
    ratings = pd.concat([ratings, ratings[:9].assign(rating=2.0)], ignore_index=True)
    ratings["at"] = pd.to_datetime(ratings.index * 40_000_250, unit="ms").as_unit("us")
    ratings["order"] = ratings.index % 2
    items = pd.DataFrame(
        {
            "item_id": [text_id(i) if text else i for i in range(11)],
            "title": [f"Café {['red', 'green', 'blue'][i % 3]} no{i % 4}" for i in range(11)],
            "genre": ["it's {{ odd }}" if i % 3 else "plain" for i in range(11)],
        }
    )
    return ratings, items


def shop_events():
    """Typed events with guests and returns, their options, and the same rows without those that
    the returns cancel."""
    rows = shop()[0].rename(columns={"rating": "units"})
    rows["order"] = rows.index // 4
    rows["kind"] = [["View", "addToCart", "purchase", "gift"][i % 4] for i in rows.index]
    rows["user_id"] = rows["user_id"].where(rows["order"] % 5 > 0)
    regretted = rows[:1].assign(user_id=text_id(1), item_id=text_id(7), kind="purchase", units=9.0)
    returned = regretted.assign(units=-9.0, order=999, at=rows["at"].max())
    options = {"rating": "units", "implicit": True, "time": "at", "basket": "order"}
    options |= {"event": "kind", "event_weights": {"gift": 2.5}}
    return (
        pd.concat([rows, regretted.assign(order=998), returned], ignore_index=True),
        options,
        rows,
    )


def shop_rules():
    """Ratings, items, pairs to allow and to deny, and the other rules of a list."""
    ratings, items = shop()
    items = items.assign(margin=items.index % 4 / 2, aisle=items.index % 3)
    pairs = ratings[["user_id"]].drop_duplicates().merge(items[["item_id"]], how="cross")
    rules = {
        "boost": "1 + margin -- by profit",
        "max_per": [("genre", 2), ("aisle", 1)],
        "max_repeats": 1,
    }
    return ratings, items, pairs[pairs.index % 7 > 0], pairs[pairs.index % 5 == 0], rules


@cache
def every_model():
    """Each model that can be exported, with settings that reach the SQL which engines differ in."""
    models = {}
    for name in BUILT_IN:
        try:
            script("reviews", items="things", time="at", basket="order", model=name)
            models[name] = {}
        except recsql.RecsqlError as error:
            assert "needs Python" in str(error)
    return models | {
        "auto": {"columns": "title,genre"},
        "blend": {"models": ["rp3beta", "trending"], "weights": [3, 1]},
        "buy_again": {"half_life": 3},
        "text_knn": {"ngrams": 3, "columns": "title,genre"},
    }


def reference(ratings, items=None, **options):
    """recsql on DuckDB, over the same rows."""
    connection = duckdb.connect()
    for name, frame in {"reviews": ratings, "things": items}.items():
        if frame is not None:
            connection.from_df(frame).create(name)
    described = {} if items is None else {"items": "things"}
    return recsql.connect(connection, schema="recs").use("reviews", **described, **options)


def assert_lists(found, expected):
    """Users' lists, or items' similar items."""
    columns = [*expected.columns.difference(["model", "generated_at"], sort=False)]
    assert {*LIST} <= {*columns} or "other_item_id" in columns
    ids = [column for column in columns if column.endswith("_id")]
    numbers = dict.fromkeys({"score", "raw_score", "similarity"} & {*columns}, float)
    frames = [f[columns].astype(numbers | dict.fromkeys(ids, str)) for f in (found, expected)]
    assert len(expected)
    assert_same(*(f.sort_values([ids[0], "rank"]) for f in frames))
