"""vector_knn, held against NumPy."""

import json

import numpy as np
import pandas as pd
import pytest

import recsql
from recsql.jobs import blocks, sum_inputs
from recsql.jobs.products import nearest

VECTORS = np.random.default_rng(0).normal(size=(12, 5))


def items(vectors, **more):
    return pd.DataFrame({"item_id": range(len(vectors)), "embedding": list(vectors), **more})


def assert_nearest(model, vectors, k):
    """Every item has its k highest cosines above 0, and ties go to the lowest id."""
    unit = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    cosines = unit @ unit.T
    np.fill_diagonal(cosines, 0)
    grades = np.floor(cosines * 1e9 + 0.5)
    best = np.argsort(-grades, axis=1, kind="stable")[:, :k]
    pairs = [
        (one, other) for one, row in enumerate(best) for other in row if grades[one, other] > 0
    ]
    found = model.similar_all(k + 1)
    assert list(zip(found["item_id"], found["other_item_id"], strict=True)) == pairs
    assert found["similarity"].tolist() == pytest.approx([cosines[p] for p in pairs], abs=1e-12)


@pytest.mark.parametrize("source", ["frame", "parquet", "json text"])
def test_neighbours_by_cosine(store, tmp_path, source):
    rows = items(VECTORS)
    if source == "json text":
        rows["embedding"] = [json.dumps(list(vector)) for vector in VECTORS]
    if source == "parquet":
        rows.to_parquet(tmp_path / "items.parquet")
        rows = tmp_path / "items.parquet"
    store.load_items(rows)
    model = store.model("vector_knn")
    unfitted = model.similar(3)["item_id"].tolist()
    assert store.sql("select * from vector_knn_similar(3)")["item_id"].tolist() == unfitted
    assert_nearest(model.fit(), VECTORS, 50)
    assert model.similar(3)["item_id"].tolist() == unfitted
    assert model.rank(history=[3], n=1)["item_id"][0] == unfitted[0]


@pytest.mark.parametrize("n_bytes", [10**9, 300_000])
def test_many_items_get_exact_neighbours(db, monkeypatch, n_bytes):
    """Some vectors are equal, and some differ by less than single precision can tell. In the
    smaller memory, they are read a part at a time."""
    rng = np.random.default_rng(1)
    vectors = rng.normal(size=(1500, 19)) * 10.0 ** rng.integers(-30, 30, (1500, 1))
    vectors[100:1500:7] = vectors[0]
    vectors[101:1500:7] = 1 + rng.normal(size=(200, 19)) * 3e-4
    monkeypatch.setattr(sum_inputs, "_free_bytes", lambda engine: n_bytes)
    monkeypatch.setattr(nearest, "_BLOCK_CELLS", 100_000)
    monkeypatch.setattr(blocks, "_MAX_BLOCK_ROWS", 3000)
    db.load_items(items(vectors).sample(frac=1, random_state=0))
    assert_nearest(db.model("vector_knn", k=4).fit(), vectors, 4)


def test_k_may_exceed_the_catalogue(store):
    vectors = np.random.default_rng(2).normal(size=(750, 3))
    store.load_items(items(vectors).assign(item_id=[f"é{number}" for number in range(750)]))
    found = store.model("vector_knn", k=100_000).fit().similar("é0", 1000)
    expected = {f"é{number}" for number in np.flatnonzero(vectors @ vectors[0] > 0)}
    assert set(found["item_id"]) == expected - {"é0"}


def test_an_item_without_a_direction_is_left_out(store):
    store.load_items(items([[1.0, 0.5], None, [0.0, 0.0], [], [1.0, 1.5]]))
    found = store.model("vector_knn").fit().similar_all()
    assert found[["item_id", "other_item_id"]].to_numpy().tolist() == [[0, 4], [4, 0]]


@pytest.mark.parametrize(
    ("vector", "message"),
    [
        ([1.5], "embedding of item 2 has 1 numbers, and that of item 0 has 2"),
        ([1.5, np.nan], "embedding of item 2 is not a list of finite numbers"),
        ([1.5, np.inf], "embedding of item 2 is not a list of finite numbers"),
        ([1.5, None], "embedding of item 2 is not a list of finite numbers"),
    ],
)
def test_a_vector_that_cannot_be_compared_is_named(store, vector, message):
    store.load_items(items([[1.0, 0.5], [0.5, 1.0], vector]))
    model = store.model("vector_knn")
    for call in (lambda: model.similar(0), model.fit):
        with pytest.raises(recsql.RecsqlError, match=message):
            call()


def test_the_column_can_be_chosen(store):
    with pytest.raises(recsql.RecsqlError, match="needs a column of items"):
        store.model("vector_knn").fit()
    store.load_items(items(VECTORS, title="a thing", **{"Photo's": list(VECTORS[::-1])}))
    assert_nearest(store.model("vector_knn", column="photo's", k=2).fit(), VECTORS[::-1], 2)
    with pytest.raises(recsql.RecsqlError, match=r"no column of vectors called foto.*embedding"):
        store.model("vector_knn", column="foto")
    with pytest.raises(recsql.RecsqlError, match=r"title of item \d+ is not a list"):
        store.model("vector_knn", column="title").fit()


def test_a_fit_follows_its_column(store):
    store.load_items(items(VECTORS))
    model = store.model("vector_knn").fit()
    store.load_items(items(VECTORS[::-1]))
    assert [m["model"] for m in store.status().models if m["stale"]] == ["vector_knn"]
    with pytest.raises(recsql.RecsqlError, match=r"vector_knn reads .* drop that model"):
        store.load_items(pd.DataFrame({"item_id": [1], "title": ["One"]}), replace=True)
    assert_nearest(model.fit(), VECTORS[::-1], 50)


@pytest.mark.parametrize("kind", ["double precision[]", "real[]", "text"])
def test_vectors_in_a_table_of_the_users(target, kind):
    vectors = np.round(VECTORS * 8) / 8
    with recsql.connect(target, schema="recs") as db:
        cast = "cast(array{} as " + kind + ")" if kind != "text" else "'{}'"
        rows = ", ".join(f"({n}, {cast.format(v.tolist())})" for n, v in enumerate(vectors))
        db.sql(f"create table recs.things as select * from (values {rows}) as t (item_id, emb)")
        db.sql("create table recs.sales as select 1 as user_id, 3 as item_id")
        db.use("recs.sales", items="recs.things")
        model = db.model("vector_knn", **({"column": "emb"} if kind == "text" else {}))
        unfitted = model.rank(1, 2)["item_id"].tolist()
        assert_nearest(model.fit(), vectors, 50)
        assert unfitted == model.similar(3, 2)["item_id"].tolist()
