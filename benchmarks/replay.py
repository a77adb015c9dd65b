"""The very next row: `evaluate(split="replay")` beside a plain count of the newest rows."""

from argparse import Namespace
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

import recsql
from benchmarks import datasets, protocols
from benchmarks.harness import heading, row

_HALF_LIFE_ROWS, _COUNTED_ROWS = 30, 1000


def _log(name: str, *, described: bool = False) -> Callable[[Path], protocols.Data]:
    def read(data: Path) -> protocols.Data:
        rows = pd.read_parquet(data / name / "rows.parquet")[["user_id", "item_id", "rated_at"]]
        return rows, pd.read_parquet(data / name / "items.parquet") if described else None

    return read


LOGS: dict[str, tuple[Callable[[Path], protocols.Data], float | None]] = {
    "deskdrop": (_log("deskdrop"), None),
    "mars-en": (_log("mars-en", described=True), None),
    "shop-clicks": (_log("shop-clicks"), None),
    "movietweetings": (protocols.movietweetings, 7),
    "ml-100k": (protocols.ml_100k, 4),
    "online-retail": (protocols.online_retail, None),
}
"""How each set is read, and its lowest rating that is a like."""


def ndcg(name: str, models: Sequence[str]) -> dict[str, float]:
    """nDCG@10 of these models, and of `popular` and `trending`."""
    read, liked = LOGS[name]
    rows, items = read(datasets.folder())
    with recsql.connect() as db:
        db.load(rows, implicit="rating" not in rows, items=items, fit=False)
        found = db.evaluate(models, split="replay", liked=liked)
    return dict(zip(found["model"], found["ndcg"], strict=True))


def plain_count(name: str) -> float:
    """nDCG@10 of the items with most rows of late, less the user's own. It needs no fit, so it is
    scored on every row of the five windows that the models' rows are drawn from."""
    read, liked = LOGS[name]
    rows = read(datasets.folder())[0].sort_values("rated_at", kind="stable", ignore_index=True)
    is_tested = ~rows.duplicated(["user_id", "item_id"])
    if liked is not None:
        is_tested &= rows["rating"] >= liked
    percent = np.arange(len(rows)) * 100 // len(rows)
    is_tested &= (percent >= 80) & (percent % 4 == 0)
    items, times = pd.factorize(rows["item_id"])[0], rows["rated_at"].to_numpy()
    rows_of = rows.groupby("user_id").indices
    weights, gains = 0.5 ** (np.arange(_COUNTED_ROWS)[::-1] / _HALF_LIFE_ROWS), []
    for place in np.flatnonzero(is_tested):
        end = int(np.searchsorted(times, times[place]))
        counts = np.bincount(items[end - _COUNTED_ROWS : end], weights, items.max() + 1)
        own = np.asarray(rows_of[rows["user_id"][place]])
        counts[items[own[own < end]]] = 0
        rank = (counts >= counts[items[place]]).sum()
        gains.append(1 / np.log2(rank + 1) if rank <= 10 else 0)
    return float(np.mean(gains))


def replay(folder: Path, options: Namespace) -> None:
    models = ("auto", "next_item", "trending")
    heading("nDCG@10", *(f"`{model}`" for model in models), "Plain count")
    for name in LOGS:
        found = ndcg(name, models)
        row([name, *(f"{found[model]:.3f}" for model in models), f"{plain_count(name):.3f}"])
