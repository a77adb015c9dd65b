"""Lists written with `into`: what a run replaces, and what it must leave."""

from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pyarrow as pa
import pytest

import recsql
from recsql.state import list_tables
from tests.support import assert_same, random_ratings, run_cli

RATINGS = random_ratings(2)


@pytest.fixture(params=["table", "parquet"])
def into(request, tmp_path):
    return "picks" if request.param == "table" else str(tmp_path / "picks [1].parquet")


def written(db, into):
    rows = pd.read_parquet(into) if list_tables.is_file(into) else db.sql(f"select * from {into}")
    return rows.sort_values([rows.columns[0], "rank"], ignore_index=True)


def test_some_users_replace_only_their_own_rows(store, into):
    store.load(RATINGS)
    model = store.model("popular")
    model.rank_all(3, into=into)
    before = written(store, into)
    assert model.rank_all(1, users=iter([1, "3"]), into=into) == 2
    assert model.rank_all(1, users=[], into=into) == 0
    assert model.rank_all(2, history={99: [1]}, into=into) == 2
    after, asked = written(store, into), "user_id in (1, 3, 99)"
    assert_same(after.query(f"not ({asked})"), before.query(f"not ({asked})"))
    assert after.query(asked)["user_id"].tolist() == [1, 3, 99, 99]

    store.rate("ana", 1, 3)
    model.rank_all(2, users=["ana", 1], into=into)
    counts = written(store, into)["user_id"].value_counts()
    assert (counts["ana"], counts["1"], counts["3"], counts.sum()) == (2, 2, 1, len(after) + 3)


def test_an_empty_source_keeps_the_old_lists(target, into):
    with recsql.connect(target, schema="recs") as db:
        db.sql("create table sales as select 1 as user_id, 1 as item_id union all select 2, 2")
        assert db.use("recs.sales").rank_all(into=into) == 2
        before = written(db, into)
        db.sql("delete from sales")
    result = run_cli("rank", target, "--schema", "recs", "--all", "--into", into, code=1)
    assert "was left as it is" in result.output
    with recsql.connect(target, schema="recs") as db:
        assert_same(written(db, into), before)


def test_empty_items_keep_the_old_filtered_lists(store, into):
    store.load(RATINGS, items=pd.DataFrame({"item_id": range(9), "in_stock": True}))
    count = store.rank_all(2, where="in_stock", into=into)
    store.sql("delete from items")
    with pytest.raises(recsql.RecsqlError, match="no items to make lists from"):
        store.rank_all(2, where="in_stock", into=into)
    assert len(written(store, into)) == count > 0


@pytest.mark.parametrize("users", [None, [2, 3, 99]])
def test_a_user_forgotten_during_the_job_stays_forgotten(store, target, monkeypatch, users):
    store.load(RATINGS)
    write = list_tables.Destination.write

    def forget_first(*arguments):
        with ThreadPoolExecutor() as pool:
            assert pool.submit(store.forget, 3).result()
        return write(*arguments)

    monkeypatch.setattr(list_tables.Destination, "write", forget_first)
    count = store.rank_all(2, users=users, into="picks")
    rows = written(store, "picks")
    assert set(rows["user_id"]) == set(users or RATINGS["user_id"]) - {3}
    assert len(rows) == count


def test_other_shapes_and_added_columns(store):
    store.load(RATINGS)

    def write(into, key, **columns):
        destination = list_tables.Destination(store.installation, into, key=key)
        rows = pa.table({name: [value] for name, value in columns.items()})
        types = {name: "varchar" if name == "because" else "bigint" for name in columns}
        return destination.write({"mine": rows}, types)

    write("related", "item_id", item_id=1, rank=1, other_item_id=2)
    with pytest.raises(recsql.RecsqlError, match="does not hold recommendations"):
        store.rank_all(into="related")
    store.rank_all(into="picks")
    store.sql("create table theirs as select * from picks")
    reasons = {"user_id": 1, "rank": 1, "item_id": 2, "because_item_id": 3, "because": "x"}
    write("picks", "user_id", **reasons)
    assert written(store, "picks")[list(reasons)].to_dict("records") == [reasons]
    with pytest.raises(recsql.RecsqlError, match="alters only its own"):
        write("theirs", "user_id", **reasons)
    store.forget(1)
    assert (len(written(store, "picks")), len(written(store, "related"))) == (0, 1)
