"""How long a page waits for one list, and how many lists a second PostgreSQL gives.

`--postgres` is the owner's URL, and `--pooled` that of another role through PgBouncer. The role is
granted, and makes the timed calls. `--earlier` is a checkout of another version to time beside.
"""

import re
import secrets
import subprocess
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import numpy as np
import pandas as pd

from benchmarks import datasets, synthetic
from benchmarks.harness import Result, duration, heading, row, run, timed

N = 12
_SECONDS = 10
_WRITES_A_SECOND = 50
_IN_SQL = {
    "`auto_rank`": "auto_rank({user}, 12)",
    "`auto_reasons`": "auto_reasons({user}, 12)",
    "`auto_rank` with `exclude`": "auto_rank({user}, 12, exclude := array[1, 260])",
    "`auto_rank_for`": "auto_rank_for(array[1, 260, {item}], n := 12)",
    "`auto_similar`": "auto_similar({item}, 12)",
    "`auto_predict`": "auto_predict({user}, {item})",
    "`trending_rank`": "trending_rank({user}, 12)",
    "`next_item_rank`": "next_item_rank({user}, 12)",
}
_FROM_PYTHON = "`db.rank`"


def _spread(call: Callable[[int, int], Any], asked: list[tuple[int, int]]) -> list[float]:
    """The median and the 99th percentile, after a few calls that warm the session."""
    for user, item in asked[:6]:
        call(user, item)
    seconds = [timed(lambda: call(user, item))[0] for user, item in asked]  # noqa: B023
    return [float(np.percentile(seconds, share)) for share in (50, 99)]


def timed_calls(
    folder: str, version: str | None, owner: str | None, role: str | None, labels: list[str]
) -> Result:
    """Load and fit the files in a folder, and time some calls. It runs in a process of its own,
    so that it can import another `version` of recsql."""
    if version:
        sys.path.insert(0, version)
    import recsql

    place, schema = Path(folder), f"benchmark_{secrets.token_hex(4)}"
    rows = pd.read_parquet(place / "train.parquet")
    draw = np.random.default_rng(0).choice
    users, items = draw(rows["user_id"].unique(), 200), draw(rows["item_id"], 200)
    asked = list(zip(users.tolist(), items.tolist(), strict=True))
    db = recsql.connect(owner or place / f"{schema}.duckdb", schema=schema if owner else None)
    db.load(rows, items=place / "items.parquet" if (place / "items.parquet").exists() else None)
    for name in ("auto", "trending", "next_item"):
        if any(name in label for label in labels):
            db.model(name).fit()
    if owner and role:
        import psycopg

        db.grant(urlsplit(role).username or "")
        with psycopg.connect(owner, autocommit=True) as direct:
            direct.execute("vacuum analyze")
        caller = recsql.connect(role, schema=schema)
        client: Any = psycopg.connect(role, autocommit=True, prepare_threshold=None)
    else:
        import duckdb

        db.close()
        client, schema = duckdb.connect(place / f"{schema}.duckdb"), "main"
        caller = recsql.connect(client)
    found: Result = {}
    for label in labels:

        def call(user: int, item: int, label: str = label) -> Any:
            if label == _FROM_PYTHON:
                return caller.rank(user, N)
            function = _IN_SQL[label].format(user=user, item=item)
            return client.execute(f"select * from {schema}.{function}").fetchall()

        found[label] = _spread(call, asked[:60] if version else asked)
    if owner and role:
        if not version and "`auto_reasons`" in labels:
            found["load"] = _under_load(place, schema, owner, role)
        db.uninstall(delete_ratings=True)
    return found


def _under_load(place: Path, schema: str, owner: str, role: str) -> list[float]:
    """Lists a second and their mean wait, for four clients, while the owner inserts ratings."""
    (place / "read.sql").write_text(
        f"\\set user random(1, 610)\nselect * from {schema}.auto_rank(:user, {N});\n"
    )
    (place / "write.sql").write_text(
        f"\\set user random(1, 610)\n\\set item random(1, 3000)\n"
        f"insert into {schema}.ratings (user_id, item_id, rating, rated_at) "
        "values (:user, :item, 4, now()) on conflict do nothing;\n"
    )
    pgbench = ["pgbench", "--no-vacuum", f"--time={_SECONDS}", "--file"]
    writes = [*pgbench, str(place / "write.sql"), f"--rate={_WRITES_A_SECOND}", owner]
    with subprocess.Popen(writes, stdout=subprocess.DEVNULL) as writer:
        reads = [*pgbench, str(place / "read.sql"), "--client=4", role]
        report = subprocess.run(reads, check=True, capture_output=True, text=True).stdout
    if writer.returncode:
        raise SystemExit("pgbench could not write.")
    figures = dict(re.findall(r"(tps|latency average) = ([\d.]+)", report))
    return [float(figures["tps"]), float(figures["latency average"]) / 1000]


