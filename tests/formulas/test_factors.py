"""`factors` and `als` against dense NumPy, from the items' numbers that a fit stores."""

import numpy as np
import pandas as pd
import pytest

import recsql
from benchmarks import accuracy
from tests.support import assert_same, new_database, random_ratings

RATINGS = random_ratings(3, users=40, items=30, density=0.4)
STRENGTHS = {1: -0.5, 2: -0.125, 3: 0.5, 4: 0.875, 5: 1}
both = pytest.mark.parametrize("name", ["factors", "als"])


def tastes(seed=0, users=120, items=40):
    """Even users love even items and dislike odd ones, and odd users the reverse."""
    rng = np.random.default_rng(seed)
    rows = [
        (user, item, 5.0 if user % 2 == item % 2 else 1.0)
        for user in range(users)
        for item in range(items)
        if rng.random() < 0.4
    ]
    return pd.DataFrame(rows, columns=["user_id", "item_id", "rating"])


def stored(db, name, stage):
    table = db.installation.state().catalog.fits[name].tables[stage]
    return db.sql(f"select * from {table}")


def vectors(db, name, side):
    rows = db.sql(f"select * from {name}_{side}_vectors order by {side}_id")
    return pd.DataFrame(np.stack(rows["vector"]), index=rows[f"{side}_id"])


def expected_scores(db, name, history):
    """The least squares solution for one user, as the papers state it."""
    items = vectors(db, name, "item")
    own = pd.Series(history).reindex(items.index)
    priors = stored(db, name, "dimensions").sort_values("dimension")["prior"].to_numpy()
    if name == "als":
        q, strength = items.to_numpy(), own.map(STRENGTHS).fillna(0).to_numpy()
        penalty = priors - (q * q).sum(0)
        assert penalty == pytest.approx(penalty[0]) and penalty[0] > 0
        confidence, liking = 1 + 2 * abs(strength), np.where(strength > 0, 1, strength)
        gram = q.T * confidence @ q + np.diag(penalty)
        return items @ np.linalg.solve(gram, q.T @ (confidence * liking))
    rated, numbers = own.dropna(), stored(db, name, "item_factors")
    variances = numbers[numbers["item_id"].isin(rated.index)].groupby("dimension")["variance"].sum()
    q = items.loc[rated.index].to_numpy()
    gram = q[:, 1:].T @ q[:, 1:] + np.diag((priors + variances)[1:])
    return items @ np.r_[1, np.linalg.solve(gram, q[:, 1:].T @ (rated - q[:, 0]))]


@both
def test_every_route_solves_the_same_equations(store, name):
    store.load(RATINGS)
    model = store.model(name).fit()
    history = dict(RATINGS.query("user_id == 7")[["item_id", "rating"]].to_numpy().astype(int))
    products = vectors(store, name, "item") @ vectors(store, name, "user").loc[7]
    assert products.to_numpy() == pytest.approx(expected_scores(store, name, history), abs=1e-9)

    changed, dropped, *_ = history
    history |= {changed: history[changed] % 5 + 1, 99: 4}
    del history[dropped]
    store.rate(7, changed, history[changed])
    store.rate(7, 99, 4)
    store.unrate(7, dropped)
    wanted = expected_scores(store, name, history)
    assert abs(wanted - products).max() > 1e-3
    pairs = [(user, item) for user in range(10) for item in wanted.index]
    for found in (
        model.rank(7, 50),
        model.rank(n=50, history=history),
        model.rank_all(50).query("user_id == 7"),
        model.predict_many(pairs).query("user_id == 7"),
        store.sql(f"select * from {name}_scores(7)"),
    ):
        scores = found.query("source == 'model'").set_index("item_id")["raw_score"]
        assert len(scores) > 10
        assert scores.to_numpy(float) == pytest.approx(wanted[scores.index].to_numpy(), abs=1e-9)
    parts = model.explain(7, dropped)
    assert parts["contribution"].sum() == pytest.approx(wanted[dropped], abs=1e-9)
    assert set(parts["other_id"].dropna()) == history.keys() - {99}
    if name == "factors":
        assert parts["contribution"][0] == pytest.approx(vectors(store, name, "item")[0][dropped])


@both
def test_the_seed_decides_and_the_order_of_rows_does_not(name):
    found = []
    for rows, seed in ((RATINGS, 0), (RATINGS[::-1], 0), (RATINGS, 1)):
        with new_database() as db:
            db.load(rows)
            found.append(db.model(name, seed=seed).fit().predict_many()["raw_score"])
    assert abs(found[0] - found[1]).max() < 1e-12
    assert abs(found[0] - found[2]).max() > 1e-6


@both
def test_tastes_are_found_and_dislikes_count_against(db, name):
    db.load(tastes())
    model = db.model(name).fit()
    assert set(model.similar(0, 10)["item_id"] % 2) == {0}
    assert set(model.rank(history={1: 5, 3: 5})["item_id"] % 2) == {1}
    with_and_without = [model.predict(None, 2, history=h).raw_score for h in ({1: 5, 0: 1}, {1: 5})]
    assert with_and_without[0] < with_and_without[1] - 0.01


@both
def test_forget_and_drop(store, name):
    store.load(RATINGS)
    model = store.model(name, name="mine").fit()
    store.forget(7)
    assert set(vectors(store, "mine", "user").index) <= set(range(40)) - {7}
    assert "model" not in set(model.rank(7)["source"])
    assert_same(model.fit().rank_all(), store.model(name).fit().rank_all())
    store.rate("ann", "new", 5)  # The ids become text.
    assert len(vectors(store, "mine", "item")) == 30
    store.drop_model("mine")
    assert not [each for each in store.installation.engine.objects() if "mine" in each]


def test_guests_teach_als_and_get_no_vector(db):
    orders = tastes().query("rating == 5").drop(columns="rating")
    orders["order"] = orders["user_id"].astype(str)
    orders["user_id"] = orders["user_id"].where(orders["user_id"] < 2).astype("Int64")
    db.load(orders, basket="order")
    model = db.model("als", name="als", factors=2).fit()
    assert vectors(db, "als", "user").index.tolist() == [0, 1]
    assert set(model.rank(1, 5)["item_id"] % 2) == {1}


@both
@pytest.mark.parametrize("rows", [[(1, 1, 4)], [(1, 1, 3), (1, 2, 3), (2, 1, 3)]])
def test_hardly_any_data(db, name, rows):
    db.load(pd.DataFrame(rows, columns=["user_id", "item_id", "rating"]))
    model = db.model(name).fit()
    score = model.predict(1, 1).raw_score
    assert score == pytest.approx(rows[0][2]) if name == "factors" else 0 < score < 1
    for user in (1, 2):
        db.forget(user)
    assert model.fit().rank(1).empty


def test_the_memory_limit_is_kept():
    rows = pd.DataFrame({"user_id": range(20_000), "item_id": range(20_000), "rating": 3})
    with recsql.connect(memory_limit="200MB") as db:
        db.load(rows)
        with pytest.raises(recsql.RecsqlError, match=r"als takes \d+ MB.*lower factors"):
            db.model("als", factors=256).fit()


@pytest.mark.usefixtures("data")
def test_als_on_liked_films():
    assert accuracy.ndcg("ml-1m random", ["als"])["als"] >= 0.355
