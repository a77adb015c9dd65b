"""Event types, guests, returns and counts, as loaded and as read in place."""

import pandas as pd
import pytest

import recsql
from tests.support import random_ratings, run_cli

COLUMNS = ("user", "item", "quantity", "date", "order", "event_type")


def lines(*rows):
    return pd.DataFrame(rows, columns=COLUMNS[: len(rows[0])])


def at(day, hour=9):
    return pd.Timestamp(2024, 5, day, hour)


def counts(db):
    found = db.sql("select user_id, item_id, quantity from ratings")
    return {(user, item): count for user, item, count in found.to_numpy(object)}


def weights(db):
    """What each user's events add up to for each item."""
    user_events = db.installation.state().data.render("user_events")
    query = f"select user_id, item_id, sum(weight) from ({user_events}) as t group by 1, 2"
    return {(user, item): weight for user, item, weight in db.installation.engine.run(query).rows}


@pytest.fixture(params=["load", "use"])
def bring(request, store):
    """Gives the rows to the store, in one way or the other, and returns the report."""

    def load(rows, **options):
        return store.load(rows, **options)

    def use(rows, **options):
        engine = store.installation.engine
        kinds = {"quantity": "double", "rating": "double", "date": "timestamp"}
        cells = rows.astype(object).where(rows.notna(), None).to_numpy().tolist()
        values = engine.dialect.values({f"c{i}": "varchar" for i in range(rows.shape[1])}, cells)
        listed = ", ".join(
            f'cast(c{i} as {engine.dialect.type(kinds.get(name, "varchar"))}) as "{name}"'
            for i, name in enumerate(rows)
        )
        if not engine.locate(["sales"]):
            store.sql(f"create table sales as select {listed} from {values} as t")
        return store.use("sales", **options).report

    return {"load": load, "use": use}[request.param]


EVENTS = lines(
    ("ann", "pan", 1, at(1, 9), None, "View"),
    ("ann", "pan", 1, at(1, 10), None, "addToCart"),
    ("ann", "pan", 1, at(1, 11), None, "remove_from_cart"),
    ("ann", "pot", 6, at(2), None, "purchase"),
    ("bob", "pot", 1, at(3), None, "dislike"),
).drop(columns=["order", "quantity"])


def test_types_have_weights_that_are_reported_and_can_change(store, bring):
    report = bring(EVENTS)
    assert weights(store) == {("ann", "pan"): 1, ("ann", "pot"): 4, ("bob", "pot"): -4}
    assert "purchase = 4" in str(report)
    assert "event = event_type" in str(report)
    bring(EVENTS, event_weights={"VIEW": 10})
    assert weights(store)["ann", "pan"] == 10


def test_an_unknown_type_is_asked_about(store, bring):
    rows = EVENTS.replace("purchase", "sniffed")
    with pytest.raises(recsql.RecsqlError, match=r"'sniffed'.*event_weights"):
        bring(rows)
    bring(rows, event_weights={"sniffed": 0.5})
    assert weights(store)["ann", "pot"] == 0.5


def test_weights_change_without_the_rows(tmp_path):
    path = tmp_path / "shop.duckdb"
    EVENTS.to_csv(tmp_path / "events.csv", index=False)
    assert "dislike = -4" in run_cli("load", path, tmp_path / "events.csv").stdout
    assert "purchase = 9" in run_cli("load", path, "--event-weights", "purchase=9,view=2").stdout
    run_cli(
        "rate", path, "--user", "bob", "--item", "pan", "--event", "view", "--time", "2024-05-09"
    )
    with recsql.connect(path) as db:
        assert (weights(db)["ann", "pot"], weights(db)["bob", "pan"]) == (9, 2)


ORDERS = lines(
    ("ann", "oil", 500, at(1), "a"),
    ("ann", "egg", 1, at(1), "a"),
    ("ann", "egg", 2, at(2), "b"),
    ("ann", "egg", 3, at(4), "d"),
    ("ann", "egg", -4, at(5), "e"),
    ("bob", "fig", -2, at(1), "f"),
    ("bob", "fig", 1, at(2), "g"),
    ("bob", "urn", 70, at(2), "g"),
    ("bob", "urn", -70, at(3), "h"),
    (None, "egg", 1, at(3), "i"),
    (None, "egg", -50, at(4), "j"),
)
KEPT = {("ann", "oil"): 500, ("ann", "egg"): 2, ("bob", "fig"): 1}
USER_EVENTS = {("ann", "oil"): 1, ("ann", "egg"): 2, ("bob", "fig"): 1, (None, "egg"): 1}


