"""Exported scripts, run by each engine's own client."""

import uuid

import pandas as pd
import pytest

from recsql.models import DEFAULT_RANKER
from recsql.state import list_tables
from tests.support import text_id
from tests.warehouses.places import (
    ENGINES,
    ScriptError,
    assert_lists,
    every_model,
    reference,
    shop,
    shop_events,
)


def lists(place):
    return place.read(place.schema, "recommendations")


@pytest.mark.usefixtures("full_size")
def test_ml_100k(place, movies):
    ratings, expected = movies("integer", DEFAULT_RANKER, exported=True)
    place.run(place.export(place.put("reviews", ratings), time="timestamp", time_unit="s"))
    found = lists(place)
    assert_lists(found, expected)
    assert tuple(found.columns) == list_tables.COLUMNS
    assert place.tables() == {"reviews", "recommendations"}


def test_every_model(place):
    ratings, items = shop()
    roles = {"time": "at", "basket": "order"}
    tables = {"table": place.put("reviews", ratings), "items": place.put("things", items)}
    place.run(place.export(**tables, **roles, model=list(every_model().items()), n=4))
    found, db = lists(place), reference(ratings, items, **roles)
    for name, settings in every_model().items():
        assert_lists(found[found["model"] == name], db.model(name, **settings).rank_all(4))


def test_a_rerun_replaces_all_lists_or_the_chosen_users(place):
    ratings = shop(text=False)[0]
    table, model = place.put("reviews", ratings), reference(ratings, time="none").model("popular")
    place.run(place.export(table, model="popular", n=3))
    first = lists(place)
    place.run(place.export(table, model="popular", n=2))
    assert lists(place)["generated_at"].min() > first["generated_at"].max()
    place.run(place.export(table, model="popular", n=1, users=[1, 2]))
    expected = model.rank_all(2).query("rank == 1 or user_id not in (1, 2)")
    assert_lists(lists(place), expected)
    assert place.tables() == {"reviews", "recommendations"}


def test_events_guests_and_returns(place):
    events, options, clean = shop_events()
    table = place.put("events", events)
    place.run(place.export(table, **options, model=["cooccurrence", "buy_again"]))
    for name, found in lists(place).groupby("model"):
        assert_lists(found, reference(clean, **options).model(name).rank_all())
    with pytest.raises(ScriptError, match="--event-weights: gift"):
        place.run(place.export(table, **options | {"event_weights": None}))


def test_reasons_and_similar_items(place):
    events, options, clean = shop_events()
    table, db = place.put("events", events), reference(clean, **options)
    page = {"n": 2, "offset": 1, "exclude": [text_id(2)]}
    picks = page | {"reasons": True, "exclude_events": ["purchase"]}
    place.run(place.export(table, **options, **picks, model="cooccurrence"))
    assert_lists(lists(place), db.model("cooccurrence").rank_all(**picks))
    place.run(place.export(table, **options, **page, similar=True))
    assert_lists(place.read(place.schema, "similar_items"), db.similar_all(**page))


def test_filters_and_awkward_names(place):
    ratings, items = shop()
    filters = {
        "users": [text_id(i) for i in range(1, 9)],
        "candidates": [*map(text_id, range(1, 11)), "o'clock\\ ${x}"],
        "exclude": [text_id(4)],
        "min_ratings": 2,
        "include_rated": True,
    }
    model = reference(ratings, items, time="at").model(DEFAULT_RANKER, columns="title")
    expected = model.rank_all(
        3, where="genre <> 'x' and title not like '%no2'", max_per=("genre", 2), **filters
    )
    names = {
        "user_id": 'The "User"',
        "item_id": "select",
        "rating": "It's `5`",
        "genre": "Group By",
    }
    # Spark's catalog takes only letters, digits and underscores in the name of a table or schema.
    spark = place.dialect.name == "spark"
    source, schema, into = (
        ("Order", "Select", "Table") if spark else ('Or"der s', "My 'R\"s", "A b")
    )
    script = place.export(
        place.put(source, ratings.rename(columns=names)),
        items=place.put("from", items.rename(columns=names)),
        **{role: names[f"{role}_id"] for role in ("user", "item")},
        rating=names["rating"],
        time="at",
        schema=schema,
        into=into,
        n=3,
        where=f"{place.dialect.quote('Group By')} <> 'x' and title not like '%no2'",
        max_per=("Group By", 2),
        **filters,
    )
    place.run(script)
    assert_lists(place.read(schema, into), expected)


