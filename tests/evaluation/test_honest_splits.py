"""Splits that could flatter a model, or find nothing to test, on a shop's orders."""

import numpy as np
import pandas as pd
import pytest

from recsql import RecsqlError
from tests.support import assert_same

MODELS = ["als", "rp3beta", "cooccurrence"]
CUTOFF = "2024-02-12"


@pytest.fixture(scope="module")
def rebought():
    """Sixty users shop for eight weeks, mostly on one of six shelves and so often for repeats."""
    rng = np.random.default_rng(1)
    lines = [
        (user, item, week * 100 + user, pd.Timestamp("2024-01-01 09:00") + pd.Timedelta(weeks=week))
        for user in range(60)
        for week in range(8)
        for item in {*(user % 6 * 12 + rng.choice(12, 2)), rng.choice(72)}
    ]
    return pd.DataFrame(lines, columns=["user_id", "item_id", "order_id", "timestamp"])


def scores(db, **options):
    return db.evaluate(MODELS, **options).drop(columns="seconds")


@pytest.mark.parametrize("repeats", [False, True])
def test_later_test_rows_score_as_the_time_split_does(store, rebought, repeats):
    is_later = rebought.timestamp >= CUTOFF
    given = {"test": rebought[is_later], "test_options": {"basket": "order_id"}, "repeats": repeats}
    store.load(rebought, basket="order_id")
    expected = scores(store, cutoff=CUTOFF, repeats=repeats)
    assert_same(scores(store, **given), expected)
    store.load(rebought[~is_later], basket="order_id", replace=True)
    assert_same(scores(store, **given), expected)


def test_a_rebought_item_is_not_new_in_a_test_set_without_times(db, rebought):
    is_later = rebought.timestamp >= CUTOFF
    db.load(rebought, basket="order_id")
    expected = scores(db, cutoff=CUTOFF)
    db.load(rebought[~is_later], basket="order_id", replace=True)
    assert_same(scores(db, test=rebought.loc[is_later, ["user_id", "item_id"]]), expected)


def test_orders_without_users_are_evaluated_on_their_baskets(store, rebought):
    store.load(rebought.drop(columns="user_id"), basket="order_id")
    results = store.evaluate()
    assert "each basket stands for one" in results.attrs["method"]
    assert results.set_index("model").ndcg_gain_low["auto"] > 0
    with pytest.raises(RecsqlError, match="hide random items of each basket"):
        store.evaluate(split="time")


@pytest.mark.parametrize("split", ["time", "last"])
def test_a_time_far_in_the_future_is_no_time(db, rebought, split):
    is_odd = rebought.order_id % 7 == 0
    found = []
    for odd_time in (pd.Timestamp("2099-12-31"), pd.NaT):
        rows = rebought.assign(timestamp=rebought.timestamp.mask(is_odd, odd_time))
        db.load(rows, basket="order_id", replace=True)
        found.append(db.evaluate("trending", split=split).drop(columns="seconds"))
    assert_same(*found)
    assert found[0].attrs["method"] == found[1].attrs["method"]


def test_rated_orders_in_a_test_set_score_as_the_time_split_does(db, rebought):
    firsts = rebought.drop_duplicates(["user_id", "item_id"])
    rated = firsts.assign(rating=1 + (firsts.item_id + firsts.user_id) % 5)
    is_later = rated.timestamp >= CUTOFF
    db.load(rated, basket="order_id")
    options = {"models": ["baseline", "rp3beta"]}
    expected = db.evaluate(cutoff=CUTOFF, **options)
    db.load(rated[~is_later], basket="order_id", replace=True)
    found = db.evaluate(test=rated[is_later], test_options={"basket": "order_id"}, **options)
    assert_same(found.drop(columns="seconds"), expected.drop(columns="seconds"))
