import re

import pytest

import recsql
from recsql import RecsqlError
from recsql.jobs.products.product import Product
from tests.support import assert_same, new_database


@pytest.fixture
def sums(monkeypatch):
    """A list that gathers the sparse products that are set up for pairs of items."""
    made, start = [], Product.__init__

    def recorded(product, shape, *inputs):
        if shape.left.id == "item_id":
            made.append(product)
        start(product, shape, *inputs)

    monkeypatch.setattr(Product, "__init__", recorded)
    return made


@pytest.fixture(scope="module")
def shop(rows):
    with new_database() as database:
        database.load(rows)
        yield database


@pytest.mark.parametrize(
    ("name", "grid", "metric", "best"),
    [
        ("residual_knn", {"k": [1, 3], "shrinkage": [0]}, "rmse", min),
        ("rp3beta", {"k": [2, 5], "beta": [0.1]}, "ndcg", max),
        ("ease", {"regularization": [1, 30]}, "ndcg", max),
    ],
)
def test_the_stored_winner_scores_what_its_trial_did(shop, name, grid, metric, best):
    tuning = shop.tune(name, grid=grid)
    assert len(tuning.trials) == 3
    assert tuning.score == best(tuning.trials[metric])
    assert tuning.settings.items() <= shop.model(f"{name}_tuned").settings.items()
    assert f"Stored {name}_tuned with" in repr(tuning)
    last = shop.model(name, **{setting: values[-1] for setting, values in grid.items()})
    scores = shop.evaluate({"winner": tuning.model, "last": last})[metric]
    assert list(scores[:2]) == pytest.approx([tuning.score, tuning.trials[metric].iloc[-1]])


def test_the_default_search_starts_at_the_model_and_keeps_to_its_budget(shop):
    tuning = shop.tune(
        shop.model("rp3beta", beta=0.9, max_items=7), name="mine", trials=6, metric="map"
    )
    searched = tuning.trials[["beta", "alpha", "k", "k_in"]]
    assert (len(searched.drop_duplicates()), searched.beta[0]) == (6, 0.9)
    assert tuning.score == tuning.trials["map"].max()
    assert shop.model("mine").settings["max_items"] == 7


def test_a_search_ends_when_no_single_change_helps(shop):
    grid = {"user_damping": [1, 50, 500, 5000], "item_damping": [1, 50, 500, 5000]}
    tuning = shop.tune("baseline", grid=grid, trials=16, split="kfold", folds=2)
    assert len(tuning.trials) < 16
    for setting, other in (list(grid), list(grid)[::-1]):
        beside = tuning.trials[tuning.trials[other] == tuning.settings[other]]
        assert set(beside[setting]) >= set(grid[setting])
        assert beside.rmse.min() == tuning.score


@pytest.mark.parametrize(
    ("name", "grid", "times"),
    [
        ("residual_knn", {"gain": [1, 2]}, 1),
        ("item_knn", {"k": [1, 3]}, 1),
        ("rp3beta", {"k_in": [2, 5]}, 1),
        ("rp3beta", {"alpha": [0.1, 0.2]}, 3),
    ],
)
def test_pairs_are_summed_again_only_if_the_setting_changes_them(shop, sums, name, grid, times):
    shop.tune(name, grid=grid)
    assert len(sums) == times


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("popular", {}, "no default range"),
        ("buy_again", {}, "repeats=True"),
        ("rp3beta", {"metric": "rmse"}, "predicts no ratings"),
        ("rp3beta", {"metric": "coverage"}, "metric must be one of"),
        ("rp3beta", {"grid": {"depth": [1]}}, "no setting 'depth'"),
        ("rp3beta", {"grid": {"k": [0]}}, "k must be"),
        ("rp3beta", {"grid": {"k": []}}, "grid maps settings"),
        ("rp3beta", {"name": "ease"}, "built-in"),
        ("rp3beta", {"name": "a b"}, "cannot be a name"),
        ("rp3beta", {"trials": 0}, "trials must be"),
        ("rp3beta", {"report": "a.html"}, "no option 'report'"),
    ],
)
def test_mistakes_are_named(rated, model, options, message):
    with pytest.raises(RecsqlError, match=re.escape(message)):
        rated.tune(model, **options)


def test_postgres_tunes_as_duckdb_does(shop, postgres_url, rows):
    with recsql.connect(postgres_url) as other:
        other.load(rows)
        found = [each.tune("rp3beta", grid={"k": [2, 5]}).trials for each in (shop, other)]
    assert_same(*(trials.drop(columns="seconds") for trials in found))


def test_a_read_only_database_is_refused(rows, tmp_path):
    with recsql.connect(tmp_path / "shop.duckdb") as db:
        db.load(rows)
    with (
        recsql.connect(tmp_path / "shop.duckdb", read_only=True) as db,
        pytest.raises(RecsqlError, match="read-only"),
    ):
        db.tune("rp3beta")
