"""When a load makes a fit again, and what a refit keeps."""

import numpy as np
import pandas as pd
import pytest

import recsql


def purchases(users, items):
    return pd.DataFrame([(u, i) for u in users for i in items], columns=["user_id", "item_id"])


@pytest.mark.parametrize(
    ("added", "refits"),
    [
        pytest.param(purchases(range(8), range(10, 50)), True, id="few users, many rows"),
        pytest.param(purchases(range(100), [20]), False, id="many users, few rows"),
        pytest.param(purchases([0], range(100, 108)), True, id="new items"),
        pytest.param(purchases([0], [100]), False, id="one new item"),
    ],
)
def test_a_load_refits_by_the_share_of_new_rows_and_items(store, added, refits):
    store.load(pd.concat([purchases(range(200), range(10)), purchases([999], range(50))]))
    store.model("popular").fit()
    assert ("popular" in store.load(added).fitted) == refits


def test_guests_count_by_their_rows(db):
    rows = purchases(range(100), range(5)).assign(order=lambda rows: rows["user_id"])
    db.load(rows, basket="order")
    db.model("popular").fit()
    guests = rows.assign(user_id=None, order=rows["order"] + 1000)[:200]
    assert "popular" in db.load(guests, user="user_id", basket="order").fitted


def test_a_refit_compares_text_again_only_if_it_has_changed():
    statements = []
    items = pd.DataFrame({"item_id": range(3), "title": ["red hat", "blue cup", "red scarf"]})

    def refit_reads_text(db):
        statements.clear()
        db.model("auto").fit()
        return any("regexp_extract_all" in s and "create" in s[:30] for s in statements[:200])

    with recsql.connect(tracer=lambda sql, seconds: statements.append(sql.lower())) as db:
        db.load(purchases(range(3), [1]), items=items)
        assert refit_reads_text(db)
        db.load(purchases([5], [1]), fit=False)
        assert not refit_reads_text(db)
        assert db.similar(0)["item_id"][0] == 2
        db.sql("update items set title = 'blue hat' where item_id = 0")
        db.sql("update items set title = 'blue hat box' where item_id = 1")
        assert refit_reads_text(db)
        assert db.similar(0)["item_id"][0] == 1


def test_what_everyone_buys_is_popular_and_has_no_cause(db):
    rng, rows = np.random.default_rng(0), []
    for user in range(300):
        aisle = user % 10
        basket = [f"aisle{aisle}-{n}" for n in rng.choice(16, 12, replace=False)]
        rows += [(user, item) for item in basket + ["petrol"] * (user % 7 > 0)]
    db.load(pd.DataFrame(rows, columns=["user_id", "item_id"]))
    db.model("auto").fit()
    assert db.rank(0, 5, reasons=True).set_index("item_id").loc["petrol", "because"] == "popular"
    alone = db.rank(history=["aisle3-1"], n=5, reasons=True).query("item_id != 'petrol'")
    assert set(alone["because"]) == {"because you chose aisle3-1"}
