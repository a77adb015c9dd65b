"""Loading and changing ratings, on both engines that store them."""

import pandas as pd
import pytest

import recsql
from recsql.models import DEFAULT_PREDICTOR, DEFAULT_RANKER
from tests.support import SLOPE_ONE, assert_same, random_ratings


def frame(*rows, columns=("user", "item", "rating", "timestamp")):
    return pd.DataFrame(rows, columns=columns[: len(rows[0])])


def stored(db, columns="user_id, item_id, rating"):
    return [
        tuple(row)
        for row in db.sql(f"select {columns} from ratings order by 1, 2").to_numpy(object)
    ]


def day(number):
    return pd.Timestamp(2024, 1, number)


def test_latest_wins_by_time_then_by_order(store):
    report = store.load(
        frame((1, 1, 5, day(9)), (1, 1, 2, day(3)), (2, 1, 1, day(1)), (2, 1, 4, day(1)))
    )
    assert (report.added, report.replaced, report.skipped) == (2, 2, 0)
    assert stored(store) == [(1, 1, 5), (2, 1, 4)]
    report = store.load(frame((1, 1, 1, day(2)), (2, 1, 3, day(2)), (3, 1, 3, day(2))))
    assert (report.added, report.replaced, report.skipped) == (1, 1, 1)
    store.load(frame((3, 1, 2)))
    assert stored(store) == [(1, 1, 5), (2, 1, 3), (3, 1, 2)]


@pytest.mark.parametrize(("rule", "kept"), [("first", 5), ("mean", 3), ("latest", 1)])
def test_duplicate_rules(db, rule, kept):
    db.load(frame((1, 1, 5), (1, 1, 3), (1, 1, 1)), duplicates=rule)
    assert stored(db) == [(1, 1, kept)]


def test_a_refused_load_changes_nothing(store):
    store.load(SLOPE_ONE, scale=(1, 5))
    before = stored(store)
    for rows, options, message in [
        (frame(("x", 1, 5), ("x", 1, 3)), {"duplicates": "error"}, "rated item 1 2 times"),
        (frame(("x", 1, 9)), {}, "outside"),
        (frame(("x", 1, 3)), {"scale": (3, 4)}, "outside the scale"),
        (SLOPE_ONE, {"colour": 1}, "no option 'colour'"),
    ]:
        with pytest.raises(recsql.RecsqlError, match=message):
            store.load(rows, **options)
    assert stored(store) == before
    assert store.sql("select * from slope_one_predict(1, 3)")["user_id"].tolist() == [1]


def test_replace(store):
    store.load(SLOPE_ONE)
    model, private = store.model("slope_one").fit(), store.model("item_knn", k=2).fit()
    report = store.load(frame((1, 1, 4), (9, 9, 1)), replace=True, fit=False)
    assert stored(store) == [(1, 1, 4), (9, 9, 1)]
    assert (report.unfitted, model.fitted, private.fitted) == (["slope_one"], False, False)
    assert store.sql("select source from slope_one_predict(1, 3)")["source"][0] == "user_mean"


def test_plain_sql_shows_at_once(store):
    store.load(SLOPE_ONE)
    for change, score in [
        ("insert into ratings (user_id, item_id, rating) values (4, 1, 1), (4, 3, 3)", 17 / 4),
        ("update ratings set rating = 5 where user_id = 4 and item_id = 3", 19 / 4),
        ("delete from ratings where user_id = 4", 13 / 3),
    ]:
        store.sql(change)
        assert store.model("slope_one").predict(1, 3).score == pytest.approx(score)
        assert store.sql("select score from slope_one_rank(1)")["score"][0] == pytest.approx(score)


@pytest.mark.parametrize("values", ["(1, 1, 3)", "(8, 8, 'NaN')", "(null, 8, 1)"])
def test_plain_sql_cannot_spoil_the_table(store, values):
    store.load(SLOPE_ONE)
    store.rate("text", 1, 3)
    with pytest.raises(recsql.RecsqlError, match=r"(?i)constraint"):
        store.sql(f"insert into ratings (user_id, item_id, rating) values {values}")