def test_the_users_own_tables_are_unharmed(place):
    ratings, items = shop(text=False)
    theirs = {"ratings": ratings, "items": items, "recommendations": items.assign(model="mine")}
    for name, frame in theirs.items():
        place.put(name, frame)
    before = {name: place.read(place.schema, name) for name in theirs}
    source = {"table": f"{place.schema}.ratings", "items": f"{place.schema}.items"}
    with pytest.raises(ScriptError):  # On Spark, the next run removes a failed one's work tables.
        place.run(place.export(**source, model="popular", exclude=[3]))
    place.run(place.export(**source, model="popular", into="picks", exclude=[3]))
    expected = reference(ratings, items, time="none").model("popular").rank_all(exclude=[3])
    assert_lists(place.read(place.schema, "picks"), expected)
    assert place.tables() == {*theirs, "picks"}
    for name, frame in before.items():
        pd.testing.assert_frame_equal(place.read(place.schema, name), frame)


def test_a_failed_run_keeps_the_last_lists(place):
    ratings, items = shop()
    options = {"model": "popular", "duplicates": "error"}
    clean = place.put("clean", ratings.drop_duplicates(["user_id", "item_id"]))
    place.run(place.export(clean, **options))
    before = lists(place)
    for name, table in {"empty": clean, "nothing": place.put("things", items)}.items():
        source = table.replace('"', place.dialect.quote_mark)
        place.sql(f"create view {place.schema}.{name} as select * from {source} where false")
    failures = {
        "repeated ratings": {"table": place.put("reviews", ratings)},
        "absent": {"table": "absent"},
        "no usable rows": {"table": f"{place.schema}.empty"},
        "items is empty": {"table": clean, "items": f"{place.schema}.nothing", "where": "1 = 1"},
    }
    for message, source in failures.items():
        with pytest.raises(ScriptError, match=message):
            place.run(place.export(**source, **options))
    assert_lists(lists(place), before)


@pytest.mark.parametrize("place", ["postgres"], indirect=True)
def test_a_published_table_is_replaced_and_indexed_once(place):
    ratings = shop()[0]
    script = place.export(place.put("reviews", ratings), model="popular")
    place.publish_all_tables()
    place.run(script)
    place.run(script)
    assert_lists(lists(place), reference(ratings, time="none").model("popular").rank_all())
    indexes = place.sql("select indexdef from pg_indexes where tablename = 'recommendations'")
    assert indexes["indexdef"].str.endswith("(user_id, rank)").tolist() == [True]


@pytest.mark.parametrize("place", ENGINES[:2], indirect=True)
def test_uuid_ids_counts_and_numeric_times(place):
    ratings = shop(text=False)[0]
    for column in ("user_id", "item_id"):
        ratings[column] = [str(uuid.uuid5(uuid.NAMESPACE_OID, str(i))) for i in ratings[column]]
    place.put("texts", ratings.assign(at=ratings["at"].astype("int64") // 1000))
    place.sql(
        f"create view {place.schema}.orders as select cast(user_id as uuid) as user_id, "
        f'cast(item_id as uuid) as item_id, rating, "at" from {place.schema}.texts'
    )
    options = {"implicit": True, "rating": "rating", "time": "at"}
    models = [("rp3beta", {"half_life": 5}), "rp3beta"]
    place.run(place.export(f"{place.schema}.orders", **options, time_unit="ms", model=models))
    found, db = lists(place).groupby("model"), reference(ratings, **options)
    assert_lists(found.get_group("rp3beta"), db.model("rp3beta").rank_all())
    faded = db.model("rp3beta", half_life=5).rank_all()
    assert_lists(found.get_group("rp3beta:half_life=5.0"), faded)