def test_returns_cancel_the_latest_earlier_purchase_and_guests_count(store, bring):
    bring(ORDERS, basket="order", implicit=True)
    assert (counts(store), weights(store)) == (KEPT, USER_EVENTS)
    latest = store.sql("select rated_at from ratings where item_id = 'egg'")["rated_at"]
    assert latest.tolist() == [at(2)]


@pytest.mark.parametrize("order", [(1, 2, 3, 4, 5), (5, 4, 3, 2, 1, 4, 5)])
def test_orders_may_come_day_by_day_in_any_order(store, order):
    for day in order:
        store.load(ORDERS[ORDERS["date"] == at(day)], basket="order", implicit=True)
    assert (counts(store), weights(store)) == (KEPT, USER_EVENTS)
    latest = store.sql("select rated_at from ratings where item_id = 'egg'")["rated_at"]
    assert latest.tolist() == [at(2)]


def test_orders_without_customers(store, bring):
    rows = pd.DataFrame({"order": ["a", "a", "b"], "item": ["egg", "ham", "egg"]})
    for _ in range(2):
        bring(rows, basket="order")
        assert (counts(store), weights(store)) == ({}, {(None, "egg"): 2, (None, "ham"): 1})


def test_a_refund_with_a_minus_sign_counts_against(store, bring):
    rows = [("ann", "urn", 2, at(1), "a", "sale"), ("ann", "urn", -2, at(2), "b", "refund")]
    bring(lines(*rows), basket="order", implicit=True)
    assert weights(store) == {("ann", "urn"): 0}


def test_a_row_without_a_rating_is_an_interaction_in_place(db):
    db.sql(
        "create table t as from (values (1, 1, 5), (1, 2, null), (2, 2, 4)) v(user, item, rating)"
    )
    db.use("t")
    assert (db.status().interactions, db.rank(1).empty) == (1, True)


def test_use_reports_its_choices(tmp_path):
    path = tmp_path / "shop.duckdb"
    with recsql.connect(path, schema="recs") as db:
        db.sql(
            "create table main.t as select 'ann' as customer, 'egg' as sku, 'hi' as remark, "
            "date '2024-05-01' as order_date, time '18:30' as order_time"
        )
    printed = run_cli("use", path, "main.t", "--schema", "recs").stdout
    assert "user = customer, item = sku" in printed
    assert "Left out: remark." in printed
    assert "2024-05-01 18:30" in run_cli("sql", path, "select rated_at from ratings").stdout


@pytest.mark.parametrize("value", ["'03/04/2024'", "45376", "20240304"])
def test_use_refuses_dates_that_it_would_misread(store, value):
    store.sql(f"create table t as select 1 as customer, 2 as sku, {value} as order_date")
    with pytest.raises(recsql.RecsqlError, match=r"order_date holds dates like.*--time none"):
        store.use("t")


def test_rate_takes_a_type_and_a_time(store):
    store.rate(1, 1, event="view", time="2024-05-01T11:00+02:00")
    store.rate(1, 1, event="Purchase", time=at(2))
    store.rate(1, 1, 2, time=at(3))
    store.rate(1, 1, 5, time=at(1))
    assert store.sql("select rating, rated_at from ratings").to_numpy().tolist() == [[2, at(3)]]
    assert store.sql("select min(rated_at) as t from recsql_events")["t"][0] == at(1)
    with pytest.raises(recsql.RecsqlError, match="'poke'"):
        store.rate(1, 1, event="poke")
    assert store.unrate(1, 1)
    assert (counts(store), weights(store)) == ({(1, 1): 2}, {(1, 1): 5})
    assert store.sql("select rated_at from ratings")["rated_at"][0] == at(2)
    assert store.unrate(1, 1)
    assert weights(store) == {}


def test_ratings_alone_need_no_event_log(db):
    db.load(random_ratings(0))
    db.load(lines((50, 1, 1, at(1))), implicit=True)
    db.rate(51, 1)
    assert not db.installation.state().catalog.has_events
    db.rate(51, 1)
    assert db.installation.state().catalog.has_events
    assert (weights(db)[50, 1], weights(db)[51, 1]) == (1, 2)


