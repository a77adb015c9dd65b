"""A product gives the same answers as the SQL that it stands in for, however the work is cut."""

import itertools
import uuid
import weakref

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import recsql
from recsql.engines.duckdb import DuckDB
from recsql.jobs import blocks, sum_inputs, sums
from recsql.jobs.products import product
from recsql.models import BUILT_IN
from tests.support import assert_same, random_ratings

MODELS = [
    *((name, {}) for name in BUILT_IN),
    ("slope_one", {"variant": "bipolar"}),
    ("item_knn", {"similarity": "msd", "k": 2}),
    ("user_knn", {"similarity": "adjusted_cosine", "k": 3}),
    ("residual_knn", {"k": 3, "max_items": 8}),
    ("rp3beta", {"k": 2, "k_in": 30, "max_items": 8}),
    ("cooccurrence", {"k": 2, "min_support": 1}),
    ("text_knn", {"k": 2}),
    ("vector_knn", {"k": 2}),
]
# Users 100 to 102 have 30 items that nobody else has, which all tie.
TIES = pd.DataFrame(
    itertools.product(range(100, 103), [0, *range(50, 80)], [5.0]),
    columns=["user_id", "item_id", "rating"],
)
RATINGS = pd.concat([random_ratings(4, users=24, items=20, density=0.35), TIES])
IDS = {
    "integers": lambda number: number,
    "large integers": lambda number: (number - 9) * 10**12,
    "uuids": lambda number: str(uuid.UUID(int=(number * 0x9E3779B97F4A7C15 % 2**64) << 64)),
}


CASES = [("integers", *model) for model in MODELS]
CASES += [(ids, name, {}) for ids in list(IDS)[1:] for name in ("rp3beta", "slope_one")]
CASES += [("uuids", "vector_knn", {"k": 2})]


@pytest.fixture(autouse=True)
def small_sums_are_products_too(monkeypatch):
    monkeypatch.setattr(sums, "SMALL_INPUT", 0)


@pytest.fixture(scope="module")
def shop(request):
    named, kind = IDS[request.param], "uuid" if request.param == "uuids" else "bigint"
    with recsql.connect(schema="recs") as db:
        rows = [(named(user), named(item), r) for user, item, r in RATINGS.itertuples(index=False)]
        titles = [
            (named(item), f"a{item % 3} b{item % 2}", item % 4, [1.0, item % 5, item % 7 - 3])
            for item in set(RATINGS["item_id"])
        ]
        for table, columns, values in (
            ("reviews", f"user_id {kind}, item_id {kind}, rating double", rows),
            ("things", f"item_id {kind}, title text, shelf int, embedding double[]", titles),
        ):
            db.sql(f"create table main.{table} ({columns})")
            db.sql(f"insert into main.{table} values {str(values)[1:-1]}")
        db.sql("update main.things set shelf = null where shelf = 0")
        yield db.use("main.reviews", items="main.things")


@pytest.mark.parametrize(("shop", "name", "settings"), CASES, indirect=["shop"], ids=str)
def test_products_equal_sql(shop, monkeypatch, name, settings):
    db = shop
    items = db.sql("select cast(item_id as text) as id from items order by 1")["id"]

    def answers():
        model = db.model(name, **db.model(name, **settings).settings).fit()
        return (
            model.rank_all(3),
            model.rank_all(2, exclude=items[::3]),
            model.rank_all(3, max_per=("shelf", 1)),
            model.rank_all(5, where="shelf < 3", max_per=("shelf", 2)),
            model.predict_many(),
        )

    with monkeypatch.context() as patch:
        patch.setattr(DuckDB, "shares_memory", False)
        patch.setattr(blocks, "_MAX_BLOCK_ROWS", 20_000)
        in_sql = answers()
    monkeypatch.setattr(blocks, "_MAX_BLOCK_ROWS", 900)
    monkeypatch.setattr(product, "_TASK_PAIRS", 2**7)
    for found, expected in zip(answers(), in_sql, strict=True):
        assert_same(found, expected)


@pytest.mark.parametrize(
    ("shop", "name"),
    [("integers", "auto"), ("integers", "user_knn"), ("uuids", "slope_one")],
    indirect=["shop"],
)
def test_inputs_that_outgrow_memory_give_the_same_answers(shop, monkeypatch, name):
    def answers():
        model = shop.model(name, **shop.model(name).settings).fit()
        return model.rank_all(3), model.predict_many()

    whole = answers()
    monkeypatch.setattr(sum_inputs, "_free_bytes", lambda engine: 25_000)
    for found, expected in zip(answers(), whole, strict=True):
        assert_same(found, expected)


def test_a_block_is_freed_before_its_job_ends(db):
    engine, numbers = db.installation.engine, np.arange(1000)
    held = weakref.ref(numbers)
    with engine.snapshot():
        with engine.lent(pa.table({"n": numbers})) as rows:
            assert (
                engine.value(f"select sum(a.n) from {rows} as a join {rows} using (n)") == 499_500
            )
        del numbers
        assert held() is None


@pytest.mark.parametrize("name", ["slope_one", "item_knn"])
def test_stored_pairs_are_read_a_slice_at_a_time(db, monkeypatch, name):
    """The ids are text, and the users who are asked about lack most items."""
    rows = RATINGS.assign(item_id="é" + RATINGS["item_id"].astype(str))
    pairs = list(itertools.product([0, 1, 100, 999], sorted(set(rows["item_id"]))))
    db.load(rows)
    model = db.model(name).fit()
    whole, fetched, arrow = model.predict_many(pairs * 2), [], DuckDB.arrow

    def watched(engine, sql):
        found = arrow(engine, sql)
        fetched.extend([len(found)] * ("pair_sums" in sql))
        return found

    monkeypatch.setattr(blocks, "_MAX_BLOCK_ROWS", 150)
    monkeypatch.setattr(DuckDB, "arrow", watched)
    assert_same(model.predict_many(pairs * 2), whole)
    assert len(fetched) > 5 and max(fetched) < 300
    one_by_one = [model.predict(*pair).raw_score for pair in pairs[::7]]
    assert whole["raw_score"][: len(pairs) : 7].tolist() == pytest.approx(one_by_one)
