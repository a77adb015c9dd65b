"""The models `table` and `links`, held against pandas."""

import json

import numpy as np
import pandas as pd
import pytest

import recsql
from recsql import RecsqlError
from tests.support import assert_same, run_cli, table_contents, with_text_ids

CUTOFF = "2024-03-21"
TOGETHER = """
    select one.item_id, other.item_id as other_item_id, count(*) / 2 as weight
    from ratings as one join ratings as other using (user_id)
    group by one.item_id, other.item_id
"""


def purchases(n_users=150, n_items=40):
    """Each user takes eight items at random times over 100 days, mostly from their own group."""
    rng = np.random.default_rng(0)
    rows = []
    for user in range(n_users):
        chances = np.where(np.arange(n_items) % 4 == user % 4, 10.0, 1.0)
        items = rng.choice(n_items, 8, replace=False, p=chances / chances.sum())
        rows += [(user, item) for item in items]
    frame = pd.DataFrame(rows, columns=["user_id", "item_id"])
    hours = pd.to_timedelta(rng.integers(0, 2400, len(frame)), "h")
    return frame.assign(time=pd.Timestamp("2024-01-01") + hours)


BOUGHT = purchases()
SCORES = pd.DataFrame(
    [(user, item, -((user * 7 + item * 3) % 41) - 1.0) for user in range(20) for item in range(12)],
    columns=["user_id", "item_id", "score"],
)
PICKS = pd.DataFrame(
    [(item, (item + gap) % 40, 1 / gap) for item in range(40) for gap in (1, 3, 8)],
    columns=["item_id", "other_item_id", "weight"],
)


@pytest.fixture
def shop(store):
    store.load(BOUGHT)
    return store


def create(db, name, frame):
    rows = ", ".join(f"({', '.join(map(str, row))})" for row in frame.itertuples(index=False))
    db.sql(f"create table {name} as select * from (values {rows}) as t ({', '.join(frame)})")


def owned(user):
    return BOUGHT.loc[BOUGHT["user_id"] == user, "item_id"]


def best(user):
    own = SCORES[(SCORES["user_id"] == user) & ~SCORES["item_id"].isin(owned(user))]
    return own.sort_values("score", ascending=False)[["item_id", "score"]]


def test_a_table_ranks_by_its_scores_from_any_source(shop, tmp_path):
    create(shop, "mine", SCORES)
    SCORES.to_csv(tmp_path / "mine.csv", index=False)
    as_text = "select cast(user_id as text) as user_id, item_id, score from mine"
    for source in ("mine", as_text, SCORES, tmp_path / "mine.csv"):
        model = shop.model("table", source=source)
        listed = model.rank(3, 15)
        assert_same(listed[listed["source"] == "model"][["item_id", "score"]], best(3))
        assert listed["source"].tolist() == sorted(listed["source"])
        assert len(listed) == 15


def test_a_stored_table_answers_alike_on_every_route(shop):
    model = shop.model("table", name="theirs", source=SCORES)
    first, second = best(3)["item_id"][:2]
    for _ in ("live", "fitted"):
        listed, everyone = model.rank(3, 5), model.rank_all(5, reasons=True)
        assert_same(listed[["item_id", "score"]], best(3)[:5])
        assert_same(shop.sql("select * from theirs_rank(3, 5)"), listed.iloc[:, :6])
        assert_same(everyone[everyone["user_id"] == 3][listed.columns], listed)
        assert set(everyone["because"][everyone["source"] == "model"]) == {"suits your taste"}
        assert 3 in set(model.audience(first, 20)["user_id"])
        assert model.rank(3, 1, exclude=[first])["item_id"].tolist() == [second]
        assert_same(model.predict_many(SCORES[["user_id", "item_id"]])[SCORES.columns], SCORES)
        assert model.explain(3, first)["contribution"].tolist() == [best(3)["score"].iloc[0]]
        model.fit()


def test_links_vote_and_explain(shop):
    create(shop, "picks", PICKS)
    votes = PICKS[PICKS["item_id"].isin(owned(3)) & ~PICKS["other_item_id"].isin(owned(3))]
    totals = votes.groupby("other_item_id")["weight"].sum()
    model = shop.model("links", name="picked", source="picks")
    for _ in ("live", "fitted"):
        listed = model.rank(3, len(totals), reasons=True)
        assert dict(listed[["item_id", "score"]].to_numpy()) == pytest.approx(totals.to_dict())
        causes = votes[votes["other_item_id"] == listed["item_id"][0]]
        assert listed["because_item_id"][0] == causes["item_id"][causes["weight"].idxmax()]
        assert set(model.explain(3, listed["item_id"][0])["other_id"]) == set(causes["item_id"])
        assert model.similar(5)["item_id"].tolist() == [6, 8, 13]
        assert shop.sql("select * from picked_similar(5)")["item_id"].tolist() == [6, 8, 13]
        model.fit()
    assert shop.model("links", source=PICKS, k=2).similar(5)["item_id"].tolist() == [6, 8]
    unweighted = shop.model("links", source="select item_id, other_item_id from picks")
    assert unweighted.similar(5)["similarity"].tolist() == [1, 1, 1]


