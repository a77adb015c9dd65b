"""Loading rows in several parts gives what loading them at once gives, or asks."""

import itertools
import random

import pandas as pd
import pytest

import recsql

DAY = pd.Timestamp(2023, 8, 14)
NEVER = pd.Timestamp(2199, 1, 1)


def stored(db):
    queries = (
        "select user_id, item_id, rating, rated_at, quantity from ratings",
        "select user_id, item_id, basket_id, rated_at, event, quantity from recsql_events",
    )
    return [sorted(db.rows(query).rows, key=repr) for query in queries]


def counts(db):
    rows = db.rows("select user_id, item_id, quantity from ratings").rows
    return {(user, item): count for user, item, count in rows}


def orders(*rows):
    return pd.DataFrame(rows, columns=["user", "item", "quantity", "time", "order"][: len(rows[0])])


def hour(number):
    return DAY + pd.Timedelta(hours=number)


def random_orders(chance, seed):
    """Few users and items, so that lines collide. No two rows are equal, since a row that comes
    again with its basket or time of day is by definition the same row."""
    choices = {"user": [1, 2], "item": [7, 8]}
    times = [[hour(5), hour(6), hour(30)], [hour(0), hour(24)], None][seed % 3]
    if times:
        choices["time"] = times
    if seed % 2:
        choices["order"] = ["a", "b"]
    if seed % 4 > 1:
        choices["event"] = ["view", "purchase"]
    lines = list(itertools.product(*choices.values()))
    picked = chance.sample(lines, min(len(lines), 7))
    picked += chance.sample(picked, chance.choice([0, 0, 1]))
    rows = pd.DataFrame(picked, columns=list(choices))
    return rows.assign(quantity=range(1, len(rows) + 1))


def split(chance, rows):
    cuts = [0, *sorted(chance.sample(range(1, len(rows)), 2)), len(rows)]
    return [rows.iloc[start:end] for start, end in itertools.pairwise(cuts)]


@pytest.mark.parametrize("seed", range(12))
def test_interactions_in_parts_equal_those_at_once_or_ask(db, seed):
    chance = random.Random(seed)
    rows = random_orders(chance, seed)
    options = {"implicit": True, "basket": "order" if "order" in rows else None}
    db.load(rows, **options)
    at_once = stored(db)
    for number, part in enumerate(split(chance, rows)):
        try:
            db.load(part, replace=number == 0, **options)
        except recsql.RecsqlError as question:
            assert 'counts="add"' in str(question)
            db.load(part, counts="add", **options)
    assert stored(db) == at_once


@pytest.mark.parametrize("duplicates", ["latest", "first"])
@pytest.mark.parametrize("seed", range(3))
def test_ratings_in_parts_equal_those_at_once(db, seed, duplicates):
    chance = random.Random(seed)
    times = [hour(1), hour(2), hour(3), None, NEVER]
    rows = pd.DataFrame(
        [(chance.randrange(12), 7, chance.randint(1, 5), chance.choice(times)) for _ in range(40)],
        columns=["user", "item", "rating", "time"],
    )
    query = "select user_id, rating from ratings order by user_id"
    db.load(rows, duplicates=duplicates)
    at_once = db.rows(query).rows
    for number, part in enumerate(split(chance, rows)):
        db.load(part, duplicates=duplicates, replace=number == 0)
    assert db.rows(query).rows == at_once


def test_a_basket_keeps_its_earlier_lines(store):
    evening = orders((1, 7, 1, hour(22), "s"), (1, 7, 1, hour(23), "s"))
    for part in (evening, orders((1, 7, 1, hour(25), "s")), evening):
        store.load(part, basket="order", implicit=True)
    assert counts(store) == {(1, 7): 3}


def test_an_equal_line_of_another_shop_is_asked_about(store):
    east, west = orders((1, 7, 1, DAY), (2, 8, 2, DAY)), orders((1, 7, 1, DAY), (3, 9, 1, DAY))
    store.load(east, implicit=True)
    with pytest.raises(recsql.RecsqlError, match="counts="):
        store.load(west, implicit=True)
    for _ in range(2):
        store.load(west, implicit=True, counts="add")
    assert counts(store) == {(1, 7): 2, (2, 8): 2, (3, 9): 1}


def test_exports_of_whole_days_may_overlap(store):
    rows = orders(*((user, 7, 1, hour(24 * day)) for day in range(3) for user in (1, 2)))
    store.load(rows[:4], implicit=True)
    store.rate(3, 7, time=hour(30))
    store.load(rows[2:], implicit=True)
    assert counts(store) == {(1, 7): 3, (2, 7): 3, (3, 7): 1}


def test_a_changed_line_is_a_correction_only_in_an_overlapping_export(store):
    options = {"basket": "order", "implicit": True}
    store.load(orders((1, 7, 1, hour(9), "a"), (2, 8, 1, hour(9), "b")), **options)
    store.load(orders((1, 7, 4, hour(9), "a"), (2, 8, 1, hour(9), "b")), **options)
    assert counts(store) == {(1, 7): 4, (2, 8): 1}
    rest = orders((1, 7, 2, hour(9), "a"))
    with pytest.raises(recsql.RecsqlError, match="counts="):
        store.load(rest, **options)
    for _ in range(2):
        store.load(rest, counts="add", **options)
    assert counts(store) == {(1, 7): 6, (2, 8): 1}


def test_a_time_far_in_the_future_is_no_time(store):
    rows = [(1, 7, 5, NEVER), (2, 7, 5, NEVER), (3, 7, 5, hour(1))]
    store.load(pd.DataFrame(rows, columns=["user", "item", "rating", "time"]))
    store.load(pd.DataFrame([(1, 7, 2, hour(2))], columns=["user", "item", "rating", "time"]))
    store.rate(2, 7, 3, time=hour(2))
    store.load(pd.DataFrame([(3, 7, 4)], columns=["user", "item", "rating"]))
    store.rate(4, 7, time=NEVER)
    store.rate(4, 7, time=hour(2))
    assert store.rows("select rating, rated_at from ratings order by user_id").rows == [
        (2, hour(2)),
        (3, hour(2)),
        (4, None),
        (None, hour(2)),
    ]