def test_a_timed_count_adds_to_an_untimed_one(store):
    store.load(lines((1, 1, 10)), implicit=True)
    for _ in range(2):
        store.load(lines((1, 1, 1, at(1))), implicit=True)
        assert counts(store) == weights(store) == {(1, 1): 11}


def test_a_timed_count_adds_to_one_that_sql_has_set(store):
    store.load(lines((1, 1, 3, at(1)), (2, 1, 3, at(1))), implicit=True)
    store.sql("update ratings set quantity = case when user_id = 1 then 50 else 1 end")
    store.load(lines((1, 1, 1, at(2)), (2, 1, 1, at(2))), implicit=True)
    assert counts(store) == {(1, 1): 51, (2, 1): 2}


@pytest.mark.parametrize("day", [(), (at(1, 0),)])
def test_counts_that_could_be_increments_or_totals(store, day):
    first, second = lines((1, 1, 5, *day), (2, 1, 1, *day)), lines((1, 1, 1, *day))
    store.load(first, implicit=True)
    with pytest.raises(recsql.RecsqlError, match=r'counts="add".*counts="replace"'):
        store.load(second, implicit=True)
    for rows, how, expected in [
        (first, None, 5),
        (second, "add", 6),
        (second, "add", 6),
        (first, None, 6),
        (second, "replace", 1),
    ]:
        store.load(rows, implicit=True, counts=how)
        assert counts(store) == {(1, 1): expected, (2, 1): 1}


def test_an_equal_count_from_another_file_is_not_lost(db, tmp_path):
    db.load(lines((1, 1, 1), (2, 1, 1)), implicit=True)
    db.load(lines((1, 1, 1), (2, 1, 1), (3, 1, 1)), implicit=True)
    with pytest.raises(recsql.RecsqlError, match="counts="):
        db.load(lines((1, 1, 1), (4, 1, 1)), implicit=True)
    for name in ("monday.csv", "tuesday.csv", "tuesday.csv"):
        lines((1, 1, 1)).to_csv(tmp_path / name, index=False)
        db.load(tmp_path / name, implicit=True, counts="add")
    assert counts(db) == {(1, 1): 3, (2, 1): 1, (3, 1): 1}


@pytest.mark.parametrize("rating", [None, 4])
def test_rate_does_not_bring_back_what_sql_deleted(store, rating):
    store.load(lines((1, 1, 1, at(1)), (1, 1, 1, at(2))), implicit=True)
    store.sql("delete from ratings")
    store.rate(1, 1, rating)
    assert weights(store) == {(1, 1): None if rating else 1}


def test_a_load_brings_back_what_was_forgotten(store):
    for _ in range(2):
        store.load(lines((1, 1, 5), (2, 1, 1)), implicit=True)
        assert counts(store) == {(1, 1): 5, (2, 1): 1}
        store.forget(1)


def test_only_those_whose_events_change_make_a_fit_stale(store):
    def changed():
        return next(m["changed_users"] for m in store.status().models if m["fitted_at"])

    store.load(random_ratings(0))
    store.load(lines((50, 1, 4), (51, 1, 1)), implicit=True)
    store.model("rp3beta").fit()
    store.rate(2, 1, event="view")
    assert changed() == 1
    store.load(lines((None, 1, 1, at(1), "a"), (3, 1, 1, at(1), "b")), basket="order", fit=False)
    store.model("rp3beta").fit()
    store.rate("ann", "urn")
    assert changed() == 1
    store.load(event_weights={"view": 2}, fit=False)
    assert changed() == 2


@pytest.mark.parametrize(
    ("text", "options", "said"),
    [
        ("item,rating,mood\nurn,4,2\n", ("--as-user", "me", "--ignore", "mood"), "Left out: mood."),
        ("egg,ham\negg,oil,fig\n", ("--basket-lines",), "5 lines in 2 baskets"),
    ],
)
def test_layouts_on_the_command_line(tmp_path, text, options, said):
    (tmp_path / "rows.csv").write_text(text)
    assert said in run_cli("load", tmp_path / "shop.duckdb", tmp_path / "rows.csv", *options).stdout
