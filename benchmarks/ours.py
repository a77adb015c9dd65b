"""recsql's jobs. Each clock starts with the ratings in a database file and the imports done."""

import os
import secrets
import shutil
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.optimize  # noqa: F401

import recsql
import recsql.jobs.products.best
import recsql.jobs.products.nearest
import recsql.jobs.products.pair_kernels
import recsql.serving.batch
from benchmarks import datasets
from benchmarks.harness import Result, median_time, timed


def prepare(
    folder: Path,
    train: pd.DataFrame,
    test: pd.DataFrame | None = None,
    items: pd.DataFrame | None = None,
) -> None:
    train.to_parquet(folder / "train.parquet")
    if test is not None:
        test.to_parquet(folder / "test.parquet")
    (folder / "loaded.duckdb").unlink(missing_ok=True)
    with recsql.connect(folder / "loaded.duckdb") as db:
        db.load(train)
        if items is not None:
            db.load_items(items)


def fresh_copy(folder: str) -> Path:
    """On the disk already, or the job's first commit would wait for the copy to be written."""
    path = Path(shutil.copy(Path(folder, "loaded.duckdb"), Path(folder, "work.duckdb")))
    with path.open("r+b") as file:
        os.fsync(file)
    return path


def some_users(db: recsql.Database, count: int) -> list[Any]:
    users = db.sql("select distinct user_id from ratings order by 1")["user_id"].tolist()
    return list(users[:: max(len(users) // count, 1)])


def predict(folder: str, name: str) -> Result:
    test, path = pd.read_parquet(Path(folder, "test.parquet")), fresh_copy(folder)

    def job() -> pd.DataFrame:
        with recsql.connect(path) as db:
            return db.model(name).fit().predict_many(test)

    seconds, found = timed(job)
    return {"seconds": seconds, "accuracy": datasets.rmse(found["score"], test)}


def lists(folder: str, name: str, repeats: bool = False) -> Result:
    test, path = pd.read_parquet(Path(folder, "test.parquet")), fresh_copy(folder)

    def job() -> Any:
        with recsql.connect(path, memory_limit="2GB") as db:
            return timed(lambda: db.model(name).fit().rank_all(10, include_rated=repeats or None))

    seconds, (connected, found) = timed(job)
    accuracy = datasets.ndcg(found, test, found["user_id"])
    return {"seconds": seconds, "connected": connected, "accuracy": accuracy}


def postgres_lists(folder: str, url: str, schema: str, compute: str) -> Result:
    """From a table of the user's to a table of lists."""
    with recsql.connect(url, schema=f"{schema}_{compute}") as db:
        db.use(f"{schema}.reviews")

    def job() -> None:
        with recsql.connect(url, schema=f"{schema}_{compute}", compute=compute) as db:
            db.model("rp3beta").fit().rank_all(10, into="recommendations")

    seconds, _ = timed(job)
    with recsql.connect(url, schema=f"{schema}_{compute}") as db:
        found = db.sql("select user_id, rank, item_id from recommendations")
        db.uninstall()
    test = pd.read_parquet(Path(folder, "test.parquet"))
    return {"seconds": seconds, "accuracy": datasets.ndcg(found, test, found["user_id"])}


def one_list(folder: str, name: str, fit: bool) -> Result:
    with recsql.connect(fresh_copy(folder)) as db:
        model = db.model(name).fit() if fit else db.model(name)
        users = some_users(db, 150 if fit else 20)
        return {"seconds": median_time(model.rank, users)}


def nightly(folder: str, name: str) -> Result:
    with recsql.connect(fresh_copy(folder), memory_limit="2GB") as db:
        fitting, model = timed(db.model(name).fit)
        listing, _ = timed(lambda: model.rank_all(into="recommendations"))
    return {"seconds": fitting + listing, "fit": fitting}


def neighbours(path: str, url: str = "", name: str = "text_knn") -> Result:
    """The accuracy is the mean similarity of the ten nearest items that were found."""
    items, file = pd.read_parquet(path), Path(path).with_suffix(".duckdb")
    file.unlink(missing_ok=True)
    schema = f"benchmark_{secrets.token_hex(4)}" if url else None
    with recsql.connect(url or file, schema=schema, memory_limit="2GB") as db:
        try:
            db.load_items(items)
            seconds, model = timed(db.model(name).fit)
            sample = items["item_id"][:: len(items) // 100]
            found = [model.similar(item)["similarity"].sum() / 10 for item in sample]
        finally:
            db.uninstall(delete_ratings=True)
    return {"seconds": seconds, "accuracy": float(np.mean(found))}


def classify(folder: str) -> Result:
    train, test = (pd.read_parquet(Path(folder, f"{part}.parquet")) for part in ("train", "test"))
    with recsql.connect() as db:
        db.load_items(train.assign(item_id=range(len(train)), title=""))
        seconds, found = timed(
            lambda: db.classifier("spam", "items", min_df=3).predict(test["text"])
        )
    return {"seconds": seconds, "accuracy": float((found["label"] == test["label"]).mean())}
