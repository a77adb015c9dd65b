"""Every model's accuracy with its default settings."""

import statistics
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import recsql
from benchmarks import datasets
from benchmarks.harness import heading, row
from benchmarks.protocols import PROTOCOLS

RATED = ("ml-100k", "ml-1m", "ml-latest-small", "movietweetings", "sushi")


def rmse(name: str, models: dict[str, dict[str, Any]]) -> dict[str, float]:
    """On ML-100K the mean of its five folds, elsewhere the 80/20 split."""
    rows, found = datasets.read(name), []
    for train, test in datasets.folds(rows) if name == "ml-100k" else [datasets.split(rows)]:
        with recsql.connect() as db:
            db.load(train)
            scores = {
                m: db.model(m, **s).fit().predict_many(test)["score"] for m, s in models.items()
            }
            found.append({model: datasets.rmse(scores[model], test) for model in models})
    return {model: statistics.fmean(fold[model] for fold in found) for model in models}


def ndcg(name: str, models: Sequence[str]) -> dict[str, float]:
    """Under one of the `PROTOCOLS`. A model that learns sees only the training rows."""
    protocol = PROTOCOLS[name]
    train, relevant, items = protocol.load(datasets.folder())
    with recsql.connect() as db:
        db.load(train, implicit="rating" not in train, items=items)
        users, found = relevant["user_id"].unique(), {}
        for model in models:
            lists = db.model(model).fit().rank_all(users=users, include_rated=protocol.repeats)
            found[model] = datasets.ndcg(lists, relevant, users)
    return found


def cold_start() -> tuple[float, float]:
    """nDCG@10 of text_knn, and of a random order, among a tenth of the movies with no ratings."""
    rows, rng = datasets.read("ml-latest-small"), np.random.default_rng(0)
    movies = pd.read_csv(datasets.folder() / "ml-latest-small" / "movies.csv")
    cold = movies["movieId"][rng.random(len(movies)) < 0.1].to_numpy()
    train, test = rows[~rows["item_id"].isin(cold)], rows[rows["item_id"].isin(cold)]
    with recsql.connect() as db:
        db.load(train)
        db.load_items(movies)
        lists = db.model("text_knn", columns=["title", "genres"]).rank_all(candidates=cold)
    shuffled = pd.DataFrame(
        [
            (u, i, r)
            for u in set(train["user_id"])
            for r, i in enumerate(rng.permutation(cold)[:10], 1)
        ],
        columns=["user_id", "item_id", "rank"],
    )
    return datasets.ndcg(lists, test, train["user_id"]), datasets.ndcg(
        shuffled, test, train["user_id"]
    )


def since_the_fit() -> dict[str, list[float]]:
    """RMSE of `factors` and nDCG@10 of `als` for a tenth of ML-1M's users, who came after the fit:
    at once, and after a refit."""
    train, test = datasets.split(datasets.read("ml-1m"))
    new, test = train["user_id"] % 10 == 0, test[test["user_id"] % 10 == 0]
    users, found = test["user_id"].unique(), {}
    with recsql.connect() as db:
        db.load(train[~new])
        factors, als = db.model("factors").fit(), db.model("als").fit()
        db.load(train[new], fit=False)
        for when in ("at once", "refitted"):
            if when == "refitted":
                factors, als = factors.fit(), als.fit()
            found[when] = [
                datasets.rmse(factors.predict_many(test)["score"], test),
                datasets.ndcg(als.rank_all(users=users), test[test["rating"] >= 4], users),
            ]
    return found


def accuracy(folder: Path, options: Namespace) -> None:
    predictors = ["blend", "factors", "residual_knn", "baseline"]
    predictors += ["slope_one", "item_knn", "user_knn"]
    heading("RMSE", *(f"`{model}`" for model in predictors))
    for name in RATED:
        row([name, *(f"{v:.4f}" for v in rmse(name, {m: {} for m in predictors}).values())])
    rankers = ("auto", "rp3beta", "next_item", "trending", "popular", "cooccurrence", "als", "ease")
    heading("nDCG@10", *(f"`{model}`" for model in rankers))
    for name in PROTOCOLS:
        # The other catalogues have 9,000 items or more, which take minutes to invert.
        small = name.startswith(("ml-100k", "ml-1m", "online-retail", "sushi"))
        found = ndcg(name, rankers if small else rankers[:-1])
        row([name, *(f"{found[m]:.3f}" if m in found else "" for m in rankers)])
    heading("New users", "`factors`, RMSE", "`als`, nDCG@10")
    for when, figures in since_the_fit().items():
        row([when, *(f"{figure:.4f}" for figure in figures)])
    print("\nNew movies: `text_knn` {:.3f}, a random order {:.3f}.".format(*cold_start()))
