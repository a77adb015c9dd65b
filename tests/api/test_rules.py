"""A business's rules give, on every route, the list that a plain loop over all items gives."""

import duckdb
import numpy as np
import pandas as pd
import pytest

import recsql
from recsql.export import script
from tests.support import assert_same, random_ratings, run_cli

N_USERS, N_ITEMS, N = 24, 70, 4
RNG = np.random.default_rng(0)
RATINGS = random_ratings(3, users=N_USERS, items=N_ITEMS - 4, density=0.12)
ITEMS = pd.DataFrame(
    {
        "item_id": range(N_ITEMS),
        "title": [f"thing {RNG.integers(9)}x {RNG.integers(9)}y" for _ in range(N_ITEMS)],
        "aisle": RNG.integers(3, size=N_ITEMS),
        "brand": [None if i % 11 == 0 else f"b{RNG.integers(4)}" for i in range(N_ITEMS)],
        "margin": RNG.choice([0, 0.5, 1, 3, 40], N_ITEMS),
        "price": RNG.integers(30, size=N_ITEMS),
    }
)
EVERY_PAIR = pd.MultiIndex.from_product([range(N_USERS), range(N_ITEMS)]).to_frame(index=False)
EVERY_PAIR.columns = ["user_id", "item_id"]
STOCK = EVERY_PAIR[(RNG.random(len(EVERY_PAIR)) < 0.3) & (EVERY_PAIR["user_id"] != 5)]
SENT = EVERY_PAIR[RNG.random(len(EVERY_PAIR)) < 0.4]
CASES = {
    "allow": {"allow": "stock"},
    "deny": {"deny": "select * from sent"},
    "boost": {"boost": "margin"},
    "two caps": {"max_per": [("aisle", 2), ("brand", 1)]},
    "tight caps": {"max_per": [("brand", 1), ("aisle", 1)], "where": "price > 8"},
    "repeats": {"max_repeats": 1},
    "all": {
        "allow": "select * from stock union all select * from stock",
        "deny": "sent",
        "boost": "margin + 0.1",
        "max_per": [("aisle", 2)],
        "max_repeats": 1,
        "exclude": [3, 4],
    },
}


