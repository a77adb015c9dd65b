"""The training rows, test rows and items of each ranking protocol."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

Frames = tuple[pd.DataFrame, pd.DataFrame]
Data = tuple[pd.DataFrame, pd.DataFrame | None]
COLUMNS = ["user_id", "item_id", "rating", "rated_at"]
FILM = ["item_id", "title", "genres"]


def _dated(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.assign(rated_at=pd.to_datetime(rows["rated_at"], unit="s"))


def _colons(path: Path, names: list[str], encoding: str = "utf-8") -> pd.DataFrame:
    return pd.read_csv(path, sep="::", names=names, engine="python", encoding=encoding)


def ml_100k(data: Path) -> Data:
    rows = pd.read_csv(data / "ml-100k/u.data", sep="\t", names=COLUMNS)
    films = pd.read_csv(data / "ml-100k/u.item", sep="|", header=None, encoding="latin-1")
    genres = [" ".join(f"genre{n}" for n in np.flatnonzero(f)) for f in films.to_numpy()[:, 5:]]
    return _dated(rows), pd.DataFrame({"item_id": films[0], "title": films[1], "genres": genres})


def ml_1m(data: Path) -> Data:
    rows = pd.read_parquet(data / "ml-1m/ratings.parquet")
    return rows, _colons(data / "ml-1m/movies.dat", FILM, "latin-1")


def ml_latest_small(data: Path) -> Data:
    rows = pd.read_csv(data / "ml-latest-small/ratings.csv", names=COLUMNS, header=0)
    return _dated(rows), pd.read_csv(data / "ml-latest-small/movies.csv", names=FILM, header=0)


def movietweetings(data: Path) -> Data:
    rows = _colons(data / "movietweetings/ratings.dat", COLUMNS)
    return _dated(rows), _colons(data / "movietweetings/movies.dat", FILM)


def online_retail(data: Path) -> Data:
    lines = pd.read_parquet(data / "online-retail/orders.parquet")
    lines = lines[lines["CustomerID"].notna() & (lines["Quantity"] > 0)]
    rows = pd.DataFrame({"user_id": lines["CustomerID"].astype("int64")})
    rows = rows.assign(item_id=lines["StockCode"], rated_at=lines["InvoiceDate"])
    items = pd.DataFrame({"item_id": lines["StockCode"], "title": lines["Description"]})
    return rows, items.drop_duplicates("item_id")


def amazon(name: str) -> Callable[[Path], Data]:
    return lambda data: (
        pd.read_parquet(data / f"amazon/{name}.parquet"),
        pd.read_parquet(data / f"amazon/{name}-items.parquet"),
    )


def lastfm(data: Path) -> Data:
    names = ["user_id", "item_id", "quantity"]
    return pd.read_csv(data / "lastfm/user_artists.dat", sep="\t", names=names, header=0), None


def sushi(data: Path) -> Data:
    scores = np.loadtxt(data / "sushi/sushi3b.5000.10.score")
    users, items = np.nonzero(scores >= 0)
    return pd.DataFrame({"user_id": users, "item_id": items, "rating": scores[users, items]}), None


def future(rows: pd.DataFrame) -> Frames:
    """Train on the rows before the 0.8 quantile of all times."""
    past = rows["rated_at"] < rows["rated_at"].quantile(0.8)
    return rows[past], rows[~past]


def last(rows: pd.DataFrame) -> Frames:
    """Test on the rows at each user's last time."""
    past = rows["rated_at"] < rows.groupby("user_id")["rated_at"].transform("max")
    return rows[past], rows[~past]


def random(rows: pd.DataFrame) -> Frames:
    """Train on a random 80%, without times."""
    rows = rows.drop(columns="rated_at", errors="ignore")
    kept = np.random.default_rng(0).random(len(rows)) < 0.8
    return rows[kept], rows[~kept]


@dataclass(frozen=True)
class Protocol:
    """A data set, its split, the lowest rating that is a hit, and whether repeats are hits."""

    read: Callable[[Path], Data]
    split: Callable[[pd.DataFrame], Frames]
    liked: float | None = None
    repeats: bool = False

    def relevant(self, train: pd.DataFrame, test: pd.DataFrame) -> pd.DataFrame:
        """The (user_id, item_id) pairs that count as hits, for users with training rows."""
        if self.liked is not None:
            test = test[test["rating"] >= self.liked]
        keys = ["user_id", "item_id"]
        pairs = test.loc[test["user_id"].isin(train["user_id"]), keys].drop_duplicates()
        if self.repeats:
            return pairs
        return pairs[~pd.MultiIndex.from_frame(pairs).isin(pd.MultiIndex.from_frame(train[keys]))]

    def load(self, data: Path) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame | None]:
        """The training rows, the relevant test pairs, and the items (None without text)."""
        rows, items = self.read(data)
        train, test = self.split(rows)
        return train, self.relevant(train, test), items


PROTOCOLS = {
    "ml-100k future": Protocol(ml_100k, future, liked=4),
    "movietweetings future": Protocol(movietweetings, future, liked=7),
    "online-retail future": Protocol(online_retail, future),
    "online-retail repeats": Protocol(online_retail, future, repeats=True),
    "beauty next": Protocol(amazon("beauty"), last),
    "sports next": Protocol(amazon("sports"), last),
    "ml-1m random": Protocol(ml_1m, random, liked=4),
    "lastfm random": Protocol(lastfm, random),
    "ml-latest-small future": Protocol(ml_latest_small, future, liked=4),
    "ml-latest-small next": Protocol(ml_latest_small, last, liked=4),
    "ml-100k next": Protocol(ml_100k, last, liked=4),
    "sushi random": Protocol(sushi, random, liked=3),
}
