"""Private and named models, fits and refits, and where lists are written."""

import gc

import pandas as pd
import pytest

import recsql
from recsql.engines.duckdb import DuckDB
from recsql.serving import handles
from tests.support import SLOPE_ONE, assert_same, random_ratings, table_contents

MANY = random_ratings(1, users=90, items=12)


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("svd", {}, "no model 'svd'. Models: residual_knn, .*slope_one"),
        ("item_knn", {"kk": 3}, "no setting 'kk'. Its settings: k, similarity"),
        ("item_knn", {"k": 0}, "whole number from 1 to 100,000"),
        ("item_knn", {"k": 2.5}, "whole number"),
        ("slope_one", {"variant": "x"}, "one of weighted, plain"),
        ("item_knn", {"name": "a; drop table ratings"}, "cannot be a name"),
        ("item_knn", {"name": "user_knn"}, "built-in"),
        ("cooccurrence", {"per": "basket"}, "no baskets"),
    ],
)
def test_mistakes_list_what_is_valid(db, name, settings, message):
    with pytest.raises(recsql.RecsqlError, match=message):
        db.model(name, **settings)


@pytest.mark.parametrize(
    "options",
    [
        {"n": 0},
        {"n": 10**9},
        {"where": "true; drop table ratings"},
        {"where": "true) or (true"},
        {"where": "nothing = 1"},
        {"max_per": ("nothing", 1)},
        {"max_per": "title"},
        {"history": {1: "good"}},
    ],
    ids=str,
)
def test_bad_list_options(db, options):
    db.load(SLOPE_ONE)
    with pytest.raises(recsql.RecsqlError):
        db.rank(1, **options)


def test_a_private_model_stores_nothing(store):
    store.load(MANY)
    before = table_contents(store)
    model = store.model("item_knn", k=2).fit()
    assert not model.predict_many().equals(store.model("item_knn").predict_many())
    assert table_contents(store) == before


def test_a_private_fit_works_read_only_and_is_freed(tmp_path):
    with recsql.connect(tmp_path / "a.duckdb") as db:
        db.load(MANY)
    with recsql.connect(tmp_path / "a.duckdb", read_only=True) as db:
        count = "select count(*) from duckdb_tables()"
        model = db.model("ease", k=5).fit()
        with_one = db.sql(count).iloc[0, 0]
        del model
        gc.collect()
        assert len(db.model("ease", k=6).fit().rank_all(1)) > 80
        assert db.sql(count).iloc[0, 0] == with_one
        for write in (
            db.model("ease").fit,
            lambda: db.rate(1, 1, 1),
            lambda: db.sql("delete from ratings"),
        ):
            with pytest.raises(recsql.RecsqlError, match="read-only"):
                write()


def test_a_named_model_lasts(target):
    with recsql.connect(target) as db:
        db.load(MANY)
        expected = db.model("item_knn", k=2, name="mine").fit().rank(3)
    with recsql.connect(target) as db:
        assert db.model("item_knn", k=2, name="mine").fitted
        assert_same(db.sql("select * from mine_rank(3)"), expected)
        assert not db.model("mine", name="mine", center="mean").fitted
        assert db.model("mine").settings["k"] == 2
        db.drop_model("mine")
        with pytest.raises(recsql.RecsqlError, match="mine_rank"):
            db.sql("select * from mine_rank(3)")


