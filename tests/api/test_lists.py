"""The lists that a shop's pages need, on orders and events."""

import re
import uuid
from functools import partial

import pandas as pd
import pytest

import recsql
from recsql.cli.demo import SAMPLE
from tests.support import assert_same, run_cli
from tests.test_docs import ROOT, run_sql

TEA, POT, CUP, JAM, BUN = range(1, 6)
ITEMS = pd.DataFrame({"item_id": range(1, 6), "title": ["Tea", "X-pot", "Cup", "Jam", "Bun"]})
EVENTS = pd.DataFrame(
    [
        *((user, item, "transaction") for user in (1, 2, 3) for item in (TEA, POT, CUP)),
        *((user, item, "transaction") for user in (4, 5) for item in (JAM, BUN)),
        (7, TEA, "view"),
        (7, TEA, "transaction"),
        (7, POT, "view"),
        (8, POT, "addtocart"),
        (9, JAM, "view"),
        (9, TEA, "dislike"),
    ],
    columns=["user_id", "item_id", "event"],
).pipe(lambda rows: rows.assign(time=pd.date_range("2024-01-01", periods=len(rows), freq="h")))


@pytest.fixture(scope="module", params=["duckdb load", "duckdb use", "postgres load"])
def shop(request):
    url = request.getfixturevalue("new_postgres_url")() if "postgres" in request.param else None
    with recsql.connect(url) as db:
        if "load" in request.param:
            db.load(EVENTS, items=ITEMS)
        else:
            for name, rows in (("clicks", EVENTS), ("products", ITEMS)):
                columns = ", ".join(f"unnest(?) as {column}" for column in rows)
                db.sql(f"create table {name} as select {columns}", rows.to_dict("list").values())
            db.use("clicks", items="products")
        yield db


@pytest.fixture(scope="module")
def together(shop):
    return shop.model("cooccurrence")


def reasons(lists):
    return dict(zip(lists["item_id"], lists["because"], strict=True))


def test_reasons_say_what_the_user_did(together):
    assert reasons(together.rank(7, reasons=True))[CUP] == "because you bought Tea"
    assert reasons(together.rank(8, reasons=True)) == {
        **dict.fromkeys((TEA, CUP), "because you added X-pot to your cart"),
        **dict.fromkeys((JAM, BUN), "popular"),
    }
    theirs = reasons(together.rank(9, reasons=True))
    assert (theirs[BUN], theirs[CUP]) == ("because you viewed Jam", "something different")
    assert reasons(together.rank(history=[BUN], reasons=True))[JAM] == "because you chose Bun"


def test_a_repeat_is_its_own_reason(shop):
    again = shop.model("buy_again").rank(7, 1, reasons=True)
    assert again[["because_item_id", "because"]].to_numpy().tolist() == [
        [TEA, "because you bought it before"]
    ]


def test_reasons_are_written_with_the_lists(shop, together):
    together.rank_all(2, into="picks")
    together.rank_all(2, into="picks", reasons=True)
    lists = together.rank_all(2, reasons=True)
    assert lists["because_item_id"].dtype == "Int64"
    stored = shop.sql("select * from picks order by user_id, rank")
    assert stored["because"].tolist() == lists["because"].tolist()
    assert (
        stored["because_item_id"].fillna(0).tolist() == lists["because_item_id"].fillna(0).tolist()
    )


def test_exclude_events(shop):
    def listed(user, **options):
        one = shop.rank(user, **options)
        assert_same(shop.rank_all(users=[user], **options).drop(columns="user_id"), one)
        return set(one["item_id"])

    assert listed(7) == {CUP, JAM, BUN}
    assert listed(7, exclude_events=["Purchase"]) == {POT, CUP, JAM, BUN}
    assert listed(9, exclude_events="dislike") == {POT, CUP, JAM, BUN}
    assert listed(9, exclude_events="purchase") == {POT, CUP, JAM, BUN}  # they dislike the tea
    with pytest.raises(recsql.RecsqlError, match=r"no event of type 'purchse'.*transaction"):
        shop.rank(7, exclude_events=["purchse"])
    with pytest.raises(recsql.RecsqlError, match="no event of type purchse"):
        shop.sql("select * from popular_rank_again(7, exclude_events := array['purchse'])")


