import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics

from benchmarks import datasets
from recsql.models import ALGORITHMS
from tests.support import ml_100k, new_database, split_80_20


@pytest.fixture(scope="module")
def parts(rows):
    """Training rows, test rows, and a database that holds only the training rows."""
    train, test = split_80_20(rows)
    with new_database() as database:
        database.load(train)
        yield train, test, database


def pairs(*listed):
    return pd.DataFrame(listed, columns=["user_id", "item_id"])


def test_list_metrics_worked_by_hand(db):
    # The items have 4, 3, 2 and 1 users. User 5 gets 1, 2, 3 and user 4 gets 2, 3, 4.
    db.load(pairs(*[(u, i) for u in range(1, 5) for i in range(1, 6 - u)], (5, 9)))
    test = pairs((5, 1), (5, 3), (5, 4), (5, 77), (4, 3), (6, 1))
    row = db.evaluate("popular", test=test, n=3).iloc[0]
    second = 1 / math.log2(3)
    expected = {
        "precision": (2 / 3 + 1 / 3) / 2,
        "recall": (2 / 4 + 1) / 2,
        "ndcg": (1.5 / (1.5 + second) + second) / 2,
        "map": ((1 + 2 / 3) / 3 + 1 / 2) / 2,
        "mrr": (1 + 1 / 2) / 2,
        "hit_rate": 1,
        "coverage": 4 / 5,
        "popularity": (4 + 3 + 2 + 3 + 2 + 1) / 6,
    }
    assert {name: row[name] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize("name", [n for n, a in ALGORITHMS.items() if a.task == "rating"])
def test_errors_are_those_of_a_database_without_the_test_rows(rated, parts, name):
    _, test, trained = parts
    row = rated.evaluate(name, test=test).iloc[0]
    predicted = trained.model(name).fit().predict_many(test)
    assert row.rmse == pytest.approx(metrics.root_mean_squared_error(test.rating, predicted.score))
    assert row.mae == pytest.approx(metrics.mean_absolute_error(test.rating, predicted.score))
    assert row.fallback_share == pytest.approx((predicted.source != "model").mean())


def ndcg_by_user(lists, relevant, n):
    scores = []
    for user, wanted in relevant.groupby("user_id").item_id:
        if len(own := lists[lists.user_id == user]):
            assert len(own) == n
            predicted = np.zeros(25)
            predicted[own.item_id] = 1 / own["rank"]
            scores.append(metrics.ndcg_score([np.isin(range(25), wanted)], [predicted], k=n))
    return np.array(scores)


@pytest.mark.parametrize(
    ("name", "liked"),
    [("rp3beta", None), ("rp3beta", 4), ("ease", None), ("cooccurrence", 4), ("baseline", None)],
)
def test_ndcg_and_its_paired_gain_match_scikit_learn_and_a_t_test(rated, parts, name, liked):
    _, test, trained = parts
    row = rated.evaluate(name, test=test, n=5, liked=liked, task="ranking").iloc[0]
    relevant = test[test.rating >= (liked or 3)]
    own, rival = (
        ndcg_by_user(trained.model(model).fit().rank_all(5), relevant, 5)
        for model in (name, "popular")
    )
    assert (row.ndcg, row.ndcg_gain) == pytest.approx((own.mean(), (own - rival).mean()))
    interval = stats.ttest_1samp(own, 0).confidence_interval()
    assert (row.ndcg_low, row.ndcg_high) == pytest.approx(interval, abs=1e-6)
    interval = stats.ttest_rel(own, rival).confidence_interval()
    assert (row.ndcg_gain_low, row.ndcg_gain_high) == pytest.approx(interval, abs=1e-6)


def test_rmse_intervals_match_a_jackknife_over_users(rated, parts):
    _, test, trained = parts
    row = rated.evaluate("slope_one", test=test).iloc[0]
    users = test.user_id.unique()

    def left_out(name):
        squares = (trained.model(name).predict_many(test).score - test.rating) ** 2
        each = [math.sqrt(squares[test.user_id != user].mean()) for user in users]
        return math.sqrt(squares.mean()), np.array(each)

    (own, own_each), (rival, rival_each) = left_out("slope_one"), left_out("baseline")
    factor = stats.t.ppf(0.975, len(users) - 1) * math.sqrt(len(users) - 1)
    assert row.rmse_gain == pytest.approx(rival - own)
    assert row.rmse_high - row.rmse == pytest.approx(factor * own_each.std(), rel=0.05)
    margin = factor * (rival_each - own_each).std()
    assert row.rmse_gain - row.rmse_gain_low == pytest.approx(margin, rel=0.05)


def test_one_user_gives_no_interval(rated, rows):
    row = rated.evaluate("baseline", test=rows[rows.user_id == 5].head(2)).iloc[0]
    assert row.rmse > 0
    assert math.isnan(row.rmse_low)


def test_popular_on_ml_100k_has_the_ndcg_that_the_benchmarks_compute(db, data):
    rows = ml_100k(data)
    train, test = split_80_20(rows)
    db.load(train)
    lists = db.model("popular").rank_all()
    expected = datasets.ndcg(lists, test[test.rating >= 3], train.user_id)
    assert db.evaluate("popular", test=test).ndcg[0] == pytest.approx(expected)
