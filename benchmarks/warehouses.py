"""What each route into a warehouse costs: the figures at the top of docs/warehouses.md."""

import secrets
from argparse import Namespace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

import recsql
from benchmarks import datasets
from benchmarks.harness import duration, heading, local_spark, row, timed
from recsql import export

_COLUMNS = {"implicit": True, "rating": "units", "time": "bought_at", "basket": "invoice"}


def _retail() -> tuple[pd.DataFrame, pd.DataFrame]:
    """The order lines of online-retail from August 2011, and the products."""
    lines = pd.read_parquet(datasets.folder() / "online-retail/orders.parquet")
    names = {"CustomerID": "user_id", "StockCode": "item_id", "Quantity": "units"}
    names |= {"InvoiceDate": "bought_at", "InvoiceNo": "invoice", "Description": "title"}
    lines = lines[lines["InvoiceDate"] >= "2011-08-01"][list(names)].rename(columns=names)
    products = lines[["item_id", "title"]].dropna().drop_duplicates("item_id")
    return lines.drop(columns="title").astype({"user_id": "Int64"}), products


def create_shop(connection: Any, schema: str) -> None:
    columns = {
        "lines": "user_id bigint, item_id text, units int, bought_at timestamp, invoice text",
        "products": "item_id text, title text",
    }
    connection.execute(f"create schema {schema}")
    for (name, types), rows in zip(columns.items(), _retail(), strict=True):
        connection.execute(f"create table {schema}.{name} ({types})")
        with connection.cursor().copy(f"copy {schema}.{name} from stdin (format csv)") as copy:
            copy.write(rows.to_csv(index=False, header=False))
        connection.execute(f"analyze {schema}.{name}")


def exported(folder: Path, options: Namespace) -> None:
    """An exported `auto` on PostgreSQL, against recsql's own job on the same table."""
    if not options.postgres:
        return
    import psycopg

    schema = f"benchmark_{secrets.token_hex(4)}"
    source: dict[str, Any] = {"table": f"{schema}.lines", "items": f"{schema}.products", **_COLUMNS}
    with psycopg.connect(options.postgres, autocommit=True) as connection:
        create_shop(connection, schema)
        try:
            with recsql.connect(options.postgres, schema=schema) as db:
                db.use(**source)
                local, _ = timed(lambda: db.model("auto").fit().rank_all(into="lists"))
                heading("`auto` on PostgreSQL", "Time", "Times the job's", "Lines of a package")
                row(["recsql's job: fit and lists", duration(local), 1, ""])
                for label, fitted in {"built-in weights": None, "`weights_from`": db}.items():
                    given: dict[str, Any] = {"dialect": "postgres", "weights_from": fitted}
                    text = export.script(**source, **given, schema=schema)
                    seconds, _ = timed(partial(connection.execute, text.encode()))
                    files = export.dbt(folder, **source, **given).rglob("*.*")
                    n_lines = sum(len(file.read_bytes().splitlines()) for file in files)
                    row([f"Script, {label}", duration(seconds), f"{seconds / local:.1f}", n_lines])
        finally:
            connection.execute(f"rollback; drop schema {schema} cascade")


def mllib_lists(spark: Any, table: str) -> None:
    """Implicit ALS of rank 32, and each user's 10 best items. It cannot leave out their own, and
    listing enough to drop those afterwards takes several times as long, so they stay in."""
    from pyspark.ml.recommendation import ALS

    als = ALS(rank=32, implicitPrefs=True, userCol="user_id", itemCol="item_id", seed=0)
    best = als.fit(spark.table(table)).recommendForAllUsers(10)
    lists = best.selectExpr("user_id", "inline(recommendations)")
    lists.write.mode("overwrite").saveAsTable("mllib_lists")


def recsql_lists(spark: Any, table: str, model: str) -> float:
    db = recsql.connect(spark, schema=f"recs_{secrets.token_hex(4)}").use(table)
    return timed(lambda: db.model(model).fit().rank_all(into="recommendations"))[0]


def on_spark(folder: Path, options: Namespace) -> None:
    """A fit and everyone's lists into a table, against MLlib's ALS, in a warm session."""
    spark = local_spark(folder, shuffle_partitions=4)
    train, _ = datasets.split(datasets.read(options.data))
    train.to_parquet(folder / "train.parquet", index=False)
    spark.read.parquet(str(folder / "train.parquet")).write.saveAsTable("reviews")
    spark.sql("create table few as select * from reviews where user_id % 20 = 0")
    mllib_lists(spark, "few")
    recsql_lists(spark, "few", "rp3beta")
    theirs, _ = timed(lambda: mllib_lists(spark, "reviews"))
    heading("Fit and lists on Spark", "Time", "MLlib's time over this")
    row(["MLlib's ALS", duration(theirs), 1])
    for model in ("rp3beta", "auto"):
        ours = recsql_lists(spark, "reviews", model)
        row([f"`{model}`", duration(ours), f"{theirs / ours:.2f}"])
    spark.stop()
