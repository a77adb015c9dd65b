import re
from html.parser import HTMLParser

import pandas as pd
import pytest

import recsql
from recsql import RecsqlError
from recsql.serving import bulk
from tests.support import SLOPE_ONE, assert_same, new_database


@pytest.fixture(scope="module")
def tiny():
    with new_database() as database:
        database.load(SLOPE_ONE)
        yield database


def scored(results, metric):
    return list(results.model[results[metric].notna()])


@pytest.mark.parametrize(
    ("task", "on_ratings", "on_lists"),
    [
        (None, ["residual_knn", "baseline"], ["auto", "popular", "trending"]),
        ("rating", ["residual_knn", "baseline"], []),
        (
            "ranking",
            ["residual_knn", "baseline"],
            ["residual_knn", "auto", "baseline", "popular", "trending"],
        ),
    ],
)
def test_the_task_chooses_the_metrics(rated, task, on_ratings, on_lists):
    results = rated.evaluate(task=task)
    assert (scored(results, "rmse"), scored(results, "ndcg")) == (on_ratings, on_lists)
    assert (results.seconds > 0).all()


def test_interactions_get_only_rankers(db, orders):
    db.load(orders)
    assert list(db.evaluate().model) == ["auto", "popular", "trending"]
    for options in ({"models": "slope_one"}, {"task": "rating"}, {"liked": 4}):
        with pytest.raises(RecsqlError, match="only interactions"):
            db.evaluate(**options)


def test_the_default_split_asks_about_the_future(db, rated, rows):
    assert rated.evaluate("popular").attrs["method"].startswith("Split by time")
    one_after_another = rows.assign(
        rated_at=rows.rated_at - pd.to_timedelta(rows.user_id * 99, "D")
    )
    for data, said in ((one_after_another, "last row"), (rows.iloc[:, :3], "a random 20%")):
        db.load(data, replace=True)
        assert said in db.evaluate("popular").attrs["method"]


def test_a_dislike_is_no_hit(tiny):
    test = pd.DataFrame({"user_id": [1, 3], "item_id": [3, 2], "rating": [5, 1]})
    assert "scored 1 lists" in tiny.evaluate("popular", test=test).attrs["method"]


def test_what_ships_is_what_is_scored(store, rows):
    train, test = rows.iloc[:300], rows.iloc[300:].query("rating > 2")
    store.load(train, items=pd.DataFrame({"item_id": range(25), "shelf": [0, 1, 2, 3, 4] * 5}))
    values = str(list(test.iloc[:, :3].itertuples(index=False, name=None)))[1:-1]
    store.sql(
        f"create table later as select * from (values {values}) as t (user_id, item_id, rating)"
    )
    filters = {"where": "shelf < 4", "exclude": [0], "max_per": ("shelf", 1)}
    lists = store.model("rp3beta").rank_all(3, **filters)
    found = store.evaluate("rp3beta", test="later", n=3, **filters)
    assert found.precision[0] == pytest.approx(len(lists.merge(test)) / 3 / test.user_id.nunique())


def test_only_some_events_are_hits_or_keep_an_item_out(db):
    rows = [(user, "lamp", "view", 1) for user in range(4)] + [(0, "rug", "purchase", 1)]
    rows += [(1, "lamp", "purchase", 9), (2, "rug", "view", 9), (3, "rug", "purchase", 9)]
    frame = pd.DataFrame(rows, columns=["user_id", "item_id", "event", "day"])
    db.load(frame.assign(rated_at=pd.to_datetime(frame.pop("day") * 86400 + 1, unit="s")))
    for options, lists in (
        ({}, 2),
        ({"hit_events": ["purchase"]}, 1),
        ({"hit_events": "purchase", "exclude_events": "purchase"}, 2),
    ):
        results = db.evaluate("popular", cutoff="1970-01-05", **options)
        assert f"scored {lists} lists" in results.attrs["method"]
        assert results.recall[0] == 1


def test_a_model_learns_on_a_split_like_the_outer_one(db, rows, monkeypatch):
    db.load(rows)
    followed, make_lists = [], bulk.make_lists
    monkeypatch.setattr(
        bulk, "make_lists", lambda *a: followed.append(a[2].values["holdout"]) or make_lists(*a)
    )
    last = rows.sort_values("rated_at").groupby("user_id").tail(1)
    for options in (
        {"split": "last"},
        {"split": "random"},
        {"test": rows.tail(50)},
        {"test": last},
    ):
        db.evaluate("trending", **options)
    assert followed[::2] == ["last", "random", "time", "last"]