def test_rate_and_unrate(store):
    store.rate(1, 2, 3)
    store.rate("1", 2.0, 0)
    store.rate(1, 3)
    store.rate(1, 3)
    assert stored(store, "user_id, item_id, coalesce(rating, -1), coalesce(quantity, -1) as q") == [
        (1, 2, 0, -1),
        (1, 3, -1, 2),
    ]
    assert (store.unrate(1, 2), store.unrate(1, 2), store.unrate("x", 2)) == (True, False, False)
    for bad in ((1, 2, float("nan")), (1, 2, "good"), (None, 2, 1), (" ", 2, 1)):
        with pytest.raises(recsql.RecsqlError):
            store.rate(*bad)


def test_a_text_id_widens_every_table(store):
    store.load(random_ratings(0))
    store.load_items(pd.DataFrame({"item_id": [7], "title": ["Seven"]}))
    store.model("item_knn").fit().rank_all(into="lists")
    report = store.load(frame(("007", "007", 1)))
    assert (report.widened, report.unfitted) == (["user_id", "item_id"], [])
    assert store.rank(candidates=[7])["title"].tolist() == ["Seven"]
    for argument, user in (("7", "7"), ("7.0", "7"), ("' 007'", "007")):
        assert (
            store.sql(f"select user_id from slope_one_predict({argument}, 1)")["user_id"][0] == user
        )
    assert store.model("item_knn").rank_all(into="lists") == len(store.sql("select * from lists"))


def test_arguments_are_converted_and_columns_are_not(store):
    store.load(SLOPE_ONE)
    for same in (1, "1", 1.0, " 1 "):
        assert store.model("slope_one").predict(same, 3).source == "model"
    for other in ("001", "1.6", 1.6, "x", 10**30):
        assert store.model("slope_one").predict(other, 3).source == "item_mean"
    query = "select source from slope_one_predict({}, 3)"
    assert {store.sql(query.format(a))["source"][0] for a in ("1", "'1'", "1.0")} == {"model"}
    unknown = ("'001'", "'1.4'", "1.4", "'x'", "null", "9" * 30)
    assert {store.sql(query.format(a))["source"][0] for a in unknown} == {"item_mean"}
    assert store.sql("select source from slope_one_rank('x')")["source"].tolist() == ["popular"] * 3


def test_items_merge(store):
    store.load(SLOPE_ONE)
    report = store.load_items(pd.DataFrame({"id": [1, 2], "name": ["A", "B"], "Size": [1, 2]}))
    assert (report.added, report.unlisted) == (2, 2)
    store.load_items(pd.DataFrame({"id": [2, 3], "Size": [2.5, 3.5], "colour": ["red", "red"]}))
    found = store.rank(where="size < 3")
    assert found["title"].tolist() == ["A", "B"]
    store.load_items(pd.DataFrame({"id": [3], "name": ["C"], "Size": ["big"]}))
    assert store.rank(where="size = 'big' and colour = 'red'")["title"].tolist() == ["C"]
    store.load_items(pd.DataFrame({"id": [1], "name": ["Only"]}), replace=True)
    assert store.sql("select * from items").to_numpy().tolist() == [[1, "Only"]]


def test_interactions_add_up_and_reload_changes_nothing(store):
    plays = frame((1, 1, 2), (1, 1, 3), (1, 2, 4), (2, 1, 1), columns=("user", "item", "plays"))
    for _ in range(2):
        store.load(plays, implicit=True)
        assert stored(store, "user_id, item_id, quantity") == [(1, 1, 5), (1, 2, 4), (2, 1, 1)]
    assert store.model("buy_again").rank(1)["score"].tolist() == [5, 4]
    for ask in (
        lambda m: m.predict(1, 1),
        lambda m: m.rank(1),
        lambda m: m.rank_all(),
        recsql.Model.fit,
    ):
        with pytest.raises(recsql.RecsqlError, match=r"only interactions.*rp3beta"):
            ask(store.model("item_knn"))
    assert_same(store.rank(n=1, history={1: 1}), store.rank(2, n=1))


