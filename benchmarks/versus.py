"""Whole jobs beside Surprise, LensKit, implicit and scikit-learn."""

import secrets
import subprocess
import sys
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import datasets, ours, protocols, synthetic
from benchmarks.harness import Result, duration, heading, median_time, middle, row, run

_PREDICTORS = [
    ("slope_one", "Surprise SlopeOne", "surprise_predict", "SlopeOne"),
    ("item_knn", "Surprise KNNBasic, items", "surprise_predict", "KNN"),
    ("residual_knn", "LensKit ItemKNN", "lenskit_predict", "ItemKNN"),
    ("user_knn", "LensKit UserKNN", "lenskit_predict", "UserKNN"),
    ("factors", "Surprise SVD", "surprise_predict", "SVD"),
]
_ALS = ("implicit ALS", "implicit_lists", "als")
_TUNED_ALS = ("implicit ALS, 35 factors", "implicit_lists", "tuned")
_COSINE = ("implicit cosine kNN", "implicit_lists", "cosine")
_RANKERS: dict[str, list[tuple[str, ...]]] = {
    "rp3beta": [_COSINE, _ALS, _TUNED_ALS, ("LensKit ItemKNN, 100 saved", "lenskit_lists")],
    "als": [_ALS, _TUNED_ALS],
}
_PROTOCOLS = list(protocols.PROTOCOLS)[:7]
_COLUMNS = ("Job", "recsql", "Against", "Its figures", "Speed ratio")


def _figures(result: Result) -> str:
    memory = f", {result['megabytes']:,} MB" if "megabytes" in result else ""
    accuracy = f", {result['accuracy']:.4f}" if "accuracy" in result else ""
    return duration(result["seconds"]) + memory + accuracy


def _compare(job: str, mine: Result, peer: str, theirs: Result) -> None:
    ratio = theirs["seconds"] / mine["seconds"]
    row([job, _figures(mine), peer, _figures(theirs), f"{ratio:.{1 if ratio >= 2 else 2}f}x"])


def _repeated(options: Namespace, job: str, *arguments: object) -> Result:
    """The median of several runs: one of a job over five seconds, and three times as many as usual
    of a job under two, whose time varies the most."""
    python = options.lenskit_python if "lenskit" in job else sys.executable
    results = [run(job, *arguments, python=python)]
    first = results[0]["seconds"]
    for _ in range(1, 1 if first > 5 else options.repeat * (3 if first < 2 else 1)):
        results.append(run(job, *arguments, python=python))
    return middle(results)


_MEASURED: dict[tuple[object, ...], Result] = {}


def _on_split(folder: Path, options: Namespace) -> Callable[..., Result]:
    """Start a table of jobs on the data set's 80/20 split. None is measured twice."""
    ours.prepare(folder, *datasets.split(datasets.read(options.data)))
    heading(*_COLUMNS)

    def measure(job: str, *arguments: object) -> Result:
        if (job, *arguments) not in _MEASURED:
            _MEASURED[job, *arguments] = _repeated(options, job, folder, *arguments)
        return _MEASURED[job, *arguments]

    return measure


def predictions(folder: Path, options: Namespace) -> None:
    measure = _on_split(folder, options)
    for name, peer, job, algorithm in _PREDICTORS:
        mine, theirs = measure("ours.predict", name), measure(f"peers.{job}", algorithm)
        _compare(f"`{name}`: fit, predict", mine, peer, theirs)


def lists(folder: Path, options: Namespace) -> None:
    measure = _on_split(folder, options)
    for name, rivals in _RANKERS.items():
        for peer, job, *arguments in rivals:
            mine, theirs = measure("ours.lists", name), measure(f"peers.{job}", *arguments)
            _compare(f"`{name}`: fit, all top 10s", mine, peer, theirs)
    inside = {"seconds": measure("ours.lists", "rp3beta")["connected"]}
    for peer, job, *arguments in (_COSINE, _ALS):
        theirs = {"seconds": measure(f"peers.{job}", *arguments)["seconds"]}
        _compare("`rp3beta`, without opening and closing the file", inside, peer, theirs)


def auto(folder: Path, options: Namespace) -> None:
    heading(*_COLUMNS)
    for name in _PROTOCOLS:
        protocol = protocols.PROTOCOLS[name]
        ours.prepare(folder, *protocol.load(datasets.folder()))
        mine = _repeated(options, "ours.lists", folder, "auto", protocol.repeats)
        for peer, job, kind in (_ALS, _COSINE):
            theirs = _repeated(options, f"peers.{job}", folder, kind, protocol.repeats)
            _compare(name, mine, peer, theirs)


def large(folder: Path, options: Namespace) -> None:
    ours.prepare(folder, *datasets.split(synthetic.ratings(12_500_000, 70_000, 10_000)))
    heading(*_COLUMNS)
    mine = _repeated(options, "ours.lists", folder, "rp3beta")
    theirs = _repeated(options, "peers.implicit_lists", folder, "cosine")
    _compare("`rp3beta`: fit, all top 10s, 10 million rows", mine, "implicit cosine kNN", theirs)