def test_after_new_ratings_the_user_is_current_and_items_are_not(db):
    db.load(SLOPE_ONE)
    model = db.model("slope_one").fit()
    db.rate(1, 1, 5)
    db.rate(3, 3, 1)
    assert model.predict(1, 3).raw_score == pytest.approx((2 * 5.5 + 8) / 3)
    assert model.rank(1)["raw_score"][0] == pytest.approx((2 * 5.5 + 8) / 3)
    state = next(m for m in db.status().models if m["model"] == "slope_one")
    assert (state["stale"], state["changed_users"]) == (True, 2)
    assert model.fit().predict(1, 3).raw_score == pytest.approx((2 * 4.5 + 8) / 3)
    assert not any(m["stale"] for m in db.status().models)


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("slope_one", {}),
        ("slope_one", {"variant": "bipolar"}),
        ("item_knn", {}),
        ("item_knn", {"similarity": "pearson", "center": "zscore"}),
    ],
    ids=str,
)
@pytest.mark.parametrize("stored", [None, "mine"])
def test_a_refit_equals_a_fresh_fit(store, name, settings, stored):
    store.load(pd.concat([MANY, pd.DataFrame([(4, 50, 2)], columns=MANY.columns)]))
    model = store.model(name, name=stored, **settings).fit()
    store.rate(500, 60, 2)
    store.rate(500, 1, 4.5)
    store.sql("update ratings set rating = 6 - rating where user_id = 3")
    store.sql("delete from ratings where user_id = 4")
    model.fit()
    before = table_contents(store)
    model.fit()
    changed = {table for table, rows in table_contents(store).items() if rows != before[table]}
    assert changed <= {"recsql_catalog", "recsql_access"}  # They record the time of the fit.
    rebuilt = store.model(name, **model.settings)
    assert_same(model.predict_many(), rebuilt.predict_many())
    assert_same(model.rank(500), rebuilt.rank(500))
    store.sql("update ratings set rating = rating / 2")
    assert_same(model.fit().predict_many(), rebuilt.predict_many())


def test_a_fitted_models_routes_agree_after_the_data_changes(db):
    def in_sql(user):
        return db.sql(f"select * from rp3beta_rank({user}, n := 3)")

    db.load(MANY)
    model = db.model("rp3beta").fit()
    for change in (
        lambda: None,
        lambda: db.sql("update ratings set rating = 6 - rating where user_id = 3"),
        lambda: db.load(MANY, scale=(-9, 5)),
    ):
        change()
        assert_same(model.rank(3, 3), in_sql(3))
        assert_same(model.rank_all(3).query("user_id == 3").drop(columns="user_id"), in_sql(3))


def test_a_pair_table_that_cannot_fit_is_refused(db, monkeypatch):
    db.load(MANY)
    monkeypatch.setattr(DuckDB, "free_disk", lambda self: 10)
    monkeypatch.setattr(DuckDB, "memory", lambda self: 10**5)
    with pytest.raises(recsql.RecsqlError, match=r"every item pair.*residual_knn"):
        db.model("slope_one").fit()
    assert db.model("residual_knn").fit().fitted


def test_ease_refuses_a_large_catalogue(db):
    db.load(MANY)
    with pytest.raises(recsql.RecsqlError, match=r"at most 5 items.*rp3beta"):
        db.model("ease", max_catalogue=5).fit()


def test_a_slow_live_call_advises_once(db, monkeypatch):
    db.load(MANY)
    monkeypatch.setattr(handles, "_SLOW_SECONDS", 0)
    with pytest.warns(recsql.RecsqlWarning, match="fit") as advice:
        db.rank(3), db.rank(4)
    assert [warning.filename for warning in advice] == [__file__]


@pytest.mark.parametrize("name", ["rp3beta", "cooccurrence", "ease"])
def test_a_low_rating_pulls_less(db, name):
    rows = [(u, item, 4) for u in range(6) for item in (("a", "a2") if u % 2 else ("b", "b2"))]
    db.load(pd.DataFrame(rows, columns=MANY.columns), scale=(1, 5))
    model = db.model(name).fit()
    assert model.rank(history={"a": 1, "b": 5})["item_id"].tolist() == ["b2", "a2"]
    assert model.rank(history={"a": 5, "b": 1})["item_id"].tolist() == ["a2", "b2"]


@pytest.mark.parametrize("name", ["residual_knn", "item_knn", "slope_one", "rp3beta", "user_knn"])
def test_a_history_equals_storing_it(db, name):
    db.load(MANY)
    model, history = db.model(name).fit(), {1: 5, 2: 1, 3: 4, 4: 2, "unheard of": 1}
    visitor = model.rank(history=history)
    for item, rating in history.items():
        db.rate(777, 999 if item == "unheard of" else item, rating)
    assert_same(visitor, model.rank(777))


