import pandas as pd
import pytest

import recsql
from recsql import RecsqlError
from recsql.evaluation.comparison import unfitted
from recsql.evaluation.protocol import Protocol
from recsql.evaluation.splits import Splitter
from recsql.jobs.runner import Runner
from tests.support import assert_same, with_text_ids


def folds(db, **options):
    """Each fold's training ratings, training events and test rows."""
    installation = db.installation
    engine, catalog = installation.engine, installation.state().catalog
    with Runner(engine, installation.progress).job() as job:
        splitter = Splitter(
            job, catalog, unfitted(installation, "popular"), Protocol.checked(**options)
        )
        return [
            [
                job.engine.frame(fold.truth.render(name))
                for name in ("ratings", "events", "test_rows")
            ]
            for fold in splitter.folds()
        ]


def pairs(frame):
    return set(zip(frame.user_id, frame.item_id, strict=True))


def test_a_random_split_parts_the_rows_by_its_seed(rated, rows):
    ((train, _, test),) = folds(rated, split="random", test_size=0.3)
    assert pairs(train) == pairs(rows) - pairs(test)
    assert len(test) / len(rows) == pytest.approx(0.3, abs=0.06)
    assert pairs(folds(rated, split="random", test_size=0.3)[0][2]) == pairs(test)
    assert pairs(folds(rated, test_size=0.3, seed=1)[0][2]) != pairs(test)


def test_kfold_tests_every_row_once(rated, rows):
    parts = folds(rated, split="kfold", folds=3)
    tested = pd.concat([test for *_, test in parts])
    assert (len(parts), len(tested), pairs(tested)) == (3, len(rows), pairs(rows))
    assert all(pairs(train) == pairs(rows) - pairs(test) for train, _, test in parts)


def test_kfold_pools_the_errors_of_its_folds(rated, rows):
    tests = [test for *_, test in folds(rated, split="kfold", folds=2)]
    errors = sum(len(test) * rated.evaluate("baseline", test=test).mae[0] for test in tests)
    pooled = rated.evaluate("baseline", split="kfold", folds=2).mae[0]
    assert pooled == pytest.approx(errors / len(rows))