def test_every_word_for_a_purchase_keeps_its_item_out(db):
    kinds = ["purchase", "order", "purchased", "view", "viewed"]
    db.load(pd.DataFrame({"user": "a", "item": range(5), "event": kinds}))
    assert set(db.rank("a", exclude_events=["purchase"])["item_id"]) == {3, 4}
    assert set(db.rank("a", exclude_events=["view"])["item_id"]) == {0, 1, 2}


def test_a_disliked_item_comes_last_among_repeats(db):
    db.load(pd.concat([EVENTS, EVENTS.tail(1).assign(item_id=POT, event="transaction")]))
    assert db.rank(9, include_rated=True)["item_id"].tolist()[-1] == TEA


def test_only_a_liked_item_is_called_popular(db):
    db.load(pd.DataFrame({"user": [1, 2, 2, 3], "item": list("aabc"), "rating": [5, 5, 1, 5]}))
    assert reasons(db.rank(1, reasons=True)) == {"c": "popular", "b": "something different"}
    mix = db.model("blend", models=["rp3beta", "trending"])
    assert reasons(mix.rank(n=1, reasons=True)) == {"a": "popular"}


def test_the_same_in_sql(shop, together):
    def listed(call):
        return shop.sql(f"select item_id from cooccurrence_{call}")["item_id"].tolist()

    looked = together.rank(7, exclude_events=["purchase"])["item_id"].tolist()
    assert listed("rank_again(7, exclude_events := array['purchase'])") == looked
    assert listed(f"rank_for(array[{JAM}, {JAM}], n := 2)") == [BUN, POT]
    assert listed(f"rank(7, candidates := array[99, {BUN}, {TEA}, {BUN}])") == [BUN, 99]
    assert listed(f"similar({TEA}, exclude := array[{POT}])") == [CUP]
    with pytest.raises(recsql.RecsqlError, match="2 items and 1 ratings"):
        listed(f"rank_for(array[{JAM}, {TEA}], ratings := array[3])")


@pytest.mark.parametrize("column", ["weight", "support", "raw_score", "merit"])
def test_where_knows_only_the_columns_of_items(shop, together, column):
    for call in (together.similar, together.rank):
        with pytest.raises(recsql.RecsqlError, match=column):
            call(TEA, where=f"{column} > 0")


def test_a_rated_item_stays_out_unless_it_is_included(db):
    db.load(EVENTS)
    db.rate(8, CUP, 5)
    assert CUP not in set(db.rank(8, exclude_events=["purchase"])["item_id"])
    assert CUP in set(db.rank(8, exclude_events=["purchase"], include_rated=True)["item_id"])


def test_audience_takes_in_those_who_only_looked(together):
    assert together.audience(POT).empty
    assert together.audience(POT, exclude_events=["purchase"])["user_id"].tolist() == [7]
    assert together.audience(CUP)["user_id"].tolist() == [7, 8]
    assert together.audience(CUP, offset=1)[["rank", "user_id"]].to_numpy().tolist() == [[2, 8]]
    assert together.audience("nothing").empty


def test_similar_all_writes_a_table(shop, together):
    assert together.similar_all(1, into="related") == 5
    stored = shop.sql("select * from related order by item_id")
    assert stored["other_item_id"].tolist() == [POT, TEA, TEA, BUN, JAM]
    assert stored["title"].tolist() == ["X-pot", "Tea", "Tea", "Bun", "Jam"]
    with pytest.raises(recsql.RecsqlError, match="does not hold recommendations"):
        together.rank_all(into="related")


def test_orders_without_customers_give_a_table(db):
    db.load(pd.DataFrame({"order_id": [1, 1, 2, 2], "item_id": ["a", "b"] * 2}))
    assert db.model("cooccurrence").similar_all(into="related") == 2


def test_similar_users_on_events(shop):
    found = shop.sql("select * from user_similarities where user_id = 7 order by other_user_id")
    assert found["other_user_id"].tolist() == [
        1,
        2,
        3,
        8,
    ]  # 9 dislikes the tea
    assert found["similarity"].tolist() == pytest.approx([2 / 6**0.5] * 3 + [1 / 2**0.5])
    assert found["support"].tolist() == [2, 2, 2, 1]


