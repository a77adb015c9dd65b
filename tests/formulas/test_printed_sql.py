"""What `model.sql` prints runs in a bare DuckDB, and gives the API's answer."""

import re

import duckdb
import pandas as pd
import pytest

from recsql.models import BUILT_IN
from tests.support import NEED_FIT, assert_same, new_database, random_ratings, run_cli

RATINGS = random_ratings(2, users=40, items=12, text=True)
RATINGS["rated_at"] = pd.date_range("2024-01-01", periods=len(RATINGS), freq="h")
ITEMS = pd.DataFrame({"item_id": sorted(set(RATINGS["item_id"])), "title": ["red hat", "red"] * 6})
ITEMS["embedding"] = [[1.0, number % 3, number % 5] for number in range(12)]
USER, ITEM = "é2", "Z3"
DEAD = re.compile(r"when (true|false)|not (true|false)|where (true|false)|cast\(null as double\), ")


@pytest.fixture(scope="module")
def shop():
    with new_database() as db:
        db.load(RATINGS)
        db.load_items(ITEMS)
        yield db


def run(db, query, *tables):
    with duckdb.connect() as bare:
        for table in tables or ("ratings", "items"):
            bare.register(table, db.sql(f"select * from {table}"))
        return bare.sql(query).df()


@pytest.mark.parametrize("name", [name for name in BUILT_IN if name not in NEED_FIT])
def test_the_printed_sql_gives_the_same_answers(shop, name):
    model = shop.model(name)
    asked = [
        (model.sql("predict", user=USER, item=ITEM), model.predict_many([(USER, ITEM)])),
        (model.sql("rank", user=USER), model.rank(USER).drop(columns="title")),
    ]
    if "neighbours" in model.handle.look(lambda _, scorer: scorer.recipe.steps):
        asked.append((model.sql("similar", item=ITEM), model.similar(ITEM).drop(columns="title")))
    for query, expected in asked:
        assert_same(run(shop, query), expected)
        assert query.startswith(f"-- {name}: ")
        assert not DEAD.search(query)


@pytest.mark.parametrize(("name", "most"), [("slope_one", 90), ("item_knn", 130), ("rp3beta", 220)])
def test_a_prediction_is_short_and_needs_only_ratings(shop, name, most):
    query = shop.model(name).sql("predict", user=USER, item=ITEM)
    lines = [line.strip() for line in query.splitlines()]
    code = [line for line in lines if line not in ("", "),") and not line.startswith("--")]
    assert len(code) < most
    assert len(run(shop, query, "ratings")) == 1


def test_without_ids_it_is_for_everyone(shop):
    model = shop.model("item_knn")
    assert_same(run(shop, model.sql("rank", n=2)), model.rank_all(2).drop(columns="title"))
    assert len(run(shop, model.sql("predict", user=USER))) == len(ITEMS)
    assert run(shop, model.sql("similar", n=1))["item_id"].tolist() == ITEMS["item_id"].tolist()


def test_learned_weights_and_strays_are_in_it(db):
    db.load(random_ratings(1, users=200, items=15))
    db.sql("update ratings set rating = 45 where user_id = 0 and item_id = 2")
    model = db.model("auto").fit()
    assert db.sql("select min(n_users) from auto_weights").iloc[0, 0] >= 30
    mix = db.model("blend", models=["baseline", "slope_one"]).fit()
    for each in (model, mix, db.model("slope_one")):
        assert_same(run(db, each.sql("rank", user=5), "ratings"), each.rank(5))


def test_repeated_purchases_are_read_from_the_log(db):
    db.load(
        pd.concat([RATINGS, RATINGS.head(30).assign(rated_at="2025-01-01")]).drop(columns="rating")
    )
    query = db.model("buy_again").sql("rank", user=USER)
    assert_same(run(db, query, "ratings", "recsql_events"), db.model("buy_again").rank(USER))


def test_the_command_and_its_mistakes(tmp_path):
    RATINGS.to_csv(path := tmp_path / "ratings.csv", index=False)
    text = run_cli(
        "show-sql", path, "predict", "--user", USER, "--item", ITEM, "--model", "item_knn:k=7"
    )
    assert ") <= 7" in text.stdout
    assert (
        "Python" in run_cli("show-sql", path, "rank", "--user", 1, "--model", "ease", code=1).stderr
    )