def test_a_time_split_tests_the_newest_rows(rated, rows):
    assert pairs(folds(rated, split="time")[0][2]) == pairs(rows.tail(len(rows) // 5))
    ((_, _, test),) = folds(rated, split="time", cutoff="2024-01-10T02:00+02:00")
    assert pairs(test) == pairs(rows[rows.rated_at >= "2024-01-10"])


def test_last_spares_the_users_who_have_nothing_else(rated, rows):
    enough = rows[rows.groupby("user_id").item_id.transform("size") > 2]
    assert len(enough) < len(rows)
    assert pairs(folds(rated, split="last", last=2)[0][2]) == pairs(
        enough.groupby("user_id").tail(2)
    )


@pytest.mark.parametrize("columns", ["timed", "untimed", "rated"])
def test_last_holds_out_whole_baskets(db, orders, columns):
    given = {
        "timed": orders,
        "untimed": orders.drop(columns="timestamp"),
        "rated": orders.assign(rating=orders.item_id % 5),
    }
    db.load(given[columns], basket="order_id")
    earlier, last = orders[orders.order_id < 11], orders[orders.order_id == 11]
    ((train, events, test),) = folds(db, split="last")
    assert set(events.basket_id.dropna()) == {"8", "9", "10"}
    assert pairs(train) == pairs(earlier)
    assert pairs(test) == pairs(last) - pairs(earlier)
    assert pairs(folds(db, split="last", repeats=True)[0][2]) == pairs(last)


def test_a_random_split_keeps_pairs_whole_or_with_repeats_baskets(db, orders):
    db.load(orders, basket="order_id")
    ((train, events, test),) = folds(db, split="random")
    assert pairs(test) == pairs(orders) - pairs(train)
    assert len(events) == len(orders.merge(train[["user_id", "item_id"]]))
    ((train, events, test),) = folds(db, split="random", repeats=True)
    assert set(events.groupby(["user_id", "basket_id"]).size()) == {3}
    assert train.quantity.sum() == len(events) < len(orders)


def test_buy_again_wins_only_when_repeats_count(db, orders):
    db.load(orders, basket="order_id")
    counted = db.evaluate("buy_again", split="last", repeats=True, n=1).set_index("model")
    assert counted.precision["buy_again"] == 1
    assert counted.ndcg_gain_low["buy_again"] > 0
    with pytest.warns(recsql.RecsqlWarning, match="repeats=True"):
        assert db.evaluate("buy_again", split="last").ndcg_gain[0] == 0


def test_a_test_file_may_have_unknown_ids_and_its_own_columns(rated, rows, tmp_path):
    user, item = rows.user_id[0], rows.item_id[0]
    path = tmp_path / "test.csv"
    path.write_text(f"a,b,c\n{user},{item},1\nnew,{item},2\n{user},x,3\n")
    with pytest.raises(RecsqlError, match="test_options"):
        folds(rated, test=path)
    how = {"test": path, "test_options": {"user": "a", "item": "b", "rating": "c"}}
    ((train, _, test),) = folds(rated, **how)
    assert (pairs(rows) - pairs(train), len(test)) == ({(user, item)}, 3)
    assert pairs(folds(rated, repeats=True, **how)[0][0]) == pairs(train)


@pytest.mark.parametrize("baskets", [{}, {"basket": "order_id"}], ids=["times", "baskets"])
def test_stored_test_rows_do_not_train_when_repeats_count(db, orders, baskets):
    last = orders.order_id == orders.order_id.max()
    how = {"test": orders[last], "test_options": baskets, "repeats": True}
    scores = []
    for stored in (orders[~last], orders):
        db.load(stored, implicit=True, replace=True, **baskets)
        scores.append(db.evaluate(["buy_again", "rp3beta"], **how).ndcg.tolist())
    assert scores[0] == pytest.approx(scores[1])


def test_held_out_ratings_do_not_stretch_the_scale(db):
    rows = [(1, 1, 2), (1, 2, 5), (2, 1, 3), (2, 2, 2), (2, 3, 5), (3, 1, 4), (3, 3, 3), (1, 3, 90)]
    frame = pd.DataFrame(rows, columns=["user_id", "item_id", "rating"])
    db.load(frame.head(7))
    db.sql("insert into ratings (user_id, item_id, rating) values (1, 3, 90)")
    plain = db.model("slope_one", name="plain", variant="plain").fit()
    assert db.evaluate(plain, test=frame.tail(1)).mae[0] == 85  # 5.25, clipped to 5


@pytest.mark.parametrize(
    "options",
    [
        {"split": "kfold", "folds": 2, "task": "ranking"},
        {"split": "time", "liked": 4},
        {"split": "last", "last": 2},
        {"repeats": True},
        {"test": "the first rows"},
    ],
    ids=lambda options: str(next(iter(options.values()))),
)
def test_postgres_equals_duckdb(db, postgres_url, rows, options):
    rows = with_text_ids(rows).assign(rated_at=rows.rated_at.dt.floor("3D"))
    options = options | ({"test": rows.head(60)} if "test" in options else {})
    db.load(rows)
    with recsql.connect(postgres_url) as other:
        other.load(rows)
        results = [each.evaluate(**options).drop(columns="seconds") for each in (db, other)]
    assert_same(*results)


def test_a_used_table_gives_what_loading_it_does(db, store, orders):
    db.load(orders, basket="order_id")
    lines = ", ".join(f"({u}, {i}, {o}, timestamp '{t}')" for u, i, o, t in orders.values)
    store.sql(f"create table sales as select * from (values {lines}) as t (u, i, o, at_time)")
    store.use("sales", user="u", item="i", basket="o", time="at_time")
    options = {"models": ["cooccurrence", "buy_again"], "split": "last", "repeats": True}
    assert_same(*(each.evaluate(**options).drop(columns="seconds") for each in (db, store)))
