"""What keeps a page's call quick: no function runs for minutes, and no request links new items."""

import numpy as np
import pandas as pd
import pytest

import recsql
from tests.support import assert_same, random_ratings

RATINGS = random_ratings(2, users=24, items=14, density=0.4)
ITEMS = pd.DataFrame({"item_id": range(14), "title": [f"thing {i % 4}x" for i in range(14)]})


def test_an_unfitted_function_that_would_be_slow_names_the_fit(target):
    heavy = pd.DataFrame({"user_id": np.repeat([1, 2], 30_000), "item_id": np.arange(60_000)})
    with recsql.connect(target) as db:
        db.load(heavy, fit=False)
        with pytest.raises(recsql.RecsqlError, match="Run: recsql fit --model rp3beta"):
            db.sql("select * from rp3beta_rank(1, 3)")
        db.model("rp3beta").fit()
        assert len(db.sql("select * from rp3beta_rank(1, 3)")) == 3


def test_loaded_items_are_linked_once_and_not_by_each_request(target):
    statements = []
    with recsql.connect(target, tracer=lambda sql, _: statements.append(sql)) as db:
        db.load(RATINGS, items=ITEMS)
        model = db.model("auto").fit()
        db.load_items(pd.DataFrame({"item_id": [99], "title": ["thing 1x"]}))
        statements.clear()
        assert set(model.similar(99, 3)["title"]) == {"thing 1x"}
        listed = model.rank(7, 20).set_index("item_id")
        assert listed["source"][99] == "model"
        assert not any("term_counts" in sql for sql in statements)


def test_a_granted_role_reranks_and_uses_named_lists(postgres_url):
    with recsql.connect(postgres_url, schema="recs") as db:
        db.load(RATINGS, items=ITEMS)
        db.model("auto").fit()
        db.model("auto", name="promoted", boost="1 + item_id", max_per=("title", 1), reasons=True)
        db.grant("app")
        with recsql.connect(postgres_url.replace("analyst", "app"), schema="recs") as app:
            for ask in (
                lambda asker: asker.model("promoted").rank(7, 3),
                lambda asker: asker.model("auto").rerank(7, [3, 1, 12, 500]),
                lambda asker: asker.similar(2, 4, for_user=7),
            ):
                assert len(ask(db)) >= 3
                assert_same(ask(app), ask(db))


def test_a_setting_that_cannot_work_is_refused_and_leaves_the_fit(db):
    db.load(RATINGS, items=ITEMS)
    before = db.model("auto").fit().rank(7)
    with pytest.raises(recsql.RecsqlError, match="gnere"):
        db.model("auto", name="auto", columns=["gnere"])
    assert db.model("auto").fitted
    assert_same(db.rank(7), before)
