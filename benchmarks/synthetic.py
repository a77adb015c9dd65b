"""Seeded, heavy-tailed ratings of any size: python -m benchmarks.synthetic 1000000 out.parquet"""

import argparse
import uuid

import numpy as np
import pandas as pd

_TASTES = 20


def ratings(n_rows: int, n_users: int, n_items: int, seed: int = 0) -> pd.DataFrame:
    """Log-normal activity, Zipf-like popularity, and a taste that guides half of all choices."""
    if n_rows > n_users * n_items / 4:
        raise ValueError("That many rows would fill more than a quarter of the matrix.")
    rng = np.random.default_rng(seed)
    activity = rng.lognormal(0, 1, n_users)
    popularity = (np.arange(n_items) + 20.0) ** -1.0
    cells = np.empty(0, np.int64)
    while len(cells) < n_rows:
        count = int((n_rows - len(cells)) * 1.3) + 100
        users = rng.choice(n_users, count, p=activity / activity.sum())
        items = rng.choice(n_items, count, p=popularity / popularity.sum())
        to_taste = np.minimum(items - items % _TASTES + users % _TASTES, n_items - 1)
        items = np.where(rng.random(count) < 0.5, to_taste, items)
        cells = pd.unique(np.concatenate([cells, users * n_items + items]))
    users, items = np.divmod(cells[:n_rows], n_items)
    liking = 3.3 + 0.7 * (users % _TASTES == items % _TASTES) + rng.normal(0, 0.7, n_rows)
    liking += rng.normal(0, 0.4, n_users)[users] + rng.normal(0, 0.5, n_items)[items]
    shuffled = rng.permutation(n_items)[items]
    return pd.DataFrame(
        {"user_id": users, "item_id": shuffled, "rating": liking.round().clip(1, 5)}
    )


def with_heavy_user(rows: pd.DataFrame, n_items: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    items = rng.choice(rows["item_id"].unique(), n_items, replace=False)
    theirs = {"user_id": rows["user_id"].max() + 1, "item_id": items}
    added = pd.DataFrame(theirs | {"rating": rng.integers(1, 6, n_items).astype(float)})
    return pd.concat([rows, added], ignore_index=True)


def with_uuids(rows: pd.DataFrame) -> pd.DataFrame:
    def spelled(column: pd.Series) -> pd.Series:
        return column.map({n: str(uuid.uuid5(uuid.NAMESPACE_OID, str(n))) for n in column.unique()})

    return rows.assign(user_id=spelled(rows["user_id"]), item_id=spelled(rows["item_id"]))


def descriptions(n_items: int, n_words: int = 40, seed: int = 0) -> pd.DataFrame:
    """Items whose words follow Zipf's law, so that a few are in nearly every description."""
    rng = np.random.default_rng(seed)
    chances = 1 / np.arange(1, 50_001)
    words = rng.choice(len(chances), (n_items, n_words), p=chances / chances.sum())
    texts = [" ".join(f"w{word}" for word in row) for row in words.tolist()]
    return pd.DataFrame({"item_id": np.arange(n_items), "title": texts})


def embeddings(n_items: int, n_numbers: int = 384, seed: int = 0) -> pd.DataFrame:
    """Items whose vectors, in single precision, are scattered around 200 centres."""
    rng = np.random.default_rng(seed)
    centres = rng.standard_normal((200, n_numbers), np.float32)
    vectors = rng.standard_normal((n_items, n_numbers), np.float32)
    vectors += centres[rng.integers(len(centres), size=n_items)]
    return pd.DataFrame({"item_id": np.arange(n_items), "embedding": list(vectors)})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", type=int)
    parser.add_argument("output")
    parser.add_argument("--users", type=int)
    parser.add_argument("--items", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    people = given.users or max(given.rows // 143, 10)
    ratings(given.rows, people, given.items, given.seed).to_parquet(given.output)