@pytest.fixture(scope="module", params=["duckdb", "postgres"])
def shop(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("rules") / "shop.duckdb"
    target = request.getfixturevalue("new_postgres_url")() if request.param == "postgres" else path
    with recsql.connect(target) as db:
        db.load(RATINGS, items=ITEMS)
        for name, pairs in (("stock", STOCK), ("sent", SENT)):
            rows = ", ".join(map(str, pairs.itertuples(index=False, name=None)))
            db.sql(f"create table {name} as select * from (values {rows}) as t (user_id, item_id)")
        for name in ("auto", "rp3beta"):
            db.model(name).fit()
        yield db


def expected(db, name, user, options):
    """Walk down the user's list of all items, and take each one that the rules allow."""
    whole = db.model(name).rank(user, 1000, include_rated="max_repeats" in options)
    whole = whole.drop(columns="title").merge(ITEMS, on="item_id")
    fill = db.model("trending" if name == "auto" else "popular").rank(n=1000)
    value = whole["raw_score"].fillna(whole["item_id"].map(fill.set_index("item_id")["score"]))
    if "boost" in options:
        value = value.where(value <= 0, value * whole.eval(options["boost"]))
    tier = np.select([whole["source"] != "model", whole["raw_score"].round(9) < 0], [2, 3], 1)
    whole = whole.assign(
        score=value.where(tier != 2), tier=tier, grade=-np.floor(value * 1e9 + 0.5)
    )
    whole = whole.sort_values(["tier", "grade", "item_id"]).query(options.get("where", "rank > 0"))
    own = set(RATINGS["item_id"][RATINGS["user_id"] == user])
    allowed = set(STOCK["item_id"][STOCK["user_id"] == user] if "allow" in options else range(99))
    denied = set(SENT["item_id"][SENT["user_id"] == user] if "deny" in options else ())
    taken = []
    for row in whole.to_dict("records"):
        fits = row["item_id"] in allowed - denied - set(options.get("exclude", ()))
        for column, most in options.get("max_per", ()):
            fits &= pd.isna(row[column]) or sum(t[column] == row[column] for t in taken) < most
        if row["item_id"] in own:
            fits &= sum(t["item_id"] in own for t in taken) < options["max_repeats"]
        if fits and len(taken) < N:
            taken.append(row | {"user_id": user, "rank": len(taken) + 1})
    return taken


COLUMNS = ["user_id", "rank", "item_id", "score", "raw_score", "source"]


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("name", ["auto", "rp3beta"])
def test_every_route_keeps_the_rules(shop, name, case, monkeypatch):
    options, model = CASES[case], shop.model(name)
    users = [0, 1, 5, 7, 12, 99]
    truth = pd.DataFrame([r for u in users for r in expected(shop, name, u, options)])[COLUMNS]
    singly = [model.rank(user, N, **options).assign(user_id=user) for user in users]
    assert_same(pd.concat(singly)[COLUMNS], truth)
    assert_same(model.rank_all(N, users=users, **options)[COLUMNS], truth)
    monkeypatch.setattr("recsql.jobs.sums.SMALL_INPUT", 0)
    monkeypatch.setattr("recsql.lists.steps._FIRST_TRY", 2)
    assert_same(model.rank_all(N, users=users, **options)[COLUMNS], truth)
    shop.model(name, name="ruled", **options)
    calls = [f"select {u} as user_id, * from ruled_rank({u}, {N})" for u in users]
    assert_same(pd.concat(map(shop.sql, calls))[COLUMNS].astype(truth.dtypes), truth)


@pytest.mark.parametrize("case", ["tight caps", "all"])
@pytest.mark.parametrize("recurses", [True, False])
def test_an_export_keeps_the_rules(db, case, recurses, monkeypatch):
    monkeypatch.setitem(vars(recsql.plans.dialects.DUCKDB), "recurses", recurses)
    db.load(RATINGS, items=ITEMS)
    text = script("reviews", model="rp3beta", items="things", n=N, **CASES[case])
    with duckdb.connect() as bare:
        for name, rows in {
            "reviews": RATINGS,
            "things": ITEMS,
            "stock": STOCK,
            "sent": SENT,
        }.items():
            bare.register(name, rows)
        bare.execute(text)
        found = bare.sql("from recommendations where user_id < 8 order by user_id, rank").df()
    truth = [row for user in range(8) for row in expected(db, "rp3beta", user, CASES[case])]
    assert_same(found[COLUMNS], pd.DataFrame(truth)[COLUMNS])


def test_pairs_may_be_a_frame_or_a_file(shop, tmp_path):
    SENT.astype(str).to_csv(path := tmp_path / "sent.csv", index=False)
    truth = shop.rank_all(N, allow="stock", deny="sent")
    assert_same(shop.rank_all(N, allow=STOCK, deny=path), truth)
    one = shop.rank(7, N, allow=STOCK.astype(str), deny=str(path))
    assert_same(one, truth.query("user_id == 7").drop(columns="user_id"))
    as_text = "select cast(user_id as text) as user_id, item_id from stock"
    assert_same(shop.rank(7, N, allow=as_text, deny="sent"), one)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"boost": "price - 10"}, "negative or null"),
        ({"boost": "case when price > 0 then 1 end"}, "negative or null"),
        ({"boost": "1; drop table items"}, "one SQL expression"),
        ({"allow": "nowhere"}, "no table or file nowhere"),
        ({"deny": "select item_id from items"}, "no column user_id"),
        ({"deny": "select * from sent; drop table sent"}, "one SELECT"),
        ({"max_per": [("aisle", 1), ("colour", 1)]}, "no column colour"),
        ({"where": "price < this.price"}, "similar"),
        ({"where": "colour = 'red'"}, "colour"),
        ({"candidates": {1: [2, 3]}}, "not a mapping"),
    ],
)
def test_a_rule_that_cannot_be_kept_is_refused(shop, options, message):
    for call in (
        lambda: shop.rank(7, **options),
        lambda: shop.rank_all(**options),
        lambda: shop.model("auto", name="broken", **options),
    ):
        with pytest.raises(recsql.RecsqlError, match=message):
            call()
    assert "broken" not in [model["model"] for model in shop.status().models]


def test_a_named_list_shares_its_fit_and_a_call_narrows_it(shop):
    before = shop.sql("select count(*) from information_schema.tables where table_type <> 'VIEW'")
    stored = {"where": "price > 5", "max_per": ("aisle", 2), "reasons": True}
    weekly = shop.model("auto", name="weekly", **stored).fit()
    after = shop.sql("select count(*) from information_schema.tables where table_type <> 'VIEW'")
    assert weekly.fitted and before.equals(after)
    truth = shop.rank(7, 5, **stored)
    assert_same(weekly.rank(7, 5), truth)
    assert_same(shop.sql("select * from weekly_rank(7, 5)"), truth.drop(columns="title"))
    assert_same(weekly.rank_all(5, users=[7]).drop(columns="user_id"), truth)
    visitor = shop.rank(history=[1, 2], n=5, **stored).drop(columns="title")
    assert_same(shop.sql("select * from weekly_rank_for(array[1, 2], n := 5)"), visitor)
    narrowed = shop.rank(7, 5, **stored | {"where": "price > 5 and price < 20"}, exclude=[9])
    assert_same(weekly.rank(7, 5, where="price < 20", exclude=[9]), narrowed)
    shop.drop_model("weekly")
    assert shop.model("auto").fitted and len(shop.sql("select * from auto_weights"))


