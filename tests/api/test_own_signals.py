"""`auto` weighs vectors and links of the caller's by how useful they prove."""

import numpy as np
import pandas as pd
import pytest

import recsql
from recsql import RecsqlError
from tests.support import assert_same, run_cli

N_ITEMS, N_GROUPS = 600, 50
RNG = np.random.default_rng(0)
# Each user takes five items of one group. That is too few for shared users to reveal the groups.
BOUGHT = pd.DataFrame(
    [
        (user, user % N_GROUPS + N_GROUPS * place)
        for user in range(200)
        for place in RNG.choice(N_ITEMS // N_GROUPS, 5, replace=False)
    ],
    columns=["user_id", "item_id"],
)
CENTRES = RNG.normal(size=(N_GROUPS, 32))
ITEMS = pd.DataFrame(
    {
        "item_id": range(N_ITEMS),
        "taste": list(CENTRES[np.arange(N_ITEMS) % N_GROUPS] + RNG.normal(0, 0.3, (N_ITEMS, 32))),
        "noise": list(RNG.normal(size=(N_ITEMS, 32))),
    }
)
SAME_GROUP = """
    select one.item_id, other.item_id as other_item_id, 1000 as weight
    from items as one join items as other on one.item_id % 50 = other.item_id % 50
"""
RANDOM_LINKS = pd.DataFrame(
    RNG.integers(0, N_ITEMS, (6000, 2)), columns=["item_id", "other_item_id"]
)


def weights(db, name="auto"):
    return db.sql(f"select * from {name}_weights where purpose = 'new'").iloc[0]


def groups(listed):
    return set(listed["item_id"] % N_GROUPS)


def test_useful_vectors_earn_a_weight_and_reach_new_items(store):
    store.load(BOUGHT)
    store.model("auto").fit()
    store.load_items(ITEMS)
    assert len(store.sql("select * from auto_similar(7)")) == 10
    model = store.model("auto").fit()
    assert weights(store)["taste"] > 1
    (learned,) = (m["learned"] for m in store.status().models if m["model"] == "auto")
    assert f"similar taste {weights(store)['taste']:g}, similar noise 0," in learned
    assert groups(model.similar(7)) == {7}
    assert groups(model.rank(7, 5)) == {7}
    assert "taste" in set(model.explain(7, model.rank(7)["item_id"][0])["kind"])
    store.load_items(pd.DataFrame({"item_id": [N_ITEMS + 7], "taste": [CENTRES[7]]}))
    assert groups(model.similar(N_ITEMS + 7)) == {7}
    assert N_ITEMS + 7 in set(model.rank(7)["item_id"])
    assert_same(store.sql("select * from auto_rank(7)"), model.rank(7).iloc[:, :6])


def test_useful_signals_help_and_useless_ones_do_no_harm(db):
    db.load(BOUGHT)
    db.load_items(ITEMS)
    settings = {
        "plain": {"columns": ["title"]},
        "useless": {"columns": ["noise"], "signals": {"chance": RANDOM_LINKS}},
        "vectors": {"columns": ["taste"]},
        "links": {"columns": ["title"], "signals": {"groups": SAME_GROUP}},
    }
    models = {label: db.model("auto", **each) for label, each in settings.items()}
    ndcg = db.evaluate(models).set_index("model")["ndcg"]
    assert ndcg["useless"] == pytest.approx(ndcg["plain"], abs=0.005)
    assert min(ndcg["vectors"], ndcg["links"]) > ndcg["plain"] + 0.05
    assert_same(models["useless"].similar(7, 20), models["plain"].fit().similar(7, 20))


def test_a_select_in_signals_cannot_see_the_rows_that_weigh_it(store):
    """With the held-out rows, pairs of one user's items would predict even random purchases."""
    store.load(BOUGHT.assign(item_id=np.random.default_rng(1).integers(0, 80, len(BOUGHT))))
    select = (
        "select a.item_id, b.item_id as other_item_id from ratings a join ratings b using (user_id)"
    )
    store.model("auto", name="fair", signals={"pairs": select}).fit()
    store.model("auto", name="leaky", signals={"pairs": store.sql(select)}).fit()
    assert weights(store, "fair")["pairs"] == 0 < weights(store, "leaky")["pairs"]


def test_odd_vectors_are_left_out_and_the_others_work_without_a_fit(store):
    vectors = [[1.0, 0.1], [0.9, 0.2], [0.1, 1.0], [1.0, 0.1, 0.0], [np.nan, 1.0], None]
    store.load(pd.DataFrame({"user_id": [1], "item_id": [0]}))
    store.load_items(pd.DataFrame({"item_id": range(6), "Photo's": vectors}))
    assert store.similar(1)["item_id"].tolist() == [0, 2]
    assert store.rank(1)["item_id"].tolist()[:2] == [1, 2]


@pytest.mark.parametrize(
    ("signals", "message"),
    [
        (["picks"], "maps names to sources"),
        ({"walks": "picks"}, "cannot name a signal"),
        ({"a'b": "picks"}, "cannot name a signal"),
        ("picks", "has no source"),
        ({"picks": "nowhere"}, "no table or file nowhere"),
        ({"alike": "item_similarities"}, "Read ratings"),
    ],
)
def test_bad_signals_are_refused(db, signals, message):
    with pytest.raises(RecsqlError, match=message):
        db.model("auto", signals=signals)


def test_the_command_line_takes_signals(tmp_path):
    path, chance = tmp_path / "shop.duckdb", tmp_path / "chance.csv"
    with recsql.connect(path) as db:
        db.load(BOUGHT)
        db.load_items(ITEMS[["item_id"]])
    RANDOM_LINKS.to_csv(chance, index=False)
    signals = f"groups={SAME_GROUP},chance={chance}"
    run_cli("fit", path, "--model", "auto", "--name", "mine", "--signals", signals)
    assert "chance 0," in run_cli("status", path).stdout
    assert "--source" in run_cli("evaluate", path, "--source", chance, code=1).output
