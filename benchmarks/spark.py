"""What a job costs inside Spark, and how that grows: figures for docs/warehouses.md."""

import os
import secrets
from argparse import Namespace
from functools import partial
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pandas as pd

import recsql
from benchmarks import datasets, synthetic
from benchmarks.harness import duration, heading, row, timed

_ROWS_PER_USER, _N_ITEMS = 20, 10_000
_MLLIB_LISTS = """
    select user_id, item_id, row_number() over (partition by user_id order by rating desc) as rank
    from (select user_id, inline(recommendations) from best) as best
    left anti join {table} using (user_id, item_id)"""
# Reads Spark's event log.
_TASK_FIGURES = """
    with tasks as (
        select
            json ->> 'Stage ID' as stage,
            (json -> 'Task Metrics' ->> 'Executor Run Time')::bigint as milliseconds,
            (json -> 'Task Metrics' ->> 'Result Size')::bigint as to_driver,
            (json -> 'Task Metrics' -> 'Shuffle Write Metrics' ->> 'Shuffle Bytes Written')::bigint
                as shuffled
        from read_ndjson_objects(?, maximum_object_size = 500000000)
        where (json ->> 'Event') = 'SparkListenerTaskEnd'
    ), stages as (
        select
            sum(milliseconds) as milliseconds, max(milliseconds) as longest,
            sum(to_driver) as to_driver, sum(shuffled) as shuffled
        from tasks group by stage
    )
    select max(longest) / sum(milliseconds), max(to_driver), sum(shuffled), max(shuffled)
    from stages"""


def session(folder: Path, master: str, settings: dict[str, str]) -> Any:
    """A Spark session that keeps its tables in the folder."""
    from pyspark.sql import SparkSession

    usual = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.memory": "4g",
        "spark.sql.warehouse.dir": str(folder / "warehouse"),
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    return SparkSession.builder.master(master).config(map={**usual, **settings}).getOrCreate()


def _mllib_lists(spark: Any, table: str, depth: int) -> None:
    """Implicit ALS of rank 32. It cannot leave out a user's own items, so they are dropped from
    the `depth` best. With a depth of 10 they stay in."""
    from pyspark.ml.recommendation import ALS

    als = ALS(rank=32, implicitPrefs=True, userCol="user_id", itemCol="item_id", seed=0)
    best = als.fit(spark.table(table)).recommendForAllUsers(depth)
    best.createOrReplaceTempView("best")
    lists = best.selectExpr("user_id", "inline(recommendations)")
    if depth > 10:
        lists = spark.sql(_MLLIB_LISTS.format(table=table)).where("rank <= 10")
    lists.write.mode("overwrite").saveAsTable("mllib_lists")


def _our_lists(spark: Any, table: str, model: str) -> float:
    db = recsql.connect(spark, schema=f"recs_{secrets.token_hex(4)}").use(table)
    return timed(lambda: db.model(model).fit().rank_all(into="recommendations"))[0]


def against_mllib(folder: Path, options: Namespace) -> None:
    """A fit and everyone's lists into a table. Each job runs twice, and the second is timed."""
    spark = session(folder, "local[*]", {"spark.sql.shuffle.partitions": "4"})
    train, _ = datasets.split(datasets.read(options.data))
    train.to_parquet(folder / "train.parquet", index=False)
    spark.read.parquet(str(folder / "train.parquet")).write.saveAsTable("reviews")
    heading("Fit and lists on Spark", "Time", "MLlib's time over this")
    theirs = 0.0
    for depth, label in {100: "dropped from its best 100", 10: "left in"}.items():
        _, seconds = (timed(partial(_mllib_lists, spark, "reviews", depth))[0] for _ in range(2))
        theirs = theirs or seconds
        row([f"MLlib's ALS, own items {label}", duration(seconds), f"{theirs / seconds:.2f}"])
    for model in ("rp3beta", "auto"):
        _, seconds = (_our_lists(spark, "reviews", model) for _ in range(2))
        row([f"`{model}`", duration(seconds), f"{theirs / seconds:.2f}"])
    spark.stop()


def _lopsided(n_rows: int) -> pd.DataFrame:
    """A year of purchases. Every second user has one best-seller, and a bot has 5% of the rows."""
    n_users, n_by_bot = n_rows // _ROWS_PER_USER, n_rows // 20
    fans = pd.DataFrame({"user_id": np.arange(0, n_users, 2), "item_id": _N_ITEMS})
    bot = pd.DataFrame({"user_id": n_users, "item_id": np.arange(n_by_bot) % _N_ITEMS})
    usual = synthetic.ratings(n_rows - len(fans) - n_by_bot, n_users, _N_ITEMS)
    seconds = np.random.default_rng(0).integers(365 * 86_400, size=n_rows)
    times = (np.datetime64("2025-01-01", "s") + seconds).astype("datetime64[us]")
    return pd.concat([usual.drop(columns="rating"), fans, bot]).assign(rated_at=times)


def _let_executors_start(folder: Path) -> None:
    """Executors keep their files under SPARK_HOME, which should not be the installed package."""
    import pyspark

    (home := folder / "spark").mkdir()
    for part in ("bin", "jars", "python"):
        (home / part).symlink_to(Path(pyspark.__file__).with_name(part))
    os.environ.update(SPARK_HOME=str(home), SPARK_LOCAL_IP="127.0.0.1", SPARK_SCALA_VERSION="2.13")


def scaling(folder: Path, options: Namespace) -> None:
    """`auto` on two executor processes, with Spark's default number of shuffle partitions."""
    _let_executors_start(folder)
    heading(
        *("Rows", "Fit and lists", "Longest task's share", "Most to the driver at once"),
        *("Shuffled", "Largest shuffle"),
    )
    for n_rows in (10**6, 10**7):
        (log := folder / f"log_{n_rows}").mkdir()
        _lopsided(n_rows).to_parquet(folder / "rows.parquet", index=False, row_group_size=250_000)
        settings = {
            "spark.executor.memory": "6g",
            "spark.eventLog.enabled": "true",
            "spark.eventLog.dir": str(log),
            "spark.eventLog.compress": "false",
            "spark.eventLog.rolling.enabled": "false",
        }
        spark = session(folder, "local-cluster[2,1,6144]", settings)
        spark.read.parquet(str(folder / "rows.parquet")).createOrReplaceTempView("orders")
        seconds = _our_lists(spark, "orders", "auto")
        spark.stop()
        ((share, *sizes),) = duckdb.execute(_TASK_FIGURES, [f"{log}/*"]).fetchall()
        megabytes = (f"{size / 1e6:,.0f} MB" for size in sizes)
        row([f"{n_rows:,}", duration(seconds), f"{share:.1%}", *megabytes])
