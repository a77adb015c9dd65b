"""A blend against its models' own answers, and what its fit learns."""

import numpy as np
import pandas as pd
import pytest

import recsql
from benchmarks import datasets
from tests.support import assert_same, random_ratings, run_cli

RATINGS = random_ratings(5, users=20, items=14, density=0.45)
ITEMS = pd.DataFrame({"item_id": range(14), "title": [f"a{i % 3} b{i % 4}" for i in range(14)]})
PAIRS = pd.DataFrame(
    [(user, item) for user in range(21) for item in range(15)], columns=["user_id", "item_id"]
)


@pytest.fixture
def shop(store):
    store.load(RATINGS)
    store.load_items(ITEMS)
    return store


def check_routes(db, model, expected):
    """`expected` is PAIRS with each raw_score that the blend has, and nulls for the others."""
    found = model.predict_many(PAIRS)
    assert_same(found[["raw_score"]].where(found["source"] == "model"), expected[["raw_score"]])
    new = expected.dropna().merge(RATINGS, how="left").query("rating.isna() and raw_score > 0")
    new = new[new["user_id"].isin(RATINGS["user_id"])]
    new = new.assign(key=-new["raw_score"].round(9)).sort_values(["user_id", "key", "item_id"])
    lists = new.groupby("user_id").head(3)[["user_id", "item_id", "raw_score"]]
    assert_same(
        model.rank_all(3).query("source == 'model' and raw_score > 0")[lists.columns], lists
    )
    own = lists.query("user_id == 5").drop(columns="user_id")
    history = dict(RATINGS.query("user_id == 5")[["item_id", "rating"]].to_numpy())
    assert_same(model.rank(n=3, history=history)[own.columns], own)
    assert_same(db.sql("select item_id, raw_score from mix_rank(5, n := 3)"), own)
    parts = model.explain(5, own["item_id"].iloc[0])
    assert parts["contribution"].sum() == pytest.approx(own["raw_score"].iloc[0], abs=1e-9)
    return parts


@pytest.mark.parametrize(
    "names", [("residual_knn", "factors"), ("slope_one", "user_knn", "near")], ids="+".join
)
def test_predictors_are_averaged(shop, names):
    shop.model("item_knn", name="near", k=2)
    weights = np.arange(1, len(names) + 1)
    model = shop.model("blend", name="mix", models=names, weights=weights.tolist()).fit()
    each = [shop.model(name).fit().predict_many(PAIRS) for name in names]
    mean = sum(w * found["raw_score"] for w, found in zip(weights, each, strict=True)) / sum(
        weights
    )
    scored = np.any([found["source"] == "model" for found in each], axis=0)
    parts = check_routes(shop, model, PAIRS.assign(raw_score=mean.where(scored)))
    shares = dict(zip(names, weights / sum(weights), strict=True))
    assert dict(parts[["kind", "weight"]].to_numpy()) == pytest.approx(shares)
    assert dict(shop.sql("select model, weight from mix_weights").to_numpy()) == pytest.approx(
        shares
    )


@pytest.mark.parametrize(
    ("names", "fit"),
    [(("rp3beta", "popular"), False), (("als", "auto", "text_knn"), True)],
    ids=["live", "fitted"],
)
def test_rankers_are_scaled_and_averaged(shop, names, fit):
    model = shop.model("blend", name="mix", models=names)
    each = [shop.model(name).fit().predict_many(PAIRS)["raw_score"] for name in names]
    scaled = pd.concat(
        [s / s.abs().groupby(PAIRS["user_id"]).transform("max") for s in each], axis=1
    )
    mean = scaled.sum(axis=1, min_count=1) / len(names)
    parts = check_routes(shop, model.fit() if fit else model, PAIRS.assign(raw_score=mean))
    (first,) = model.rank(5, 1, reasons=True).itertuples()
    at = (PAIRS["user_id"] == 5) & (PAIRS["item_id"] == first.item_id)
    shares = dict(zip(names, scaled[at].iloc[0] / len(names), strict=True))
    by_model = parts.groupby("kind")["contribution"].sum().to_dict()
    assert by_model == pytest.approx({name: v for name, v in shares.items() if abs(v) > 0})
    assert first.because_item_id == parts.groupby("other_id")["contribution"].sum().idxmax()
    assert_same(
        model.rank_all(2, users=[5], reasons=True).iloc[:, 1:], model.rank(5, 2, reasons=True)
    )


