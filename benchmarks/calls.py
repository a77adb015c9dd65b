"""Every other call, on a small and a large data set."""

import warnings
from argparse import Namespace
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd

import recsql
from benchmarks import datasets, ours
from benchmarks.harness import duration, heading, median_time, row, timed


def _usual(call: Callable[[], Any]) -> float:
    first, _ = timed(call)
    return first if first > 0.5 else median_time(lambda _: call(), range(5))


def _lateral(db: recsql.Database, name: str, label: str) -> tuple[str, str]:
    users = ours.some_users(db, 100)[:100]
    query = f"select r.* from (select unnest({users}) as id) as c, lateral {name}_rank(c.id) as r"
    lateral, batch = (
        _usual(lambda: db.sql(query)),
        _usual(lambda: db.model(name).rank_all(users=users)),
    )
    return (
        f"`{name}_rank` under `lateral`, 100 users, {label} (against `rank_all`)",
        f"{duration(lateral)} ({lateral / batch:.1f}x)",
    )


def _views(db: recsql.Database) -> Iterator[tuple[str, str]]:
    for view, kind in (
        ("item_deviations", "item"),
        ("item_similarities", "item"),
        ("user_similarities", "user"),
    ):

        def seconds(where: str, view: str = view) -> float:
            return _usual(lambda: db.sql(f"select sum(columns(*)) from {view} where {where}"))

        one = max(seconds(f"{column} = 42") for column in (f"{kind}_id", f"other_{kind}_id"))
        yield f"`{view}` for one id (whole view)", f"{duration(one)} ({duration(seconds('true'))})"


def _measure(folder: Path, name: str) -> Iterator[tuple[str, str]]:
    rows, file = datasets.read(name), folder / f"{name}.csv"
    rows.to_csv(file, index=False)
    items = pd.DataFrame({"item_id": rows["item_id"].unique()})
    with recsql.connect(folder / f"{name}.duckdb") as db:
        yield "`load` a CSV file", duration(timed(lambda: db.load(file))[0])
        db.load_items(items.assign(title="title", shelf=items["item_id"] % 20))
        yield from _views(db)
        walks = db.model("rp3beta")
        predictor = db.model("residual_knn", **db.model("residual_knn").settings)
        live: dict[str, Callable[[], Any]] = {
            "`slope_one_predict`, no fit": lambda: db.sql(
                "select * from slope_one_predict(42, 50)"
            ),
            "`residual_knn`: `predict`, no fit": lambda: predictor.predict(42, 50),
            "`rp3beta`: `similar`, no fit": lambda: walks.similar(50),
            "`rp3beta`: `rank`, no fit": lambda: walks.rank(42),
        }
        yield from ((label, duration(_usual(call))) for label, call in live.items())
        yield "The first `rank` after `load`", duration(timed(lambda: db.rank(42))[0])
        yield from (
            _lateral(db, model, "no fit") for model in ("slope_one", "item_knn", "user_knn")
        )
        for model in ("auto", "rp3beta", "residual_knn", "item_knn"):
            db.model(model).fit()
            yield _lateral(db, model, "fitted")
        fitted: dict[str, Callable[[], Any]] = {
            "`predict`": lambda: db.predict(42, 50),
            "`rp3beta_rank` from SQL": lambda: db.sql("select * from rp3beta_rank(42)"),
            "`auto_rank` from SQL": lambda: db.sql("select * from auto_rank(42)"),
            "`rank`": lambda: db.rank(42),
            "`rank` with `history`": lambda: db.rank(history={50: 5, 1: 4, 260: 3}),
            "`rank` with `where` and `max_per`": lambda: db.rank(
                42, where="shelf < 9", max_per=("shelf", 2)
            ),
            "`rank` with 1,000 `candidates`": lambda: db.rank(42, candidates=range(1000)),
            "`similar`": lambda: db.similar(50),
            "`similar` with `where`": lambda: db.similar(50, where="shelf < 9"),
            "`rank` with `reasons`": lambda: db.rank(42, reasons=True),
            "`rank` with `offset=10`": lambda: db.rank(42, offset=10),
            "`rank` with `exclude_events`": lambda: db.rank(42, exclude_events=["purchase"]),
            "`auto_rank_for` from SQL": lambda: db.sql("select * from auto_rank_for([50, 1, 260])"),
            "`auto_audience` from SQL": lambda: db.sql("select * from auto_audience(50)"),
            "`rank_all` of 12": lambda: db.rank_all(12),
            "`rank_all` of 12 with `reasons`": lambda: db.rank_all(12, reasons=True),
            "`similar_all` of 12": lambda: db.similar_all(12),
            "`explain`": lambda: db.explain(42, 50),
            "`audience`": lambda: db.audience(50),
            "`rp3beta`: `rank_all` with `where`": lambda: walks.rank_all(where="shelf < 3"),
            "`rp3beta`: the same and `max_per`": lambda: walks.rank_all(
                where="shelf < 3", max_per=("shelf", 2)
            ),
            "`rank_all` with `where`": lambda: db.rank_all(where="shelf < 3"),
            "The same and `max_per`": lambda: db.rank_all(where="shelf < 3", max_per=("shelf", 2)),
            "`rate`": lambda: db.rate(42, 50, 4),
            "`status`": db.status,
            "`evaluate`, default models": db.evaluate,
        }
        yield from ((label, duration(_usual(call))) for label, call in fitted.items())


def calls(folder: Path, options: Namespace) -> None:
    warnings.simplefilter("ignore", recsql.RecsqlWarning)
    small, large = (dict(_measure(folder, name)) for name in ("ml-100k", "ml-1m"))
    heading("Call", "ML-100K", "ML-1M")
    for label in small:
        row([label, small[label], large[label]])
