"""What the default ranker does for a shop, and how every ranker takes a dislike."""

import numpy as np
import pandas as pd
import pytest

import recsql
from recsql.serving import fitting
from tests.support import assert_same, random_ratings

START = pd.Timestamp("2024-01-01 09:00")


def series(users=120):
    """Each user reads some volumes of a series in order, and a few other books."""
    rng, rows = np.random.default_rng(0), []
    for user in range(users):
        first, day = rng.integers(16), rng.integers(300)
        books = [*rng.choice(range(100, 130), 2, replace=False), *range(first, first + 4)]
        rows += [(user, b, START + pd.Timedelta(days=day + 5 * at)) for at, b in enumerate(books)]
    return pd.DataFrame(rows, columns=["user_id", "item_id", "rated_at"])


BOOKS = pd.DataFrame({"item_id": [*range(19), *range(100, 130)]})
BOOKS["title"] = [
    f"saga part{n}" if n < 100 else f"topic{n % 10} guide{n}" for n in BOOKS["item_id"]
]


@pytest.fixture(scope="module")
def shop():
    with recsql.connect() as db:
        db.load(series(), items=BOOKS)
        db.model("auto").fit()
        yield db


@pytest.mark.parametrize("name", ["auto", "next_item"])
def test_a_history_is_in_order(shop, name):
    firsts = [shop.model(name).rank(history=h, n=1)["item_id"][0] for h in ([3, 12], [12, 3])]
    assert firsts == [13, 4]


def test_a_fit_learns_and_says_what(shop):
    weights = shop.sql("select * from auto_weights where purpose = 'new'").iloc[0]
    assert weights["next_items"] > 2 * weights["walks"]  # which is the built-in ratio
    said = next(model for model in shop.status().models if model["model"] == "auto")["learned"]
    assert f"learned from {weights['n_users']} users" in said
    assert f"what comes next {weights['next_items']:g}" in said


def test_explain_adds_up_by_signal_and_by_item(shop):
    parts = shop.explain(None, 13, history=[3, 12])
    assert parts["contribution"].sum() == pytest.approx(shop.rank(history=[3, 12])["score"][0])
    assert parts.groupby("kind")["contribution"].sum().idxmax() == "next_items"
    assert parts.groupby("other_id")["contribution"].sum().idxmax() == 12


def test_explain_adds_up_for_a_repeat(shop):
    first = shop.rank(0, 1, include_rated=True).iloc[0]
    parts = shop.explain(0, first["item_id"], include_rated=True)
    assert parts["contribution"].sum() == pytest.approx(first["score"])
    assert "repeats" in set(parts["kind"])


def test_a_year_counts_as_its_decade(db):
    films = {"title": ["Ghost (1961)", "Cowboy (1961)", "Sea (1968)", "Town (1990)"]}
    db.load(pd.DataFrame({"user": [1], "item": [3]}), implicit=True)
    db.load_items(pd.DataFrame({"item_id": range(4), **films}))
    alike = db.similar(0).set_index("item_id")["similarity"]
    assert alike[1] == pytest.approx(alike[2]) and alike[2] > 0.01 > alike[3]


def test_the_latest_event_and_a_new_item_count_without_a_fit(store):
    store.load(series(40), items=BOOKS)
    store.model("auto").fit()
    store.rate(3, 107)
    store.load_items(pd.DataFrame({"item_id": [500], "title": ["topic7 guide107"]}))
    listed = store.rank(3, 50)
    assert listed.set_index("item_id").loc[500, "source"] == "model"
    assert store.explain(3, 500).query("kind == 'similar_text'")["other_id"].tolist()[0] == 107
    assert_same(store.sql("select * from auto_rank(3, 50)"), listed.drop(columns="title"))
    assert_same(store.rank_all(50).query("user_id == 3").drop(columns="user_id"), listed)
    store.sql("insert into items values (501, 'topic7 guide107')")  # which no load has linked
    for item in (500, 501):
        alike = store.similar(item, 12).drop(columns="title")
        assert alike["item_id"].tolist()[0] == 107 and len(alike) == 12
        assert_same(store.sql(f"select * from auto_similar({item}, 12)"), alike)
        everyones = store.similar_all(12).query(f"item_id == {item}")
        assert everyones["other_item_id"].tolist() == alike["item_id"].tolist()


def test_a_visitor_gets_what_is_rising(db):
    old = [(user, "classic", START + pd.Timedelta(hours=user)) for user in range(60)]
    new = [(user, "hit", START + pd.Timedelta(days=90, hours=user)) for user in range(25)]
    db.load(pd.DataFrame(old + new, columns=["user_id", "item_id", "rated_at"]))
    assert db.rank()["item_id"].tolist() == ["hit", "classic"]
    assert db.model("popular").rank()["item_id"].tolist() == ["classic", "hit"]


def test_similar_does_not_lead_with_one_user(db):
    rows = [(user, item) for user in range(6) for item in ("saw", "ring")]
    rows += [(user, "ring") for user in range(6, 60)] + [(0, f"rare{n}") for n in range(40)]
    db.load(pd.DataFrame(rows, columns=["user_id", "item_id"]))
    assert db.similar("saw", 3)[["item_id", "support"]].iloc[0].tolist() == ["ring", 6]


@pytest.mark.parametrize(("bad", "good"), [(1, 5), (0.5, 4), (0, 1), (-1, 1)])
@pytest.mark.parametrize("name", ["auto", "rp3beta", "cooccurrence", "ease", "next_item"])
def test_dislikes_count_against(db, name, bad, good):
    rows = [(user, item, good) for user in range(6) for item in ("gore", "scream", "slash")]
    rows += [(user, item, good) for user in range(6, 9) for item in ("kiss", "vows")]
    rows += [(user, "mud", bad) for user in range(9)]
    db.load(pd.DataFrame(rows, columns=["user_id", "item_id", "rating"]))
    model = db.model(name).fit()
    assert set(model.rank(history={"scream": bad}, n=2)["item_id"]) == {"kiss", "vows"}
    assert model.rank(history={"scream": good}, n=1)["item_id"][0] in ("gore", "slash")
    assert model.rank(n=6)["item_id"].tolist()[-1] == "mud"
    assert "mud" not in set(model.similar("scream")["item_id"])


@pytest.mark.parametrize("values", [(4, 5), (3,), (0,)], ids=str)
def test_where_nobody_dislikes_anything_every_rating_is_a_like(db, values):
    rows = random_ratings(0, values=values)
    db.load(rows)
    found = db.model("popular").rank(n=99).set_index("item_id")["score"]
    assert found.to_dict() == rows["item_id"].value_counts().to_dict()


def test_a_slow_default_model_is_fitted_on_first_use(tmp_path, monkeypatch):
    monkeypatch.setattr(fitting, "_SLOW_PAIRS", 1)
    with recsql.connect(path := tmp_path / "shop.duckdb") as db:
        db.load(random_ratings(0))
    answers = []
    for read_only in (True, False):
        with recsql.connect(path, read_only=read_only) as db:
            answers.append(db.rank(3))
            assert db.model("auto").fitted
            assert [m["model"] for m in db.status().models if m["fitted_at"]] == ["auto"][
                read_only:
            ]
    assert_same(*answers)
