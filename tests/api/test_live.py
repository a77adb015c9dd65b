"""`auto` and `trending` follow the visit and the newest rows, with no refit."""

import numpy as np
import pandas as pd
import pytest

import recsql
from tests.support import assert_same, random_ratings

START = pd.Timestamp("2024-03-01")
COLUMNS = ["user_id", "item_id", "rated_at"]
UNSEEN = 9999


def minutes(count):
    return START + pd.Timedelta(minutes=int(count))


def news(n_rows=3000):
    """A new article appears every 25 rows, and people read the latest few."""
    rng = np.random.default_rng(0)
    ages = rng.geometric(0.45, n_rows)
    return pd.DataFrame(
        [(rng.integers(150), 20 + row // 25 - ages[row], minutes(row)) for row in range(n_rows)],
        columns=COLUMNS,
    )


def courses(n_visits=900, n_users=300):
    """In a visit, people take lessons in order. Each visit starts in the user's own subject."""
    rng, rows = np.random.default_rng(0), []
    for visit in range(n_visits):
        user = rng.integers(n_users)
        first = user % 10 * 4 + rng.integers(4)
        rows += [(user, first, minutes(100 * visit))]
        if visit % 2:
            rows += [(user, 100 + first + 40 * n, minutes(100 * visit + n)) for n in (1, 2)]
    return pd.DataFrame(rows, columns=COLUMNS)


def reads(users, item, start):
    rows = [(user, item, minutes(start + number)) for number, user in enumerate(users)]
    return pd.DataFrame(rows, columns=COLUMNS)


def fitted(db, rows, *names):
    db.load(rows, fit=False)
    return [db.model(name).fit() for name in names]


def weights(db):
    return db.sql("select * from auto_weights").set_index("purpose")


def assert_routes_agree(db, name, users):
    model = db.model(name)
    everyone = model.rank_all(8, users=users, reasons=True)
    for user in users:
        listed = model.rank(user, 8, reasons=True)
        columns = ["rank", "item_id", "score", "support", "source", "because"]
        by_sql = db.sql(f"select * from {name}_reasons({user}, 8)").astype({"score": float})
        assert_same(by_sql[columns], listed[columns])
        assert_same(everyone.query(f"user_id == {user}")[columns], listed[columns])
        for row in listed.query("source == 'model'").head(2).itertuples():
            assert model.explain(user, row.item_id)["contribution"].sum() == pytest.approx(
                row.score
            )


def test_an_item_that_the_fit_never_saw_leads_at_once(store):
    models = fitted(store, news(), "auto", "trending")
    store.load(reads(range(20), UNSEEN, 3000), fit=False)
    for model in models:
        assert [model.rank(user)["item_id"][0] for user in (100, 12345)] == [UNSEEN, UNSEEN]
        assert UNSEEN not in model.rank(3)["item_id"].tolist()  # who has read it
        assert UNSEEN not in model.rank(100, exclude=[UNSEEN])["item_id"].tolist()
        assert_routes_agree(store, model.name, [3, 19, 100, 12345])
    assert "newest_rows" in store.explain(100, UNSEEN)["kind"].tolist()
    assert set(store.rank(12345)["source"]) == {"popular"}


def test_products_list_an_unseen_item_as_one_query_does(db, monkeypatch):
    monkeypatch.setattr("recsql.jobs.sums.SMALL_INPUT", 0)
    articles = news().assign(item_id=lambda rows: rows["item_id"] + 500)
    articles["rated_at"] = START + 30 * (articles["rated_at"] - START)  # as long as the courses
    fitted(db, pd.concat([courses(), articles]), "auto")
    db.load(reads(range(20), UNSEEN, 100_000), fit=False)
    assert weights(db).loc["visit", "next_items"] != weights(db).loc["new", "next_items"]
    assert UNSEEN in db.rank(200, 8)["item_id"].tolist()
    assert_routes_agree(db, "auto", [3, 19, 100, 200, 12345])


@pytest.mark.parametrize("name", ["auto", "trending"])
def test_one_users_hits_and_impressions_make_no_trend(db, name):
    (model,) = fitted(db, news().assign(event="view"), name)
    before = model.rank(100, 3)["item_id"].tolist()
    db.load(reads([7] * 300, UNSEEN, 3000).assign(event="view"), fit=False)
    db.load(reads(range(100), UNSEEN + 1, 3300).assign(event="impression"), fit=False)
    after = model.rank(100, 20)["item_id"].tolist()
    assert after[0] == before[0] and not {UNSEEN, UNSEEN + 1} & set(after)


@pytest.mark.parametrize("time", ["rated_at", "rated_at at time zone 'UTC'", "epoch"])
def test_rows_inserted_behind_use_count_at_once(store, time):
    time = time.replace("epoch", "cast(extract(epoch from rated_at) as bigint)")
    rows = pd.concat([news(), reads(range(20), UNSEEN, 3000)])
    values = ", ".join(f"({u}, {i}, timestamp '{t}')" for u, i, t in rows.to_numpy())
    every = f"select u, i, {time} as t from (values {values}) as v (u, i, rated_at)"
    store.sql(f"create table clicks as {every} where i <> {UNSEEN}")
    store.use("clicks", user="u", item="i", time="t")
    store.model("auto").fit()
    store.sql(f"insert into clicks {every} where i = {UNSEEN}")
    assert store.rank(100)["item_id"][0] == UNSEEN
    assert_routes_agree(store, "auto", [19, 100])


def test_a_burst_counts_where_there_was_too_little_to_learn_from(db):
    rows = reads(range(40), 1, 0).assign(item_id=lambda rows: rows["user_id"] % 8)
    fitted(db, rows, "auto")
    db.load(reads(range(100, 120), UNSEEN, 50), fit=False)
    assert db.rank(3)["item_id"][0] == UNSEEN


def test_the_newest_rows_are_not_read_where_they_do_not_help():
    statements = []
    with recsql.connect(tracer=lambda sql, seconds: statements.append(sql)) as db:
        fitted(db, random_ratings(0), "auto")
        statements.clear()
        db.rank(3)
    assert statements and not [sql for sql in statements if "as seq" in sql]


def test_a_visit_has_weights_of_its_own_until_the_data_moves_on(store):
    fitted(store, courses(), "auto")
    learned = weights(store)
    assert learned.loc["visit", "next_items"] > 3 * learned.loc["new", "next_items"]

    def first():
        assert_routes_agree(store, "auto", [1000])
        return store.rank(1000)["item_id"][0]

    store.load(reads([1000], 5, 100_000), fit=False)
    assert first() == store.rank(history=[5])["item_id"][0] == 145  # the next lesson
    store.load(reads([7], 30, 100_031).assign(event="impression"), fit=False)
    assert first() == 145
    store.load(reads([7], 30, 100_031), fit=False)
    assert first() in (4, 6, 7)  # the same subject


def test_a_useless_signal_falls_to_nothing_and_has_no_links(db):
    taken = courses()["item_id"].unique()
    twins = [*taken, *(taken + 1000)]  # Each item reads like one that nobody takes.
    db.load_items(pd.DataFrame({"item_id": twins, "title": [f"word{n % 1000}" for n in twins]}))
    fitted(db, courses(5000, n_users=3000), "auto")
    assert weights(db)["similar_text"].tolist() == [0, 0, 0]
    assert "similar_text" not in db.explain(None, 1005, history=[5])["kind"].tolist()


def test_a_burst_that_only_fills_a_list_is_boosted_once(db):
    rows = reads(range(40), 1, 0).assign(item_id=lambda rows: rows["user_id"] % 8)
    db.load_items(pd.DataFrame({"item_id": [*range(8), UNSEEN], "margin": 0.001}))
    fitted(db, rows, "auto")
    db.load(reads(range(100, 120), UNSEEN, 50), fit=False)
    plain = db.rank(777, 3)["item_id"].tolist()
    assert UNSEEN in plain
    assert db.rank(777, 3, boost="margin")["item_id"].tolist() == plain
    assert db.rank_all(3, users=[777], boost="margin")["item_id"].tolist() == plain