def postgres(folder: Path, options: Namespace) -> None:
    if not options.postgres:
        print("\nThe postgres section needs --postgres URL.")
        return
    import psycopg

    measure, schema = _on_split(folder, options), f"benchmark_{secrets.token_hex(4)}"
    rows = pd.read_parquet(folder / "train.parquet").to_csv(index=False, header=False)
    with psycopg.connect(options.postgres, autocommit=True) as server:
        server.execute(f"create schema {schema}")
        try:
            table = f"{schema}.reviews"
            server.execute(f"create table {table} (user_id int, item_id int, rating real)")
            with server.cursor().copy(f"copy {table} from stdin (format csv)") as copy:
                copy.write(rows)
            for column in ("user_id", "item_id"):
                server.execute(f"create index on {table} ({column})")
            server.execute(f"vacuum analyze {table}")
            theirs = measure("peers.postgres_lists", options.postgres, schema)
            for compute in ("local", "server"):
                mine = measure("ours.postgres_lists", options.postgres, schema, compute)
                label = f'`rp3beta`: fit, top 10s into a table, `compute="{compute}"`'
                _compare(label, mine, "`read_sql`, implicit cosine kNN, `to_sql`", theirs)
        finally:
            server.execute(f"drop schema {schema} cascade")


def single(folder: Path, options: Namespace) -> None:
    measure = _on_split(folder, options)
    lenskit = {"seconds": measure("peers.lenskit_one_list")["seconds"]}
    for name in ("rp3beta", "auto"):
        mine = {"seconds": measure("ours.one_list", name, True)["seconds"]}
        _compare(f"`{name}`: one top 10", mine, "LensKit ItemKNN", lenskit)
    live = {"seconds": measure("ours.one_list", "slope_one", False)["seconds"]}
    surprise = {"seconds": measure("peers.surprise_predict", "SlopeOne")["one_list"]}
    _compare("`slope_one`, no fit: one top 10", live, "Surprise SlopeOne, fitted", surprise)
    _command_line(folder)


def _command_line(folder: Path) -> None:
    def seconds(*command: object) -> Result:
        words = list(map(str, command))
        return {
            "seconds": median_time(
                lambda _: subprocess.run(words, check=True, capture_output=True), range(11)
            )
        }

    path, recsql = ours.fresh_copy(str(folder)), Path(sys.executable).with_name("recsql")
    subprocess.run([recsql, "fit", path], check=True, capture_output=True)
    imports = seconds(sys.executable, "-c", "import pandas, duckdb")
    _compare(
        "`recsql rank`, whole process",
        seconds(recsql, "rank", path, "--user", 42),
        "importing pandas and duckdb",
        imports,
    )


def vectors(folder: Path, options: Namespace) -> None:
    """On vectors of length 1, both of scikit-learn's metrics give the same neighbours."""
    heading(*_COLUMNS)
    path = folder / "items.parquet"
    for n_items, metrics in {20_000: ["cosine", "euclidean"], 100_000: ["euclidean"]}.items():
        synthetic.embeddings(n_items).to_parquet(path)
        mine = _repeated(options, "ours.neighbours", path, "", "vector_knn")
        for metric in metrics:
            theirs = _repeated(options, "peers.sklearn_vectors", path, metric)
            peer = f"scikit-learn NearestNeighbors, {metric}"
            _compare(f"`vector_knn`: fit, {n_items:,} vectors", mine, peer, theirs)


def text(folder: Path, options: Namespace) -> None:
    heading(*_COLUMNS)
    path = folder / "items.parquet"
    movies = pd.read_csv(datasets.folder() / "ml-latest-small" / "movies.csv")
    for label, items in {
        "9,742 movies": movies.rename(columns={"movieId": "item_id"}),
        "100,000 descriptions": synthetic.descriptions(100_000),
    }.items():
        items.to_parquet(path)
        mine, theirs = (
            _repeated(options, job, path) for job in ("ours.neighbours", "peers.sklearn_neighbours")
        )
        _compare(f"`text_knn`: fit, {label}", mine, "scikit-learn NearestNeighbors", theirs)
        if options.postgres:
            mine = _repeated(options, "ours.neighbours", path, options.postgres)
            _compare("The same on PostgreSQL", mine, "scikit-learn NearestNeighbors", theirs)
    place = datasets.folder() / "sms-spam"
    messages = pd.read_csv(
        place / "spam.csv", encoding="latin-1", usecols=[0, 1], header=0, names=["label", "text"]
    )
    chosen = np.loadtxt(place / "train_rows.txt", dtype=int)
    for copies in (1, 100):
        for part, rows in {"train": messages.iloc[chosen], "test": messages.drop(chosen)}.items():
            pd.concat([rows] * copies, ignore_index=True).to_parquet(folder / f"{part}.parquet")
        mine, theirs = (
            _repeated(options, job, folder) for job in ("ours.classify", "peers.sklearn_classify")
        )
        label = f"classifier: train, label {len(messages) * copies:,} messages"
        _compare(label, mine, "scikit-learn BernoulliNB", theirs)