def test_a_huge_count_does_not_swamp_the_rest(db):
    rows = [("me", "a", 10**6), *(("me", f"b{i}", 30) for i in range(5))]
    rows += [("fan", "a", 1), ("fan", "x", 1)]
    rows += [(f"u{i}", item, 1) for i in range(5) for item in (f"b{i}", "y")]
    db.load(frame(*rows, columns=("user", "item", "plays")), implicit=True)
    assert db.rank("me")["item_id"].tolist() == ["y", "x"]


def test_unrated_marker_and_the_reports_warnings(db):
    rows = frame((1, 1, 0), (1, 2, 0), (1, 3, 8), (2, 1, 0), (2, 3, 6), (3, 3, 0))
    assert "--unrated 0" in str(db.load(rows))
    db.load(rows, unrated=0, replace=True)
    assert db.sql("select mean_rating from user_means order by 1")["mean_rating"].tolist() == [6, 8]
    assert db.rank(1).empty
    ones = frame((5, 1, 1), (6, 1, 1))
    assert "Every rating is the same" not in str(db.load(ones))
    assert "commonest" not in str(db.load(frame((7, 1, 0))))
    assert "Every rating is the same" in str(db.load(ones, replace=True))


ORDERS = pd.DataFrame(
    [
        (user, item, f"{user}-{order}", day(order + 1))
        for user in range(3)
        for order, items in enumerate(
            [("pasta", "sauce"), ("beef",), ("pasta", "sauce"), ("beef",)]
        )
        for item in items
    ]
    + [(9, "pasta", "9-0", day(1)), (9, "beef", "9-1", day(2))],
    columns=["user", "item", "order", "date"],
)


def test_baskets(store):
    for part in (ORDERS[ORDERS["date"] <= day(2)], ORDERS[ORDERS["date"] > day(2)], ORDERS):
        store.load(part, basket="order")
    together = store.model("cooccurrence").similar("pasta")
    assert together[["item_id", "support"]].to_numpy().tolist() == [["sauce", 6]]
    assert store.model("cooccurrence", per="user").similar("pasta")["item_id"][0] == "beef"
    assert store.model("buy_again").rank(0)["score"].tolist() == [2, 2, 2]
    store.unrate(0, "sauce")
    assert store.sql("select support from cooccurrence_similar('pasta')")["support"].tolist() == [4]


@pytest.mark.parametrize("name", ["popular", "rp3beta", "cooccurrence", "ease"])
def test_half_life_favours_the_recent(store, name):
    rows = [(u, item, day(1)) for u in range(6) for item in ("a", "old")]
    rows += [(u, item, day(30)) for u in range(6, 9) for item in ("a", "new")]
    store.load(frame(*rows, columns=("user", "item", "date")))
    for half_life, first in ((None, "old"), (5, "new")):
        model = store.model(name, half_life=half_life).fit()
        assert model.rank(history=["a"])["item_id"][0] == first


def test_half_life_needs_times(db):
    db.load(SLOPE_ONE)
    with pytest.raises(recsql.RecsqlError, match="needs times"):
        db.model("popular", half_life=3)


def test_counts_from_every_source_add_up(store):
    timed = frame(
        (1, 1, "o1", day(1)), (1, 1, "o2", day(2)), columns=("user", "item", "order", "date")
    )
    store.load(frame((1, 1, 7), columns=("user", "item", "plays")), implicit=True)
    store.rate(1, 1)
    store.load(timed)
    store.load(timed, basket="order")
    assert stored(store, "user_id, quantity") == [(1, 10)]
    store.sql("delete from ratings")
    store.load(frame((1, 1, day(3)), columns=("user", "item", "date")))
    assert stored(store, "user_id, quantity") == [(1, 1)]


