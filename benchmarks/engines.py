"""rp3beta on each engine."""

import secrets
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

import recsql
from benchmarks import datasets, ours
from benchmarks.harness import duration, heading, median_time, row, timed
from benchmarks.spark import session


def _databases(folder: Path, options: Namespace) -> Iterator[tuple[str, recsql.Database]]:
    yield "DuckDB", recsql.connect(ours.fresh_copy(str(folder)))
    if options.postgres:
        db = recsql.connect(options.postgres, schema=f"benchmark_{secrets.token_hex(4)}")
        db.load(folder / "train.parquet")
        yield "PostgreSQL", db
    spark = session(folder, "local[*]", {"spark.sql.shuffle.partitions": "8"})
    spark.read.parquet(str(folder / "train.parquet")).write.saveAsTable("reviews")
    yield "Spark, local", recsql.connect(spark, schema="recs").use("reviews")
    spark.stop()


def engines(folder: Path, options: Namespace) -> None:
    train, _ = datasets.split(datasets.read(options.data))
    ours.prepare(folder, train.reset_index(drop=True))
    heading("Engine", "Fit", "One user's top 10", "`rank_all(into=…)`")
    for label, db in _databases(folder, options):
        fitting, model = timed(db.model("rp3beta").fit)
        one = median_time(model.rank, ours.some_users(db, 5 if "Spark" in label else 300))
        listing, _ = timed(lambda: model.rank_all(into="recommendations"))  # noqa: B023
        row([label, *map(duration, (fitting, one, listing))])
        db.uninstall(delete_ratings=True)
