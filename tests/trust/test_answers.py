"""Every route gives the same answer in every state, and no single row can spoil it."""

import random

import pandas as pd
import pytest

import recsql
from recsql.models import BUILT_IN
from tests.support import assert_same, random_ratings

RATINGS = random_ratings(11, users=30, items=14, density=0.4)
ITEMS = pd.DataFrame({"item_id": range(14), "title": [f"a{n % 3} b{n % 4}" for n in range(14)]})
ITEMS["embedding"] = [[1.0, n % 3, n % 5] for n in range(14)]


def assert_routes_agree(db, name, user):
    model = db.model(name)
    listed = model.rank(user, 4).drop(columns="title")
    assert_same(db.sql(f"select * from {name}_rank({user}, n := 4)"), listed)
    assert_same(model.rank_all(4).query("user_id == @user")[listed.columns], listed)
    scored = listed[listed["source"] == "model"]
    found = model.predict_many(scored[["item_id"]].assign(user_id=user))
    assert_same(found[["score", "support"]], scored[["score", "support"]])


def test_routes_agree_after_any_sequence_of_edits(store):
    chance = random.Random(str(type(store.installation.engine)))
    store.load(RATINGS, items=ITEMS)
    for name in BUILT_IN:
        store.model(name).fit()
    edits = [
        lambda user, item: store.rate(user, item, chance.randint(1, 5)),
        lambda user, item: store.rate(user, item + 20, 5),
        lambda user, item: store.rate(user, item),
        lambda user, item: store.unrate(user, item),
        lambda user, item: store.forget(user),
        lambda user, item: store.sql(
            f"update ratings set rating = 6 - rating where user_id = {user}"
        ),
        lambda user, item: [
            store.sql(f"delete from {t} where item_id = {item}") for t in ("ratings", "items")
        ],
        lambda user, item: store.model(chance.choice(list(BUILT_IN))).fit(),
    ]
    for _ in range(2):
        for edit in chance.sample(edits, len(edits)):
            edit(chance.randrange(4, 30), chance.randrange(14))
        store.rate(2, chance.randrange(14), 4)
        for name in BUILT_IN:
            assert_routes_agree(store, name, chance.choice([2, 3]))


@pytest.mark.parametrize("name", ["auto", "rp3beta", "residual_knn"])
def test_a_deleted_item_leaves_at_once(store, name):
    store.load(RATINGS, items=ITEMS)
    model = store.model(name).fit()
    first = model.rank(3)["item_id"][0]
    for table in ("ratings", "items"):
        store.sql(f"delete from {table} where item_id = {first}")
    assert_routes_agree(store, name, 3)
    for found in (model.rank_all(), model.rank(), model.similar((first + 1) % 14, 20)):
        assert first not in set(found["item_id"])


def test_a_fit_follows_the_last_user_out(store):
    store.load(RATINGS)
    models = [store.model(name).fit() for name in ("auto", "slope_one", "ease", "residual_knn")]
    store.sql("delete from ratings")
    for model in models:
        assert model.fit().rank(3).empty
    assert not any(model["stale"] for model in store.status().models)


@pytest.mark.parametrize("name", ["auto", "rp3beta", "residual_knn", "slope_one"])
def test_a_stray_rating_moves_nobody_elses_list(db, name):
    db.load(RATINGS)
    user, item, _ = RATINGS[RATINGS["rating"] == 5].iloc[0]
    before = db.model(name).rank_all().query("user_id != @user")
    db.sql(f"update ratings set rating = 45 where user_id = {user} and item_id = {item}")
    assert_same(db.model(name).rank_all().query("user_id != @user"), before)


def test_a_row_from_the_future_does_not_age_the_others(db):
    db.load(RATINGS.assign(rated_at=pd.date_range("2024-01-01", periods=len(RATINGS), freq="D")))
    newest = "rated_at = (select max(rated_at) from ratings)"
    db.sql(f"update ratings set {newest} where user_id = 1")
    model = db.model("rp3beta", half_life=20)
    before = model.rank_all()
    db.sql("update ratings set rated_at = '2099-01-01' where user_id = 1")
    assert_same(model.rank_all(), before)


@pytest.mark.parametrize("bring", ["load", "use"])
def test_each_purchase_ages_by_itself(bring):
    times = [*pd.date_range("2024-01-01 09:00", periods=20), pd.Timestamp("2024-12-30 09:00")]
    with recsql.connect(schema="recs") as db:
        if bring == "load":
            db.load(pd.DataFrame({"user_id": 1, "item_id": 7, "rated_at": times}))
        else:
            db.sql(
                "create table main.orders as select 1 user_id, 7 item_id, unnest(?) rated_at",
                [[time.to_pydatetime() for time in times]],
            )
            db.use("main.orders")
        assert db.model("buy_again", half_life=7).rank(1)["score"][0] == pytest.approx(
            1 + 20 / 1024
        )