def test_an_interaction_does_not_redate_a_rating(store):
    store.load(frame((1, 1, 1, day(1))))
    store.rate(1, 1)
    store.load(frame((1, 1, 5, day(2))))
    assert stored(store) == [(1, 1, 5)]


def test_a_change_of_type_is_announced(db):
    db.load(SLOPE_ONE)
    with pytest.raises(recsql.RecsqlError, match="not an id"):
        db.rate(1, 4.5)
    db.load_items(pd.DataFrame({"id": [1], "price": [3]}))
    assert db.load_items(pd.DataFrame({"id": [2], "price": ["call us"]})).retyped == ["price"]


def test_items_keep_the_columns_that_a_model_reads(db):
    db.load_items(pd.DataFrame({"id": [1], "title": ["A"], "blurb": ["long"]}))
    db.model("text_knn", columns=["blurb"], name="blurbs")
    with pytest.raises(recsql.RecsqlError, match="blurbs reads blurb"):
        db.load_items(pd.DataFrame({"id": [1], "title": ["A"]}), replace=True)
    assert db.sql("select blurb from items")["blurb"].tolist() == ["long"]


def test_replacing_the_ratings_forgets_their_text_ids(store):
    store.load(SLOPE_ONE)
    store.rate("ana", "tea", 3)
    store.load_items(pd.DataFrame({"item_id": ["007"], "title": ["Bond"]}))
    store.load(SLOPE_ONE, replace=True)
    found = store.sql("select user_id, item_id, score from slope_one_predict(1, 3)")
    assert found.values.tolist() == [[1, "3", pytest.approx(13 / 3)]]


def test_ids_narrow_only_when_ratings_and_items_allow(store):
    def first_item():
        return store.sql("select min(item_id) as item_id from ratings")["item_id"][0]

    store.load_items(pd.DataFrame({"item_id": ["None", "Nil"], "title": "Nothing", "user_id": 5}))
    store.rate("ana", "tea")
    store.load(SLOPE_ONE, replace=True)
    assert first_item() == "1"
    assert store.sql("select user_id from items")["user_id"].tolist() == [5, 5]
    store.load_items(pd.DataFrame({"item_id": [3], "title": ["Tea"]}), replace=True)
    assert first_item() == 1
    assert store.model("slope_one").rank(1)["title"].tolist() == ["Tea"]


def test_forgetting_a_stranger_leaves_the_fits_current(db):
    db.load(SLOPE_ONE)
    db.model("slope_one").fit()
    db.forget(99)
    assert not any(model["stale"] for model in db.status().models)


def test_a_rating_far_outside_the_stored_ones_is_refused(store):
    store.load(random_ratings(0, values=(4, 5)))
    store.rate(1, 2, 1)
    before = stored(store)
    for add in (lambda: store.rate(1, 3, 45), lambda: store.load(frame((1, 3, 45), (2, 3, 4)))):
        with pytest.raises(recsql.RecsqlError, match=r"45 is far outside.*1 to 5.*scale"):
            add()
    assert stored(store) == before
    store.load(scale=(0, 50))
    store.rate(1, 3, 45)
    assert (1, 3, 45) in stored(store)


def test_uninstall_guards_items_and_guests_orders(store):
    store.load_items(pd.DataFrame({"id": [1, 2], "title": ["A", "B"]}))
    with pytest.raises(recsql.RecsqlError, match="stores 2 items"):
        store.uninstall()
    store.sql("delete from items")
    store.load(pd.DataFrame({"order": ["a"], "item": [1]}), basket="order")
    with pytest.raises(recsql.RecsqlError, match="delete_ratings"):
        store.uninstall()
    assert "items" in store.uninstall(delete_ratings=True)