def _films(folder: Path) -> pd.DataFrame:
    place = datasets.folder() / "ml-latest-small"
    rows = pd.read_csv(place / "ratings.csv").set_axis([*datasets.COLUMNS, "timestamp"], axis=1)
    rows.to_parquet(folder / "train.parquet")
    films = pd.read_csv(place / "movies.csv").rename(columns={"movieId": "item_id"})
    films.to_parquet(folder / "items.parquet")
    return films


def _engines(options: Namespace) -> Iterator[tuple[str, str | None, str | None]]:
    if options.postgres and options.pooled:
        yield "PostgreSQL", options.postgres, options.pooled
    yield "DuckDB", None, None


def serving(folder: Path, options: Namespace) -> None:
    _films(folder)
    compared, loads = ["`auto_rank`", "`auto_reasons`", _FROM_PYTHON], []
    heading("Call", "Engine", "Median", "99th percentile", "Earlier version", "Speed-up")
    for engine, *urls in _engines(options):
        earlier: Result = {}
        if options.earlier:
            earlier = run("serving.timed_calls", folder, options.earlier, *urls, compared)
        now = run("serving.timed_calls", folder, None, *urls, [*_IN_SQL, _FROM_PYTHON])
        for label in (*_IN_SQL, _FROM_PYTHON):
            beside = ["", ""]
            if label in earlier:
                beside = [duration(earlier[label][0]), f"{earlier[label][0] / now[label][0]:.1f}x"]
            row([label, engine, *map(duration, now[label]), *beside])
        loads += [now["load"]] if "load" in now else []
    pd.read_parquet(folder / "train.parquet")[datasets.COLUMNS].to_parquet(folder / "train.parquet")
    pd.read_parquet(folder / "train.parquet").head().to_parquet(folder / "test.parquet")
    lenskit = run("peers.lenskit_one_list", folder, python=options.lenskit_python)
    row(["LensKit ItemKNN, 10 items", "memory", duration(lenskit["seconds"]), "", "", ""])
    for lists, wait in loads:
        print(f"\nUnder pgbench: {lists:.0f} lists a second, with a mean wait of {duration(wait)}.")


def serving_large(folder: Path, options: Namespace) -> None:
    """Generated ratings in random order, without times or titles."""
    labels = ["`auto_rank`", _FROM_PYTHON]
    heading("Data", "Engine", *labels)
    for name, sizes in (
        ("100,000 rows, 10,000 items", (100_000, 700, 10_000)),
        ("10 million rows, 10,000 items", (10_000_000, 70_000, 10_000)),
        ("2 million rows, 200,000 items", (2_000_000, 14_000, 200_000)),
    ):
        synthetic.ratings(*sizes).to_parquet(folder / "train.parquet")
        for engine, *urls in _engines(options):
            found = run("serving.timed_calls", folder, None, *urls, labels)
            row([name, engine, *(duration(found[label][0]) for label in labels)])


def rules(folder: Path, options: Namespace) -> None:
    """Each rule beside a plain list, on DuckDB. A store stocks half of the films."""
    import recsql

    films, db = _films(folder), recsql.connect()
    genres = films["genres"].str.split("|")
    films = films.assign(first=genres.str[0], last=genres.str[-1], margin=films["item_id"] % 3)
    db.load(folder / "train.parquet", items=films)
    db.sql("create table homes as select distinct user_id, user_id % 5 as store from ratings")
    db.sql("create table stock as from items, range(5) as t (store) where hash(item_id, store) % 2")
    model = db.model("auto").fit()
    model.rank_all(N, into="sent")
    cases: dict[str, dict[str, Any]] = {
        "None": {},
        "`where`": {"where": "margin > 0"},
        "`allow`": {"allow": "select user_id, item_id from homes join stock using (store)"},
        "`deny`": {"deny": "sent"},
        "`boost`": {"boost": "1 + margin"},
        "One `max_per`": {"max_per": ("first", 3)},
        "Two `max_per`": {"max_per": [("first", 3), ("last", 3)]},
        "`max_repeats`": {"max_repeats": 2},
    }
    heading("Rule", "One user", "Everyone")
    plain: list[float] = []
    for label, given in cases.items():
        asked = [(user, 0) for user in range(1, 610, 15)]
        one = _spread(lambda user, _: model.rank(user, N, **given), asked)[0]  # noqa: B023
        everyone = min(timed(lambda: model.rank_all(N, **given))[0] for _ in range(3))  # noqa: B023
        plain = plain or [one, everyone]
        cells = zip((one, everyone), plain, strict=True)
        row([label, *(f"{duration(own)} ({own / usual:.1f}x)" for own, usual in cells)])