def test_into_replaces_rows_and_keeps_the_table(store):
    store.load(MANY)
    store.rank_all(3, into="Daily Lists")
    store.sql('create view mine as select * from "Daily Lists"')
    written = store.model("ease", k=5).fit().rank_all(2, into="Daily Lists")
    found = store.sql("select * from mine order by user_id, rank")
    assert (len(found), set(found["model"]), found["generated_at"].nunique()) == (
        written,
        {"ease"},
        1,
    )
    with pytest.raises(recsql.RecsqlError, match="left as it is"):
        store.rank_all(into="ratings")


def test_into_parquet(store, tmp_path):
    store.load(MANY)
    for n in (3, 2):
        store.rank_all(n, into=tmp_path / "it's.parquet")
    lists = store.rank_all(2)
    assert_same(
        pd.read_parquet(tmp_path / "it's.parquet")[lists.columns].fillna(0), lists.fillna(0)
    )
    assert not list(tmp_path.glob(".recsql*"))


def test_predict_many_without_pairs_fills_the_matrix(db):
    db.load(SLOPE_ONE)
    found = db.model("slope_one").predict_many()
    assert found[["user_id", "item_id"]].to_numpy().tolist() == [[1, 3], [3, 2]]
    db.sql(
        "insert into ratings (user_id, item_id, rating) select i, i, 3 from range(9, 4000) as t(i)"
    )
    with pytest.raises(recsql.RecsqlError, match="at most 10,000,000"):
        db.predict_many()


def test_into_never_replaces_other_data(store, tmp_path):
    store.load(MANY)
    MANY.to_parquet(tmp_path / "ratings.parquet")
    with pytest.raises(recsql.RecsqlError, match="left as it is"):
        store.rank_all(into=tmp_path / "ratings.parquet")
    assert_same(pd.read_parquet(tmp_path / "ratings.parquet"), MANY)


def test_frames_as_arguments(store):
    store.load(MANY)
    store.load_items(pd.DataFrame({"id": range(12), "Genre": "x"}))
    first = store.rank(3, 2)
    assert not set(store.rank(3, exclude=first["item_id"])["item_id"]) & set(first["item_id"])
    assert_same(store.rank(history=first["item_id"]), store.rank(history=list(first["item_id"])))
    assert len(store.rank(3, max_per=("GENRE", 1))) == 1
    for options in ({"exclude": first}, {"history": first}, {"history": pd.Series([7, 8])}):
        with pytest.raises(recsql.RecsqlError):
            store.rank(3, **options)


def test_numpy_parameters(db):
    assert db.sql("select ? as id", [MANY["user_id"].max()])["id"][0] == 89


def test_a_private_fit_follows_a_new_scale(db):
    db.load(MANY)
    model = db.model("rp3beta", k=5).fit()
    db.load(MANY, scale=(-9, 5))
    assert_same(model.rank(3, 3), model.rank(3, 11).head(3))


def test_rank_and_predict_agree_after_forget(db):
    db.load(pd.concat([MANY, pd.DataFrame([(4, 50, 5)], columns=MANY.columns)]))
    model = db.model("item_knn").fit()
    db.forget(4)
    db.rate(3, 50, 1)
    listed = model.rank(3).query("source == 'model'")
    assert len(listed)
    scores = [model.predict(3, item).raw_score for item in listed["item_id"]]
    assert listed["raw_score"].tolist() == pytest.approx(scores)


def test_huge_counts_are_ranked(db):
    counts = pd.DataFrame({"user_id": 1, "item_id": [1, 2], "quantity": [1e10, 2e10]})
    db.load(counts, implicit=True)
    assert db.model("buy_again").rank_all()["item_id"].tolist() == [2, 1]


def test_the_largest_k_gives_every_neighbour(db):
    db.load(MANY)
    for name in ("user_knn", "residual_knn"):
        largest, ample = db.model(name, k=100_000), db.model(name, k=100)
        assert_same(largest.rank_all(3), ample.rank_all(3))
        assert_same(largest.rank(3), ample.rank(3))