def test_a_shared_fit_outlives_the_name_that_made_it(store):
    store.load(RATINGS)
    first = store.model("rp3beta", name="first", k=5).fit()
    second, truth = store.model("rp3beta", name="second", k=5), first.rank(7)
    store.model("rp3beta", name="first", k=9).fit()
    assert second.fitted
    assert_same(second.rank(7), truth)
    assert_same(store.sql("select * from second_rank(7)"), truth)


@pytest.mark.parametrize("name", ["auto", "rp3beta"])
def test_where_may_compare_with_the_item_that_is_asked_about(shop, name):
    model, where = shop.model(name), "price < this.price and aisle <> this.aisle"
    everyone = model.similar_all(N, where=where)
    for item in ITEMS.head(6).itertuples():
        truth = model.similar(
            item.item_id, N, where=f"price < {item.price} and aisle <> {item.aisle}"
        )
        assert_same(model.similar(item.item_id, N, where=where), truth)
        theirs = everyone[everyone["item_id"] == item.item_id]
        assert theirs["other_item_id"].tolist() == truth["item_id"].tolist()


def test_rerank_drops_nothing(shop):
    own = int(RATINGS["item_id"][RATINGS["user_id"] == 7].iloc[0])
    items = [69, 500, 3, own, 20, 3]
    found = shop.rerank(7, items)
    order = shop.rank(7, 1000, include_rated=True)["item_id"].tolist()
    assert found["item_id"].tolist() == [*(item for item in order if item in items), 500]
    assert_same(
        shop.sql(f"select * from auto_rerank(7, array{items})"), found.drop(columns="title")
    )
    assert shop.rerank(7, ["sku-9", 3])["item_id"].tolist() == [3, "sku-9"]
    assert sorted(shop.rerank(None, items)["item_id"]) == sorted(set(items))


def test_similar_items_for_a_user(shop):
    own = RATINGS["item_id"][RATINGS["user_id"] == 7].tolist()
    alike = shop.similar(2, 6, exclude=own)
    found = shop.similar(2, 6, for_user=7)
    assert found["item_id"].tolist() == shop.rerank(7, alike["item_id"])["item_id"].tolist()
    assert found["item_id"].tolist() != alike["item_id"].tolist()
    assert sorted(found["similarity"]) == sorted(alike["similarity"])
    in_sql = shop.sql("select * from auto_similar(2, 6, for_user := 7)")
    assert_same(in_sql, found.drop(columns="title"))
    assert_same(shop.sql("select * from auto_similar(2, 6, for_user := '7')"), in_sql)
    plain = shop.sql("select * from auto_similar('2', 6, for_user := null)")
    assert_same(shop.sql("select * from auto_similar(2, 6)"), plain)
    assert_same(plain, shop.similar(2, 6).drop(columns="title"))


def test_the_command_line_has_the_rules(tmp_path):
    with recsql.connect(path := tmp_path / "shop.duckdb") as db:
        db.load(RATINGS, items=ITEMS)
        truth = db.rank(7, 3, max_per=[("aisle", 1), ("brand", 1)], boost="margin")["item_id"]
    rules = ["--max-per", "aisle=1", "--max-per", "brand=1", "--boost", "margin"]
    run_cli("fit", path, "--model", "auto", "--name", "weekly", *rules)
    for more in (rules, ["--model", "weekly"]):
        lines = run_cli("rank", path, "--user", 7, "-n", 3, *more).stdout.splitlines()[1:]
        assert [int(line.split(",")[1]) for line in lines] == truth.tolist()
    assert len(run_cli("rerank", path, "--user", 7, "--items", "1,2,3").stdout.splitlines()) == 4
    twice = run_cli("rank", path, "--where", "price > 1", "--where", "price < 9", code=1)
    assert "Give it once" in twice.stderr


def test_evaluate_takes_every_rule_and_shows_what_a_boost_costs(shop):
    def ndcg(model, **options):
        return shop.evaluate([model], n=N, **options).set_index("model")["ndcg"]

    rules = {"deny": "sent", "max_per": [("aisle", 2), ("brand", 2)], "allow": "stock"}
    boosted = ndcg("rp3beta", boost="margin", **rules)
    assert boosted["rp3beta without boost"] == pytest.approx(ndcg("rp3beta", **rules)["rp3beta"])
    assert boosted["rp3beta"] != boosted["rp3beta without boost"]
    shop.model("rp3beta", name="promoted", boost="margin")
    named, by_call = ndcg("promoted"), ndcg("rp3beta", boost="margin")
    assert named["promoted"] == pytest.approx(by_call["rp3beta"])
    assert named["promoted without boost"] == pytest.approx(ndcg("rp3beta")["rp3beta"])
    assert shop.tune("promoted", grid={"k": [5]}).model.list_options == {"boost": "margin"}
    with pytest.raises(recsql.RecsqlError, match="goes with repeats=True"):
        ndcg("rp3beta", max_repeats=1)
    assert ndcg("rp3beta", max_repeats=1, repeats=True)["rp3beta"] >= 0
