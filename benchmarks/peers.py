"""The peers' jobs. Each clock starts with the ratings in a DataFrame and the imports done."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks import datasets
from benchmarks.harness import Result, median_time, timed

_FOR_LISTS: dict[str, Any] = {"feedback": "implicit", "save_nbrs": 100}


def _rows(folder: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    return pd.read_parquet(Path(folder, "train.parquet")), pd.read_parquet(
        Path(folder, "test.parquet")
    )


def _surprise(name: str) -> Any:
    import surprise

    def fit(train: pd.DataFrame) -> Any:
        scale = (train["rating"].min(), train["rating"].max())
        rows = surprise.Dataset.load_from_df(train, surprise.Reader(rating_scale=scale))
        kinds = {
            "SlopeOne": surprise.SlopeOne(),
            "KNN": surprise.KNNBasic(sim_options={"user_based": False}, verbose=False),
            "SVD": surprise.SVD(random_state=0),
        }
        return kinds[name].fit(rows.build_full_trainset())

    return fit


def surprise_predict(folder: str, name: str) -> Result:
    """Also times one user's top 10 from the fitted model."""
    (train, test), fit = _rows(folder), _surprise(name)
    fitting, model = timed(lambda: fit(train))
    seconds, found = timed(lambda: model.test(list(test.itertuples(index=False))))
    items = set(train["item_id"])
    seen = train.groupby("user_id")["item_id"].agg(set)

    def top(user: int) -> list[Any]:
        return sorted(items - seen[user], key=lambda item: -model.predict(user, item).est)[:10]

    return {
        "seconds": fitting + seconds,
        "accuracy": datasets.rmse([prediction.est for prediction in found], test),
        "one_list": median_time(top, seen.index[:: len(seen) // 20]),
    }


def _lenskit(name: str, ranks: bool, **settings: Any) -> Any:
    from lenskit import knn, pipeline
    from lenskit.data import from_interactions_df

    def fit(train: pd.DataFrame) -> Any:
        scorer = getattr(knn, f"{name}Scorer")(**settings)
        built = pipeline.topn_pipeline(scorer, n=10) if ranks else pipeline.predict_pipeline(scorer)
        built.train(from_interactions_df(train))
        return built

    return fit


def lenskit_predict(folder: str, name: str) -> Result:
    from lenskit import batch

    (train, test), fit = _rows(folder), _lenskit(name, False)
    seconds, found = timed(lambda: batch.predict(fit(train), test, n_jobs=1).to_df())
    scores = test.merge(found[["user_id", "item_id", "score"]], how="left")["score"]
    scores = scores.fillna(train["rating"].mean()).clip(
        train["rating"].min(), train["rating"].max()
    )
    return {"seconds": seconds, "accuracy": datasets.rmse(scores, test)}


def lenskit_lists(folder: str) -> Result:
    from lenskit import batch

    (train, test), fit = _rows(folder), _lenskit("ItemKNN", True, **_FOR_LISTS)
    users = train["user_id"].unique()
    seconds, lists = timed(lambda: batch.recommend(fit(train), users, 10, n_jobs=1).to_df())
    return {"seconds": seconds, "accuracy": datasets.ndcg(lists, test, users)}


def lenskit_one_list(folder: str) -> Result:
    from lenskit import recommend

    train, _ = _rows(folder)
    model, users = (
        _lenskit("ItemKNN", True, **_FOR_LISTS)(train),
        np.sort(train["user_id"].unique()),
    )
    return {
        "seconds": median_time(lambda user: recommend(model, user, 10), users[:: len(users) // 300])
    }


def _implicit(name: str, repeats: bool = False) -> Callable[[pd.DataFrame], pd.DataFrame]:
    import implicit
    import scipy.sparse
    import threadpoolctl

    threadpoolctl.threadpool_limits(1, "blas")  # as implicit asks
    kinds = {
        "als": lambda: implicit.als.AlternatingLeastSquares(random_state=0),
        "tuned": lambda: implicit.als.AlternatingLeastSquares(factors=35, random_state=0),
        "cosine": implicit.nearest_neighbours.CosineRecommender,
    }

    def lists(train: pd.DataFrame) -> pd.DataFrame:
        (rows, users), (columns, items) = (pd.factorize(train[c]) for c in ("user_id", "item_id"))
        matrix = scipy.sparse.csr_matrix((np.ones(len(train), np.float32), (rows, columns)))
        model = kinds[name]()
        model.fit(matrix, show_progress=False)
        best, _ = model.recommend(
            np.arange(len(users)), matrix, N=10, filter_already_liked_items=not repeats
        )
        ranks = np.tile(np.arange(1, 11), len(users))
        return pd.DataFrame(
            {"user_id": users.repeat(10), "item_id": items[best.ravel()], "rank": ranks}
        )

    return lists


def implicit_lists(folder: str, name: str, repeats: bool = False) -> Result:
    (train, test), make = _rows(folder), _implicit(name, repeats)
    seconds, lists = timed(lambda: make(train))
    return {"seconds": seconds, "accuracy": datasets.ndcg(lists, test, train["user_id"])}


def postgres_lists(folder: str, url: str, schema: str) -> Result:
    import psycopg  # noqa: F401
    import sqlalchemy

    (train, test), make = _rows(folder), _implicit("cosine")

    def job() -> pd.DataFrame:
        engine = sqlalchemy.create_engine(sqlalchemy.make_url(url).set("postgresql+psycopg"))
        lists = make(pd.read_sql(f"select user_id, item_id from {schema}.reviews", engine))
        lists.to_sql("recommendations", engine, schema=schema, if_exists="replace", index=False)
        return lists

    seconds, lists = timed(job)
    return {"seconds": seconds, "accuracy": datasets.ndcg(lists, test, train["user_id"])}


def sklearn_neighbours(path: str) -> Result:
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.neighbors import NearestNeighbors

    items = pd.read_parquet(path)

    def job() -> Any:
        vectors = TfidfVectorizer().fit_transform(
            items.drop(columns="item_id").agg(" ".join, axis=1)
        )
        return (
            NearestNeighbors(n_neighbors=50, metric="cosine", n_jobs=-1).fit(vectors).kneighbors()
        )

    seconds, (distances, _) = timed(job)
    return {"seconds": seconds, "accuracy": float(1 - distances[:: len(items) // 100, :10].mean())}


def sklearn_vectors(path: str, metric: str) -> Result:
    from sklearn.neighbors import NearestNeighbors
    from sklearn.preprocessing import normalize

    given = np.stack(pd.read_parquet(path)["embedding"].tolist())

    def job() -> Any:
        search = NearestNeighbors(n_neighbors=50, metric=metric, algorithm="brute")
        return search.fit(normalize(given)).kneighbors()

    seconds, (distances, _) = timed(job)
    cosines = 1 - distances if metric == "cosine" else 1 - distances**2 / 2
    return {"seconds": seconds, "accuracy": float(cosines[:: len(given) // 100, :10].mean())}


def sklearn_classify(folder: str) -> Result:
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.naive_bayes import BernoulliNB
    from sklearn.pipeline import make_pipeline

    train, test = _rows(folder)
    model = make_pipeline(TfidfVectorizer(min_df=3), BernoulliNB())
    seconds, labels = timed(lambda: model.fit(train["text"], train["label"]).predict(test["text"]))
    return {"seconds": seconds, "accuracy": float((labels == test["label"]).mean())}