def test_a_fit_computes_a_select_as_the_database_does(shop):
    create(shop, "stocked", pd.DataFrame({"sku": range(0, 40, 2)}))
    select = f"with t as ({TOGETHER}) select t.* from t join stocked on sku = other_item_id"
    direct = shop.sql(f"select * from ({select}) as t where item_id = 5 and weight > 0")
    model = shop.model("links", name="together", source=select).fit()
    found = model.similar(5, 100)
    assert dict(found[["item_id", "similarity"]].to_numpy()) == dict(direct.to_numpy()[:, 1:])
    shop.sql("delete from stocked where sku > 10")
    assert [m["model"] for m in shop.status().models if m["stale"]] == ["together"]
    assert model.fit().similar(5, 100)["item_id"].max() <= 10


def test_a_select_sees_only_the_training_rows(shop):
    early = BOUGHT[BOUGHT["time"] < CUTOFF]
    create(shop, "early", early[["user_id", "item_id"]])
    shadowed = f"with ratings as (select * from ratings) {TOGETHER}"
    sources = {"sql": TOGETHER, "shadowed": shadowed, "early": TOGETHER.replace("ratings", "early")}
    sources["leaky"] = shop.sql(TOGETHER)
    models = {label: shop.model("links", source=source) for label, source in sources.items()}
    ndcg = shop.evaluate(models, cutoff=CUTOFF).set_index("model")["ndcg"]
    assert [ndcg["sql"], ndcg["shadowed"]] == pytest.approx([ndcg["early"]] * 2)
    assert ndcg["popular"] < ndcg["sql"] < ndcg["leaky"]


def test_a_blend_learns_from_a_select_over_the_earlier_rows(shop):
    """These links lead to the newest tenth of the rows, which is what a blend holds out."""
    newest = TOGETHER.replace("group by", "where other.rated_at > '2024-04-02' group by")
    for source, is_useful in ((TOGETHER, True), (newest.replace(" / 2", ""), False)):
        links = shop.model("links", source=source)
        shop.model("blend", name="mix", models=[links, "popular"]).fit()
        weights = dict(shop.sql("select model, weight from mix_weights").to_numpy())
        assert (weights["links"] > 0.5) == is_useful


def test_links_from_rows_that_no_split_can_cut_are_not_judged(store):
    create(store, "orders", BOUGHT[["user_id", "item_id"]])
    store.use("orders")
    model = store.model("links", source=TOGETHER.replace("ratings", "orders"))
    assert len(model.similar(5)) == 10
    with pytest.raises(RecsqlError, match=r"orders.*Read ratings"):
        store.evaluate([model])
    assert store.evaluate([store.model("links", source=TOGETHER)])["ndcg"][0] > 0


def test_scores_are_judged_only_on_rows_that_they_have_not_seen(db):
    db.load(BOUGHT)
    later = BOUGHT[BOUGHT["time"] >= CUTOFF]
    oracle = db.model("table", source=later.assign(score=1))
    for model in (oracle, db.model("blend", models=[oracle, "popular"], weights=[9, 1])):
        for options in ({}, {"split": "time"}, {"split": "kfold"}):
            with pytest.raises(RecsqlError, match=r"cutoff=.*test="):
                db.evaluate([model], **options)
        for options in ({"cutoff": CUTOFF}, {"test": later}):
            assert db.evaluate([model], **options)["ndcg"][0] == pytest.approx(1)
    dated = db.model("table", source=SCORES, made_before=CUTOFF)
    with pytest.raises(RecsqlError, match=CUTOFF):
        db.evaluate([dated], cutoff="2024-03-01")
    with pytest.raises(RecsqlError, match=r"weights=.*made_before="):
        db.model("blend", models=[oracle, "popular"])


def test_a_blend_learns_only_from_the_rows_after_the_scores(db):
    db.load(BOUGHT)
    for time in ("2024-02-01", CUTOFF):
        scores = db.model("table", source=SCORES, made_before=time)
        db.model("blend", name="mix", models=[scores, "popular"]).fit()
        is_later = BOUGHT["time"] >= time
        users = set(BOUGHT["user_id"][is_later]) & set(BOUGHT["user_id"][~is_later])
        assert 0.7 * len(users) < db.sql("select n_users from mix_weights").iloc[0, 0] <= len(users)
    scores = db.model("table", source=SCORES, made_before="2025-01-01")
    db.model("blend", name="mix", models=[scores, "popular"]).fit()
    assert db.sql("select n_users from mix_weights").iloc[0, 0] == 0


def pretend_older(db):
    """The next connection upgrades, and finds that every fit's formulas have changed."""
    state = json.loads(db.installation.read())
    for fit in state["fits"].values():
        fit["digest"] = "older"
    text = json.dumps(state | {"version": "0.2.9"})
    db.sql(f"update recsql_catalog set state = {db.installation.engine.dialect.literal(text)}")