def test_a_file_of_visitors_holds_guests_returns_and_events(together, tmp_path):
    (file := tmp_path / "visitors.csv").write_text(
        "user_id,item_id,order_id,quantity,event,time\n"
        "50,1,a,2,purchase,2024-02-01\n50,1,b,-2,purchase,2024-02-02\n"
        "50,4,c,1,purchase,2024-02-03\n,2,d,1,purchase,2024-02-03\n51,1,e,1,dislike,2024-02-03\n"
    )
    lists = together.rank_all(5, history=file, reasons=True).set_index("user_id")
    assert set(lists.index) == {50, 51}
    assert reasons(lists.loc[50]) == {
        BUN: "because you bought Jam",
        **dict.fromkeys((TEA, POT, CUP), "popular"),
    }
    assert lists.loc[51]["item_id"].tolist()[:2] == [JAM, BUN]


def test_the_command_line(tmp_path):
    with recsql.connect(shop := tmp_path / "shop.duckdb") as db:
        db.load(EVENTS, items=ITEMS)
        visitors = db.rank(n=2)["item_id"].tolist()

    def column(place, *arguments):
        lines = run_cli(arguments[0], shop, *arguments[1:]).stdout.splitlines()
        return [line.split(",")[place] for line in lines[1:]]

    model = ("--model", "cooccurrence")
    assert column(1, "rank", "-n", 2) == [str(item) for item in visitors]
    later = ("--user", 7, "--exclude-events", "purchase", "--offset", 1, "-n", 1, "--reasons")
    assert column(-2, "rank", *later, *model) == ["because you bought Tea"]
    assert column(-1, "similar", "--item", TEA, "--where", "title <> 'Cup'", *model) == ["X-pot"]
    assert column(1, "audience", "--item", CUP, *model) == ["7", "8"]
    assert column(0, "similar-all", "--candidates", BUN, *model) == [str(JAM)]


def test_the_sql_reference_works_on_purchases(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    bought = pd.read_csv(SAMPLE / "ratings.csv").query("rating > 3").drop(columns="rating")
    with recsql.connect("shop.duckdb") as db:
        db.load(bought, implicit=True, items=SAMPLE / "books.csv")
    blocks = re.findall(r"(?ms)^```sql\n(select.*?)^```", (ROOT / "docs/sql.md").read_text())
    assert len(blocks) > 3
    for block in blocks:
        run_sql(block)


def test_new_lists_go_to_files_and_other_databases(db, tmp_path):
    db.load(EVENTS, items=ITEMS)
    other = f"sqlite:///{tmp_path}/site.db"
    for table, make in (("picks", partial(db.rank_all, reasons=True)), ("alike", db.similar_all)):
        wanted = make(2)
        assert make(2, into=tmp_path / f"{table}.parquet") == make(2, into=table, to=other)
        for found in (pd.read_parquet(tmp_path / f"{table}.parquet"), pd.read_sql(table, other)):
            found = found.sort_values([*wanted.columns[:2]])
            assert_same(found[wanted.columns].astype(wanted.dtypes), wanted)


def test_uuid_ids(postgres_url):
    def named(number):
        return str(uuid.UUID(int=number))

    with recsql.connect(postgres_url, schema="recs") as db:
        rows = ", ".join(
            f"('{named(r.user_id)}', '{named(r.item_id)}')" for r in EVENTS.itertuples()
        )
        db.sql("create table public.sales (user_id uuid, item_id uuid)")
        db.sql(f"insert into public.sales values {rows}")
        model = db.use("public.sales", implicit=True).model("cooccurrence")
        best = model.rank_all(1, users=[named(7)], reasons=True).iloc[0]
        assert (best["item_id"], best["because_item_id"]) == (named(CUP), named(TEA))
        assert best["because"] == f"because you chose {named(TEA)}"
        assert model.audience(named(CUP), 1)["user_id"].tolist() == [named(7)]
        assert model.similar_all(1)["other_item_id"].iloc[-1] == named(JAM)
        cart = db.sql(f"select * from recs.cooccurrence_rank_for(array['{named(JAM)}']::uuid[])")
        assert str(cart["item_id"][0]) == named(BUN)