def test_models_are_labelled_by_name_settings_or_key(rated):
    few = rated.model("rp3beta", k=2)
    results = rated.evaluate(["rp3beta", few])
    assert list(results.model) == ["rp3beta", "rp3beta:k=2", "popular", "trending"]
    keyed = rated.evaluate({"few": few})
    assert (keyed.model[0], keyed.ndcg[0]) == ("few", pytest.approx(results.ndcg[1]))
    assert results.ndcg[0] != results.ndcg[1]


def test_a_stored_fit_is_neither_used_nor_changed(rated, rows, tmp_path):
    path = tmp_path / "shop.duckdb"
    with recsql.connect(path) as db:
        db.load(rows)
        db.model("rp3beta").fit()
    before = path.read_bytes()
    with recsql.connect(path, read_only=True) as db:
        tables = "select count(*) from duckdb_tables()"
        count = db.sql(tables)
        results = db.evaluate("rp3beta")
        assert_same(db.sql(tables), count)
    assert path.read_bytes() == before
    assert_same(*(r.drop(columns="seconds") for r in (results, rated.evaluate("rp3beta"))))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"split": "newest"}, "split must be one of random, kfold, time, last"),
        ({"split": "time"}, "needs times"),
        ({"split": "last"}, "needs times"),
        ({"split": "time", "cutoff": "soon"}, "cutoff must be a datetime"),
        ({"split": "last", "cutoff": "2024-01-01"}, "cutoff goes with split='time'"),
        ({"split": "kfold", "test": SLOPE_ONE}, "takes the place of a split"),
        ({"split": "kfold", "folds": 1}, "folds must be"),
        ({"test_size": 20}, "test_size must be"),
        ({"test_size": 0.001}, "nothing to test on"),
        ({"test": SLOPE_ONE}, "nothing to train on"),
        ({"test": SLOPE_ONE, "test_options": {"colour": 1}}, "no 'colour'"),
        ({"test": SLOPE_ONE.head(1), "liked": 4}, "a test rating of 4 or more"),
        ({"test": SLOPE_ONE.head(1).iloc[:, :2], "models": "baseline"}, "no ratings to predict"),
        ({"n": 0}, "n must be"),
        ({"repeats": "no"}, "True or False"),
        ({"task": "both"}, "task must be one of"),
        ({"task": "rating", "models": "popular"}, "predicts no ratings"),
        ({"models": []}, "models is empty"),
        ({"models": [3]}, "not a model"),
        ({"models": "svd"}, "no model 'svd'"),
        ({"models": {"popular": "ease"}}, "comparison model"),
        ({"report": "ratings.csv"}, ".html file"),
        ({"report": "no/such/folder.html"}, "folder does not exist"),
    ],
)
def test_mistakes_are_named(tiny, options, message):
    with pytest.raises(RecsqlError, match=re.escape(message)):
        tiny.evaluate(**options)


def test_an_empty_database_says_so(db):
    with pytest.raises(RecsqlError, match="no ratings yet"):
        db.evaluate()


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attrs)

    def handle_data(self, data):
        self.text += data + "\n"


def test_the_report_stands_alone_and_keeps_text_as_text(store, rows, tmp_path):
    store.load(rows.assign(user_id=[f"<img src={user}>" for user in rows.user_id]))
    titles = [f"<script>é{item}</script>" for item in range(25)]
    store.load_items(pd.DataFrame({"item_id": range(25), "title": titles}))
    label, path = '"><iframe src=x> & a long label', tmp_path / "report.html"
    results = store.evaluate({label: "rp3beta", "text": "text_knn"}, report=path)
    page = Page(path)
    assert {"svg", "circle", "table", "ol"} <= page.tags
    assert not page.tags & {"script", "img", "iframe", "link"}
    assert not page.attributes & {"src", "href"}
    assert page.text.count("User <img src=") == 3
    for text in (label, "<script>é", f"{results.ndcg[0]:.4f}", results.attrs["method"]):
        assert text in page.text


def test_a_report_of_ratings_alone_has_no_lists(rated, rows, tmp_path):
    rated.evaluate("slope_one", test=rows.head(1), report=tmp_path / "report.html")
    text = Page(tmp_path / "report.html").text
    assert "RMSE" in text
    assert "nDCG" not in text
    assert not re.search(r"\bnan\b", (tmp_path / "report.html").read_text(encoding="utf-8"))