def test_stored_rows_outlive_their_file_and_go_with_the_last_model(shop, target, tmp_path):
    before = table_contents(shop).keys()
    SCORES.to_parquet(tmp_path / "mine.parquet")
    shop.model("table", name="theirs", source=str(tmp_path / "mine.parquet")).fit()
    assert shop.model("table", name="theirs", source=SCORES).fitted
    shop.model("blend", name="mix", models=["theirs", "popular"], weights=[1, 1])
    (tmp_path / "mine.parquet").unlink()
    pretend_older(shop)
    shop.close()
    with recsql.connect(target) as db:
        assert db.model("theirs").fitted
        db.rate("ann", "pen")
        db.forget(4)
        model = db.model("theirs").fit()
        assert model.rank(3, 5)["item_id"].tolist() == best(3)["item_id"][:5].astype(str).tolist()
        assert "model" not in set(model.rank(4)["source"])
        blended = db.model("mix").fit().rank(3)
        db.drop_model("theirs")
        db.rate(99, 1)
        db.unrate(99, 1)
        assert_same(db.model("mix").fit().rank(3), blended)
        db.drop_model("mix")
        assert table_contents(db).keys() == before


def test_a_source_that_has_gone_is_named_and_stops_nothing_else(shop, target):
    create(shop, "picks", PICKS)
    fitted = shop.model("links", name="picked", source="picks").fit()
    live = shop.model("links", name="two", source="select * from picks", k=2)
    shop.sql("drop table picks")
    for call in (fitted.fit, live.fit, lambda: live.rank(3), lambda: shop.evaluate(["two"])):
        with pytest.raises(RecsqlError, match=r"source .*picks cannot be read"):
            call()
    assert fitted.similar(5)["item_id"].tolist() == [6, 8, 13]
    (state,) = (m for m in shop.status().models if m["model"] == "picked")
    assert shop.sql("select model from recsql_status")["model"].tolist() == ["picked"]
    assert state["stale"] and "picks" in state["learned"]
    with pytest.warns(recsql.RecsqlWarning, match="picks"):
        shop.load(with_text_ids(BOUGHT))
    pretend_older(shop)
    shop.close()
    with pytest.warns(recsql.RecsqlWarning, match="picks"), recsql.connect(target) as db:
        create(db, "picks", PICKS)
        assert db.model("picked").fit().similar(5)["item_id"].tolist() == ["6", "8", "13"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "needs source="),
        ({"source": 3}, "a table's name, a SELECT"),
        ({"source": "nowhere"}, "no table or file nowhere"),
        ({"source": "select * from nowhere"}, "nowhere"),
        ({"source": "select 1; drop table ratings"}, "one SELECT"),
        ({"source": "ratings"}, "no column score"),
        ({"source": PICKS}, "no column user_id"),
        ({"source": SCORES.assign(score="high")}, "unusable score"),
        ({"source": "select 3 as user_id, 1 as item_id, 'high' as score"}, "Cast it"),
        ({"source": SCORES.assign(score=np.inf)}, "not finite"),
    ],
)
def test_a_bad_source_is_refused(db, settings, message):
    db.load(BOUGHT)
    with pytest.raises(RecsqlError, match=message):
        db.model("table", **settings).rank(3)


def test_without_a_source_they_are_no_models(db):
    assert not {"table", "links"} & {model["model"] for model in db.status().models}
    assert not [name for name in db.installation.engine.objects() if name.startswith("links_")]


def test_a_granted_role_gets_lists_and_no_rights(postgres_url):
    with recsql.connect(postgres_url, schema="recs") as db:
        db.load(BOUGHT)
        create(db, "public.picks", PICKS)
        db.grant("app")
        db.model("table", name="theirs", source=SCORES)
        db.model("links", name="picked", source="public.picks")
        held = db.model("theirs").settings["source"]["held"]
        with recsql.connect(postgres_url.replace("analyst", "app"), schema="recs") as app:
            for name in ("theirs", "picked"):
                assert_same(app.model(name).rank(3), db.model(name).rank(3))
            for table in (f"recs.{held}", "public.picks"):
                with pytest.raises(RecsqlError, match="permission denied"):
                    app.sql(f"select * from {table}")
            for name in (None, "stolen"):
                with pytest.raises(RecsqlError, match=r"permission denied|cannot read"):
                    app.model("links", name=name, source="public.picks").similar(5)


def test_the_command_line_takes_a_source(tmp_path):
    path, scores = tmp_path / "shop.duckdb", tmp_path / "scores.csv"
    with recsql.connect(path) as db:
        db.load(BOUGHT)
    SCORES.to_csv(scores, index=False)
    listed = run_cli("rank", path, "--user", 3, "--model", "table", "--source", scores).stdout
    assert listed.splitlines()[1].startswith(f"1,{best(3)['item_id'].iloc[0]},")
    run_cli("fit", path, "--model", "table", "--source", scores, "--name", "theirs")
    assert run_cli("rank", path, "--user", 3, "--model", "theirs").stdout == listed
    assert "source=240_rows" in run_cli("status", path).stdout
    assert "links" in run_cli("evaluate", path, "--model", "links", "--source", TOGETHER).stdout
