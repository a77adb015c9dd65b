"""Seeded random data, scored by the SQL and by the naive oracle."""

import itertools

import pandas as pd
import pytest

from tests.oracle import Oracle
from tests.support import assert_same, new_database, random_ratings, text_id

DATA = {
    "stars": {},
    "half stars": {"values": (0.5, 1, 2.5, 3.5, 4.5, 5), "density": 0.7},
    "zeros and negatives": {"values": (0, -2, -1, 0, 1, 3)},
    "tenths": {"values": (3.3, 0.1, 0.7, 9.9), "density": 0.6},
    "two values and text ids": {"values": (1, 2), "text": True},
    "sparse with text ids": {"density": 0.2, "users": 20, "items": 14, "text": True},
    "one value": {"values": (4,)},
    "thousands": {"values": (1e5, 2e5, 7e5, 9e8), "users": 8, "items": 30},
}
RESIDUAL = {"shrinkage": 4, "exponent": 1.5, "damping": 0.05, "gain": 1.3}
MODELS = [
    *(("slope_one", {"variant": v}) for v in ("weighted", "plain", "simplified", "bipolar")),
    ("item_knn", {}),
    ("item_knn", {"k": 2}),
    ("user_knn", {}),
    ("user_knn", {"k": 2, "min_support": 2}),
    ("baseline", {}),
    ("residual_knn", {"k": 3, "max_items": 4, "min_weight": 0.002, **RESIDUAL}),
    ("rp3beta", {"alpha": 0.8, "beta": 0.4, "k": 4, "k_in": 3, "max_items": 4}),
    *(
        ("cooccurrence", {"similarity": s, "min_support": 2, "k": 3})
        for s in ("cosine", "jaccard", "lift")
    ),
    ("ease", {"regularization": 3, "k": 4}),
]


@pytest.fixture(scope="module", params=DATA)
def case(request):
    frame = random_ratings(list(DATA).index(request.param), **DATA[request.param])
    with new_database() as db:
        db.load(frame)
        yield db, Oracle(frame), DATA[request.param].get("text")


@pytest.mark.parametrize(("name", "settings"), MODELS, ids=str)
def test_predictions_and_lists(case, name, settings):
    db, oracle, text = case
    stranger = text_id(999) if text else 999
    users, items = [*oracle.users, stranger], [*oracle.items, stranger]
    expected = {p: oracle.predict(name, *p, **settings) for p in itertools.product(users, items)}
    model = db.model(name, **settings)
    if name == "ease":
        model.fit()
    found = model.predict_many(list(expected))
    wanted = pd.DataFrame(expected.values(), columns=["score", "raw_score", "support", "source"])
    pd.testing.assert_frame_equal(
        found[wanted.columns], wanted, check_dtype=False, rtol=1e-10, atol=1e-9
    )
    if oracle.high > 1000:
        return  # Rounding to billionths cannot hide the noise in such scores, so ties are moot.
    lists = model.rank_all(5, users=users)
    for user in users:
        own = lists[lists["user_id"] == user]
        assert list(zip(own["item_id"], own["source"], strict=True)) == oracle.rank(
            name, expected, user, 5
        )
    for user in users[::5]:
        assert_same(model.rank(user, 5), lists[lists["user_id"] == user].drop(columns="user_id"))


def test_views(case):
    db, oracle, _ = case

    def view(name):
        return {row[:2]: row[2] for row in db.sql(f"select * from {name}").itertuples(index=False)}

    def pairs(ids, measure):
        values = {pair: measure(*pair) for pair in itertools.permutations(ids, 2)}
        present = {pair: value for pair, value in values.items() if value is not None}
        return pytest.approx(present, abs=1e-9, rel=1e-12)

    def deviation(*pair):
        found = oracle.differences(*pair)
        return sum(found) / len(found) if found else None

    assert view("item_deviations") == pairs(oracle.items, deviation)
    assert view("item_similarities") == pairs(oracle.items, oracle.item_similarity)
    assert view("user_similarities") == pairs(oracle.users, oracle.user_similarity)
    means = db.sql("select * from user_means").set_index("user_id")
    assert means["mean_rating"].to_dict() == pytest.approx(
        {u: oracle.user_mean(u) for u in oracle.users}
    )
    counts = db.sql("select * from item_means").set_index("item_id")["n_ratings"]
    assert counts.to_dict() == {item: len(raters) for item, raters in oracle.items.items()}


def test_large_scores_keep_their_order(db):
    db.load(random_ratings(3, values=(1e9, 3e9, 9e9), items=30))
    model = db.model("slope_one")
    lists = model.rank_all(3)
    assert lists[lists["user_id"] == 4]["item_id"].tolist() == model.rank(4, 3)["item_id"].tolist()


def test_a_single_rating(db):
    db.rate(1, 1, 3)
    for name in ("slope_one", "item_knn", "user_knn", "baseline", "residual_knn"):
        assert db.model(name).predict(1, 1).score == 3
        assert db.model(name).rank(1).empty
        assert db.model(name).rank(2)["item_id"].tolist() == [1]
