"""The default models and rp3beta on large, wide, lopsided and UUID data, under a memory limit."""

from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from benchmarks import ours, synthetic
from benchmarks.harness import duration, heading, row, run

_RANKERS, _PREDICTOR = ("auto", "rp3beta"), ("residual_knn",)
_ALL = _RANKERS + _PREDICTOR


def _cases() -> Iterator[tuple[str, pd.DataFrame, tuple[str, ...]]]:
    small = synthetic.ratings(10**6, 7_000, 10_000)
    yield "1 million: 7,000 users, 10,000 items", small, _ALL
    yield "The same with UUID text ids", synthetic.with_uuids(small), _RANKERS
    yield "10 million: 70,000 users, 10,000 items", synthetic.ratings(10**7, 70_000, 10_000), _ALL
    wide = synthetic.ratings(2 * 10**6, 100_000, 200_000)
    heavy = synthetic.with_heavy_user(wide, 50_000)
    label = "2 million interactions: 100,000 users, 200,000 items"
    yield label, wide.drop(columns="rating"), _RANKERS
    yield "The same and a user with 50,000 items", heavy.drop(columns="rating"), _RANKERS[1:]
    yield "The last, with ratings", heavy, _PREDICTOR


def scale(folder: Path, options: Namespace) -> None:
    heading(
        "Data", "Model", "Fit", "Fit and `rank_all(into=…)`", "Against the first", "Peak memory"
    )
    first: dict[str, float] = {}
    for label, rows, models in _cases():
        ours.prepare(folder, rows)
        for name in models:
            result = run("ours.nightly", folder, name)
            ratio = result["seconds"] / first.setdefault(name, result["seconds"])
            times = map(duration, (result["fit"], result["seconds"]))
            row([label, f"`{name}`", *times, f"{ratio:.2f}x", f"{result['megabytes']:,} MB"])
