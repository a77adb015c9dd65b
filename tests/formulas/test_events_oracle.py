"""Seeded purchases with repeats and shared times, scored by the SQL and by the naive oracle."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest

from tests.oracle_events import Purchases
from tests.support import new_database

RANDOM = np.random.default_rng(5)
PURCHASES = pd.DataFrame(
    {
        "user_id": RANDOM.integers(12, size=130),
        "item_id": RANDOM.zipf(1.4, size=130) % 11,
        "rated_at": pd.Timestamp("2024-01-01 09:00")
        + pd.to_timedelta(RANDOM.integers(25, size=130), "D"),
    }
)
WALKS = {"alpha": 0.8, "beta": 0.4, "k": 4, "k_in": 3, "max_items": 4}
WEIGHTS = {"walks": 0.7, "next_items": 1.3, "base": 0.02, "repeats": 1.5}
WEIGHTS |= {"popularity": 0.2, "fast_trend": 0.6, "slow_trend": 0.4}


@pytest.fixture(scope="module")
def shop():
    with new_database() as db:
        db.load(PURCHASES)
        yield db


@pytest.mark.parametrize(
    ("name", "settings", "half_life"),
    [
        *((n, s, h) for n, s in (("rp3beta", WALKS), ("buy_again", {})) for h in (None, 1.5)),
        ("ease", {"regularization": 3, "k": 4}, 6),
        ("popular", {}, 1.5),
        ("trending", {}, None),
        ("next_item", {"k": 3}, None),
        ("auto", {"weights": WEIGHTS}, None),
    ],
    ids=str,
)
def test_scores(shop, name, settings, half_life):
    oracle = Purchases(PURCHASES, half_life)
    pairs = list(itertools.product(oracle.users, oracle.items))
    expected = [getattr(oracle, name)(*pair, **settings) or [math.nan] for pair in pairs]
    model = shop.model(name, **settings, **({"half_life": half_life} if half_life else {})).fit()
    found = model.predict_many(pairs)["raw_score"].tolist()
    assert found == pytest.approx([score for score, *_ in expected], abs=1e-9, nan_ok=True)


def test_autos_list_with_repeats_is_the_best_of_all_scores(shop):
    oracle = Purchases(PURCHASES)
    lists = shop.model("auto", weights=WEIGHTS).fit().rank_all(4, include_rated=True)
    for user, own in lists.groupby("user_id"):
        scores = [oracle.auto(user, item, WEIGHTS, WEIGHTS["repeats"])[0] for item in oracle.items]
        assert own["score"].tolist() == pytest.approx(sorted(scores, reverse=True)[:4], abs=1e-9)
