"""A granted role gets from Python what the owner gets, without being able to read the ratings."""

import io

import pandas as pd
import pytest

import recsql
from recsql.models import BUILT_IN
from tests.support import assert_same, random_ratings, run_cli, text_id

ITEMS = pd.DataFrame(
    {
        "item_id": range(16),
        "title": [f"{['red', 'green', 'blue'][i % 3]} thing {i % 5}x" for i in range(16)],
        "price": range(16),
        "embedding": [[1.0, i % 3, i % 5] for i in range(16)],
        "genre": [None if i % 5 == 0 else f"g{i % 3}" for i in range(16)],
    }
)
RATINGS = random_ratings(2, items=14, density=0.4)


def as_app(url):
    return url.replace("analyst", "app")


def assert_same_answers(ours, theirs, id=int, reads_ratings=False):
    visitor = {id(1): 5, id(4): 2, "unheard of": 3}
    for options in (
        {"user": id(7)},
        {"history": visitor, "where": "price > 2", "exclude": [id(5)], "min_ratings": 4},
        {"user": id(7), "candidates": [id(i) for i in (0, 2, 7, 9, 15)], "include_rated": True},
        {"user": "nobody", "max_per": ("Genre", 1), "where": "price < 12"},
        {"user": id(2), "history": [], "n": 2},
        {"user": id(7), "n": 3, "offset": 1, "reasons": True, "exclude_events": ["purchase"]},
    ):
        assert_same(theirs.rank(**options), ours.rank(**options))
    for history in (None, visitor):
        asked = [model.predict(id(7), id(2), history=history) for model in (theirs, ours)]
        assert vars(asked[0]) == pytest.approx(vars(asked[1]))
    pairs = [(id(7), id(2)), ("nobody", id(1)), (id(4), "nothing")]
    assert_same(theirs.predict_many(pairs), ours.predict_many(pairs))
    if reads_ratings:
        assert_same(*(model.explain(None, id(2), history=visitor) for model in (theirs, ours)))
    else:
        with pytest.raises(recsql.RecsqlError, match="shows ratings"):
            theirs.explain(None, id(2), history=visitor)
    if ours.algorithm in ("rp3beta", "item_knn", "text_knn"):
        options = {"exclude": [id(2)], "max_per": ("genre", 1), "offset": 1}
        assert_same(theirs.similar(id(1), 3, **options), ours.similar(id(1), 3, **options))


@pytest.fixture(scope="module")
def shop(new_postgres_url):
    """The owner's connection, the granted role's, and the URL."""
    url = new_postgres_url()
    with recsql.connect(url, schema="recs") as db:
        db.load(RATINGS)
        db.load_items(ITEMS)
        db.grant("APP")
        with recsql.connect(as_app(url), schema="recs") as app:
            yield db, app, url


@pytest.mark.parametrize("name", BUILT_IN)
def test_every_model_answers_as_it_does_for_the_owner(shop, name):
    db, app, _ = shop
    if len(db.sql("select 1 from pg_proc where proname = %s", [f"{name}_rank"])):
        assert_same_answers(db.model(name), app.model(name))
    assert_same_answers(db.model(name).fit(), app.model(name))


def test_what_the_role_cannot_do(shop):
    _, app, url = shop
    for refused in (app.rank_all, lambda: app.audience(1), lambda: app.model("item_knn", k=3)):
        with pytest.raises(recsql.RecsqlError, match="cannot read the ratings"):
            refused()
    for denied in (
        lambda: app.rank(1, where="item_id in (select item_id from recs.ratings)"),
        lambda: app.model("user_knn").explain(7, 2),
        lambda: app.sql("select * from user_means"),
        lambda: app.sql("select * from recs.popular_audience(1)"),
        app.status,
        lambda: app.rate(1, 1, 1),
    ):
        with pytest.raises(recsql.RecsqlError, match="permission denied"):
            denied()
    with pytest.raises(recsql.RecsqlError):
        app.grant("app")
    printed = (run_cli("rank", each, "--user", 7).stdout for each in (as_app(url), url))
    assert_same(*(pd.read_csv(io.StringIO(text)) for text in printed))


def test_a_grant_outlasts_a_reload_with_other_ids(postgres_url):
    with recsql.connect(postgres_url) as db:
        db.grant("app")
        with recsql.connect(as_app(postgres_url), read_only=True) as app:
            db.load(random_ratings(2, items=14, text=True), replace=True)
            db.load_items(ITEMS.assign(item_id=ITEMS["item_id"].map(text_id)), replace=True)
            named = db.model("item_knn", name="mine", k=3).fit()
            assert_same_answers(named, app.model("mine"), text_id)


@pytest.mark.parametrize("reads_source", [False, True])
def test_a_grant_after_use(postgres_url, reads_source):
    with recsql.connect(postgres_url) as db:
        db.load(RATINGS)
        db.load_items(ITEMS)
        db.sql(f"grant select on {'ratings, items' if reads_source else 'items'} to app")
    with recsql.connect(postgres_url, schema="recs") as db:
        db.use("public.ratings", items="public.items").grant("app")
        with recsql.connect(as_app(postgres_url), schema="recs") as app:
            assert_same(app.rank(7), db.rank(7))
            fitted = db.model("rp3beta").fit()
            assert_same_answers(fitted, app.model("rp3beta"), reads_ratings=reads_source)
        db.uninstall()