def test_a_blank_does_not_erase_a_title(store):
    store.load_items(pd.DataFrame({"id": [1, 2], "title": ["Pan", "Pot"], "price": [3, 4]}))
    store.load_items(pd.DataFrame({"id": [1, 2], "title": ["", "Urn"], "price": [5, None]}))
    found = store.sql("select * from items order by 1").to_numpy().tolist()
    assert found == [[1, "Pan", 5], [2, "Urn", 4]]


def test_an_id_with_a_nul_is_refused(store):
    store.load(SLOPE_ONE)
    for call in (
        lambda: store.rate(1, "a\0b", 3),
        lambda: store.load(frame((1, "a\0b", 3))),
        lambda: store.load_items(pd.DataFrame({"id": ["a\0b"], "title": ["A"]})),
        lambda: store.rank(history=["a\0b"]),
        lambda: store.forget("a\0b"),
    ):
        with pytest.raises(recsql.RecsqlError, match="NUL"):
            call()
    assert store.rank(1)["item_id"].tolist() == [3]


def test_forget_finds_lists_after_the_ids_narrow(store):
    store.load(SLOPE_ONE)
    store.rate("ana", 1, 3)
    store.rank_all(into="picks")
    store.load(SLOPE_ONE, replace=True)
    store.forget("ana")
    store.forget(1)
    assert set(store.sql("select user_id from picks")["user_id"]) == {"3"}


def test_a_load_refits_what_it_leaves_materially_stale(db):
    db.load(random_ratings(0, users=30))
    db.model("item_knn").fit()
    few, many = frame((1, 9, 5)), frame(*((user, 11, 4) for user in range(40)))
    report = db.load(few)
    assert (list(report.fitted), report.stale) == ([], ["item_knn"])
    assert db.load(many, fit=False).stale == ["item_knn"]
    assert list(db.load(many).fitted) == ["item_knn"]
    assert not any(model["stale"] for model in db.status().models)
    assert list(db.load(SLOPE_ONE, replace=True).fitted) == ["item_knn"]
    assert set(db.load(few, fit=True).fitted) == {"item_knn", DEFAULT_RANKER, DEFAULT_PREDICTOR}


def test_a_bad_file_of_items_stops_the_load(db):
    with pytest.raises(recsql.RecsqlError):
        db.load(SLOPE_ONE, items="no-such-file.csv")
    assert stored(db) == []
    report = db.load(SLOPE_ONE, items=pd.DataFrame({"id": [1], "label": ["A"]}), title="label")
    assert (report.added, report.catalogue.added) == (7, 1)


@pytest.mark.parametrize("name", ["rp3beta", "ease", "slope_one", "user_knn"])
def test_fits_survive_a_text_id(store, name):
    store.load(random_ratings(0))
    model = store.model(name).fit()

    def scores(user):
        found = store.sql(f"select item_id, score from {name}_rank({user}, 99)")
        return {str(item): score for item, score in found.to_numpy(object)}

    before = scores(3)
    store.rate("guest-7", 2, 4)
    store.load_items(pd.DataFrame({"item_id": ["new-1"], "title": ["New"]}))
    assert model.fitted
    assert scores(3).keys() == before.keys()
    if name == "ease":
        assert scores(3) == pytest.approx(before)
    (row,) = (m for m in store.status().models if m["model"] == name)
    assert (row["stale"], row["changed_users"]) == (True, 1)
    with recsql.connect() as fresh:
        fresh.load(store.sql("select user_id, item_id, rating from ratings"))
        fresh.load_items(store.sql("select * from items"))
        assert_same(model.fit().rank_all(), fresh.model(name).fit().rank_all())


def test_a_private_fit_survives_a_text_id(store):
    store.load(random_ratings(0))
    model = store.model("ease", regularization=3).fit()
    before = model.rank(3)
    store.rate("guest-7", "gift", 4)
    assert model.fitted
    after = model.rank(3, exclude=["gift"])
    assert sorted(after["score"]) == pytest.approx(sorted(before["score"]))
