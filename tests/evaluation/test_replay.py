"""The replay gives what a loop of loads and single calls would."""

import numpy as np
import pandas as pd
import pytest

import recsql
from recsql import RecsqlError
from tests.api.test_live import news
from tests.support import random_ratings


def by_loop(rows, name, start, end):
    """nDCG@10 of the rows from start to before end, with a fit from before them."""
    gains = []
    with recsql.connect() as db:
        db.load(rows[:start], fit=False)
        model = db.model(name).fit()
        is_first = ~rows.duplicated(["user_id", "item_id"])
        for place in range(start, end):
            user, item, _ = rows.iloc[place]
            if is_first[place]:
                listed = model.rank(user)["item_id"].tolist()
                gains.append(1 / np.log2(listed.index(item) + 2) if item in listed else 0)
            db.load(rows[place : place + 1], fit=False)
    return gains


@pytest.mark.parametrize("name", ["auto", "trending", "next_item"])
def test_one_batch_equals_a_loop_of_calls(db, name):
    rows = news(1000)
    db.load(rows, fit=False)
    found = db.evaluate(name, split="replay", test_size=0.04, folds=2).set_index("model")
    gains = by_loop(rows, name, 960, 980) + by_loop(rows, name, 980, 1000)
    assert found.loc[name, "ndcg"] == pytest.approx(np.mean(gains))
    assert f"{len(gains)} lists" in found.attrs["method"]


def test_auto_beats_a_fit_that_is_blind_to_the_newest_rows(store):
    store.load(news().assign(user_id=lambda rows: "u" + rows["user_id"].astype(str)), fit=False)
    found = store.evaluate(["auto", "next_item"], split="replay", folds=2).set_index("model")
    assert found.loc["auto", "ndcg"] > 0.5 > 2 * found.loc["next_item", "ndcg"]


def test_ratings_are_predicted_whether_or_not_they_are_likes(db):
    rows = random_ratings(0)
    rows["rated_at"] = pd.date_range("2024-01-01", periods=len(rows), freq="h")
    db.load(rows.assign(rated_at=rows["rated_at"].sample(frac=1, random_state=0).to_numpy()))
    found = db.evaluate(["baseline", "popular"], split="replay", folds=2)
    n_tested = len(rows) - round(0.8 * len(rows))
    assert f"scored {n_tested} ratings" in found.attrs["method"]
    assert found["rmse"][0] > 0


def test_a_replay_needs_times(db):
    db.load(random_ratings(0))
    with pytest.raises(RecsqlError, match="replay split needs times"):
        db.evaluate(split="replay")


@pytest.mark.parametrize("split", [None, "replay"])
def test_a_report_shows_both_questions(db, split, tmp_path):
    db.load(news(600), fit=False)
    db.evaluate("popular", split=split, report=(path := tmp_path / "report.html"))
    page = path.read_text(encoding="utf-8")
    assert "the time to come" in page and "the very next row" in page and "Sample lists" in page