def test_an_item_described_since_the_fit_is_listed(db):
    db.load(RATINGS)
    db.load_items(ITEMS)
    model = db.model("blend", models=["auto", "rp3beta"]).fit()
    db.load_items(pd.DataFrame({"item_id": [99], "title": ["a0 b0"]}))
    assert 99 in set(model.rank(1, 14).query("source == 'model'")["item_id"])


def pairs_of_items(rated):
    """Each user has both items of a few pairs, and rates the two alike."""
    rng = np.random.default_rng(0)
    rows = [
        (user, 2 * pair + side, float(rating))
        for user in range(300)
        for pair, rating in zip(rng.choice(30, 6, False), rng.integers(1, 6, 6), strict=True)
        for side in (0, 1)
    ]
    frame = pd.DataFrame(rows, columns=["user_id", "item_id", "rating"])
    return frame if rated else frame.drop(columns="rating")


@pytest.mark.parametrize("names", [("baseline", "item_knn"), ("popular", "cooccurrence")])
def test_the_better_model_gets_the_weight(store, names):
    store.load(pairs_of_items(names[0] == "baseline"))
    better = store.model(names[1], k=1) if names[0] == "baseline" else names[1]
    model = store.model("blend", name="mix", models=[names[0], better]).fit()
    table = store.sql("select * from mix_weights order by weight")
    assert table["weight"].sum() == pytest.approx(1) and table["n_users"].min() > 50
    assert table["model"][1] == names[1] and table["weight"][1] > 0.6
    assert f"models={','.join(names)}" in str(store.status().rows())
    assert f"It weighs {names[1]}" in repr(store.status())
    given = store.model("mix", weights=dict(table[["model", "weight"]].to_numpy()))
    assert_same(model.rank_all(2), given.rank_all(2))


def test_a_blend_keeps_the_settings_that_it_was_given(db):
    db.load(RATINGS)
    db.model("rp3beta", name="walk", k=2)
    before = db.model("blend", name="mix", models="walk,popular").rank_all()
    db.model("baseline", name="walk")
    db.drop_model("walk")
    assert_same(db.model("mix").rank_all(), before)
    again = db.model("blend", name="mix", models=["mix", "buy_again"], weights="1,1").fit()
    assert set(again.rank(5, 3)["item_id"]) & set(RATINGS.query("user_id == 5")["item_id"])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"models": ["als", "baseline"]}, "baseline predicts ratings and als ranks"),
        ({"models": ["als", "als"]}, "als twice"),
        ({"models": ["nothing"]}, "no model 'nothing'"),
        ({"models": []}, "must be a list"),
        ({"models": [3]}, "models or their names"),
        ({"weights": [1]}, "one number for each of residual_knn, factors"),
        ({"weights": {"factors": 1, "als": 1}}, "one number for each"),
        ({"weights": [0, 0]}, "not all 0"),
        ({"weights": {"factors": 2, "residual_knn": -1}}, "0 or more"),
    ],
)
def test_bad_settings(db, settings, message):
    with pytest.raises(recsql.RecsqlError, match=message):
        db.model("blend", name="mix", **settings)


def test_on_the_command_line(tmp_path):
    RATINGS.to_csv(path := tmp_path / "ratings.csv", index=False)
    model = "blend:models=rp3beta,popular,weights=0,1"
    lists = [run_cli("rank", path, "--user", 5, "--model", m).stdout for m in (model, "popular")]
    blended, popular = ([line.split(",")[1] for line in each.splitlines()] for each in lists)
    assert blended == popular and len(popular) > 3


@pytest.mark.usefixtures("data")
@pytest.mark.parametrize("name", ["ml-100k", "movietweetings", "sushi"])
def test_the_blend_is_the_most_accurate(db, name):
    train, test = datasets.split(datasets.read(name))
    db.load(train)
    baseline, knn, factors, blend = (
        datasets.rmse(db.model(model).fit().predict_many(test)["score"], test)
        for model in ("baseline", "residual_knn", "factors", "blend")
    )
    assert blend < min(knn, factors) + 0.001 and factors < baseline
    assert blend < 0.9 or name != "ml-100k"
