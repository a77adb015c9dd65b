"""Which events count, and when: changes of mind, events of no weight, and impossible times."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest

import recsql
from tests.oracle_events import Reactions
from tests.support import assert_same, new_database, run_cli
from tests.warehouses import places

START = pd.Timestamp("2024-03-01 08:00")
FAR_OFF = pd.Timestamp("2099-12-31")
WALKS = {"alpha": 0.8, "beta": 0.4, "k": 4, "k_in": 3, "max_items": 50}


def timed(rows, columns=("user_id", "item_id", "event")):
    """The rows, an hour apart."""
    frame = pd.DataFrame(rows, columns=list(columns))
    return frame.assign(rated_at=START + pd.to_timedelta(frame.index, "h"))


def reactions():
    """Many events per user and item, so that most pairs have a change of mind."""
    random = np.random.default_rng(3)
    kinds = [*Reactions.WEIGHTS, "view", "like", None]
    rows = []
    for _ in range(300):
        event = kinds[random.integers(len(kinds))]
        rating = math.nan if event else float(random.integers(1, 6))
        rows.append((int(random.integers(10)), int(random.integers(9)), event, rating))
    frame = timed(rows, ("user_id", "item_id", "event", "rating"))
    return frame.assign(event=pd.Series([row[2] for row in rows], dtype=object))


def views():
    """Item 0 has the most users, and item 29 the fewest."""
    random = np.random.default_rng(4)
    pairs = zip(random.integers(60, size=500), random.triangular(0, 0, 30, 500), strict=True)
    return timed([(int(user), int(item), "view") for user, item in pairs])


def after(frame, rows):
    """The frame, and then these rows."""
    later = timed(rows)
    later["rated_at"] += frame["rated_at"].max() - START + pd.Timedelta("1h")
    return pd.concat([frame, later], ignore_index=True)


def loaded(frame, **options):
    db = new_database()
    db.load(frame, **options)
    return db


def in_place(frame, **options):
    db = new_database(schema="recs")
    kinds = {"rating": "double", "rated_at": "timestamp", "event": "varchar"}
    columns = ", ".join(f"{name} {kinds.get(name, 'bigint')}" for name in frame)
    db.sql(f"create table main.log ({columns})")
    append(db, frame)
    return db.use("main.log", **options)


def append(db, frame):
    columns = frame.astype(object).where(frame.notna(), None).to_numpy().T.tolist()
    db.sql(f"insert into main.log select {', '.join('unnest(?)' for _ in columns)}", columns)


BOTH_WAYS = pytest.mark.parametrize("bring", [loaded, in_place])


def assert_scores_follow_the_oracle(db, frame):
    oracle = Reactions(frame)
    pairs = list(itertools.product(oracle.users, oracle.items))
    expected = [(oracle.rp3beta(*pair, **WALKS) or [math.nan])[0] for pair in pairs]
    found = db.model("rp3beta", **WALKS).predict_many(pairs)["raw_score"].tolist()
    assert found == pytest.approx(expected, abs=1e-9, nan_ok=True)


@BOTH_WAYS
def test_scores_follow_the_latest_opinion(bring):
    with bring(reactions()) as db:
        assert_scores_follow_the_oracle(db, reactions())


def test_opinions_may_be_loaded_newest_first(store):
    store.load(reactions()[150:])
    store.load(reactions()[:150])
    assert_scores_follow_the_oracle(store, reactions())


def test_a_supplied_history_gives_what_the_stored_one_does():
    with loaded(reactions()) as db:
        model, visitors = db.model("rp3beta"), reactions()
        visitors["user_id"] += 100
        found = model.rank_all(history=visitors, exclude_events=[], include_rated=True)
        found = found[found["user_id"] >= 100].assign(user_id=lambda f: f["user_id"] - 100)
        expected = model.rank_all(exclude_events=[], include_rated=True)
        assert_same(found.sort_values(["user_id", "rank"]), expected)


@pytest.mark.parametrize(
    ("events", "is_liked"),
    [
        (["view", "view", "like", "dislike"], False),
        (["purchase", "purchase", "thumbs_down"], False),
        (["dislike", "like"], True),
        (["dislike", "hide", "skip", "favorite"], True),
        (["dislike", *["view"] * 6], False),
        (["like", "unlike"], False),
        (["purchase", "purchase", "refund"], True),
        ([5, "dislike"], False),
        ([1, "like"], True),
        (["dislike", 5], True),
    ],
    ids=str,
)
def test_rate_changes_ones_mind(db, events, is_liked):
    db.load(pd.DataFrame({"user_id": 9, "item_id": [8, 9], "rating": [1, 5]}))
    for hour, event in enumerate(events):
        what = {"event": event} if isinstance(event, str) else {"rating": event}
        db.rate(1, 1, time=START + pd.Timedelta(hours=hour), **what)
    assert db.model("popular").predict(9, 1).raw_score == is_liked


def test_a_heavy_type_of_ones_own_is_an_opinion():
    rows = timed([(1, 1, "adore"), (1, 1, "adore"), (1, 1, "loathe"), (2, 2, "adore")])
    with loaded(rows, event_weights={"adore": 5, "loathe": -5}) as db:
        assert db.model("popular").predict(2, 1).raw_score == 0


def test_a_film_that_is_disliked_now_is_no_reason():
    rows = [(1, 1, "view"), (1, 1, "view"), (1, 1, "like"), (1, 1, "dislike")]
    with loaded(timed([*rows, (2, 1, "like"), (2, 2, "like"), (3, 3, "like")])) as db:
        found = db.rank(1, reasons=True)
        assert found["item_id"].tolist() == [3, 2]
        assert found["because_item_id"].isna().all()


def test_one_guests_dislike_does_not_overrule_anothers_like():
    rows = [(None, 1, "like", "a"), (None, 1, "dislike", "b"), (5, 2, "like", "c")]
    frame = timed(rows, ("user_id", "item_id", "event", "basket_id"))
    with loaded(frame.astype({"user_id": "Int64"}), basket="basket_id") as db:
        assert db.model("popular").predict(5, 1).raw_score == 1


def test_an_export_settles_opinions_and_times_as_a_load_does(tmp_path):
    frame = reactions()
    frame.loc[::11, "rated_at"] = FAR_OFF
    place = places.DuckDB(str(tmp_path / "shop.duckdb"))
    roles = {"rating": "rating", "time": "rated_at", "event": "event", "include_rated": True}
    place.run(place.export(place.put("log", frame), model="trending", **roles))
    with loaded(frame) as db:
        expected = db.model("trending").rank_all(include_rated=True)
    places.assert_lists(place.read(place.schema, "recommendations"), expected)


@BOTH_WAYS
@pytest.mark.parametrize(
    ("name", "settings"),
    [("trending", {}), ("popular", {"half_life": 2}), ("next_item", {}), ("auto", {})],
)
def test_impressions_change_no_score(bring, name, settings):
    """They are the newest rows, and are of an item that some of the users have already."""
    shown = after(views(), [(user, 20, "impression") for user in range(60)])
    with bring(views()) as plain, bring(shown) as db:
        lists = [d.model(name, **settings).rank_all(30, include_rated=True) for d in (plain, db)]
        assert_same(*lists)


def test_impressions_do_not_choose_the_rows_that_a_fit_learns_on():
    shown = after(views(), [(user + 100, 20, "impression") for user in range(200)])
    with loaded(views()) as plain, loaded(shown) as db:
        assert_same(*(d.model("auto").fit().rank(1) for d in (plain, db)))


def test_an_unknown_type_makes_no_trend_and_is_named():
    with in_place(views()) as db:
        before = db.model("trending").rank(history=[0], n=30)
        assert db.status().unknown_events == []
        append(db, after(views(), [(user, 20, "Hover") for user in range(60)])[500:])
        assert_same(db.model("trending").rank(history=[0], n=30), before)
        assert db.status().unknown_events == ["hover"]
        assert "'hover' have no weight" in str(db.status())
        assert db.use("main.log", event_weights={"hover": 0}).status().unknown_events == []


def test_a_fit_names_an_unknown_type(recwarn):
    with in_place(views()) as db:
        db.model("trending").fit()
        assert [str(w.message) for w in recwarn if "no weight" in str(w.message)] == []
        append(db, after(views(), [(1, 20, "Hover")])[500:])
        with pytest.warns(UserWarning, match="'hover' have no weight.*--event-weights"):
            db.model("trending").fit()


def test_the_command_line_names_an_unknown_type(tmp_path):
    path = tmp_path / "shop.duckdb"
    with recsql.connect(path, schema="recs") as db:
        db.sql("create table main.log as select 1 as user_id, 2 as item_id, 'view' as event")
        db.use("main.log").sql("insert into main.log values (1, 3, 'hover')")
    assert "'hover' have no weight" in run_cli("status", path).output


@pytest.mark.parametrize("name", ["trending", "auto"])
def test_one_users_repeated_hits_count_as_one(name):
    """The item is the user's only one, so their hits strengthen no link."""
    once, often = (after(views(), [(99, 77, "view")] * times) for times in (1, 1000))
    with loaded(once) as plain, loaded(often) as db:
        assert_same(*(d.model(name).rank(1, n=31) for d in (plain, db)))


@BOTH_WAYS
@pytest.mark.parametrize("columns", [["event"], ["rating"], []], ids=str)
def test_a_time_far_in_the_future_is_no_time(bring, columns):
    frame = views().assign(rating=lambda f: 1.0 + f.index % 5)
    frame = frame[["user_id", "item_id", *columns, "rated_at"]]
    odd = frame.index % 7 == 0
    far, blank = (
        frame.assign(rated_at=frame["rated_at"].mask(odd, time)) for time in (FAR_OFF, pd.NaT)
    )
    with bring(far) as db, bring(blank) as expected:
        for name, settings in [("trending", {}), ("auto", {}), ("rp3beta", {"half_life": 3})]:
            assert_same(*(d.model(name, **settings).rank_all(5) for d in (db, expected)))


@pytest.mark.parametrize("time", ["infinity", "-infinity", "20240-01-01"])
def test_plain_sql_may_store_an_impossible_time(store, time):
    store.load(views().drop(columns="event").drop_duplicates(["user_id", "item_id"]))
    store.sql("update ratings set rated_at = null where item_id = 20")
    expected = store.model("trending").rank(1)
    store.sql(f"update ratings set rated_at = '{time}' where item_id = 20")
    assert_same(store.model("trending").rank(1), expected)
