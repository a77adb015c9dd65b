"""PostgreSQL and Spark give DuckDB's lists on ML-100K."""

import pytest

import recsql
from recsql.models import ALGORITHMS, DEFAULT_PREDICTOR, DEFAULT_RANKER
from tests.warehouses.places import ENGINES, assert_lists, reference

pytestmark = [
    pytest.mark.parametrize("place", ENGINES[1:], indirect=True),
    pytest.mark.parametrize("ids", ["integer", "text"]),
]


@pytest.mark.parametrize("model", [DEFAULT_RANKER, DEFAULT_PREDICTOR])
def test_default_models_for_everyone(place, movies, ids, model):
    ratings, expected = movies(ids, model)
    with recsql.connect(place.target, schema=f"{place.schema}_recs") as db:
        assert_lists(db.use(place.put("reviews", ratings)).model(model).rank_all(), expected)


def test_other_models_on_the_first_rows(place, movies, ids):
    ratings = movies(ids, DEFAULT_RANKER)[0][:4000]
    items = ratings[["item_id"]].drop_duplicates(ignore_index=True)
    items["title"] = [f"part{i % 7} genre{i % 31} year{i % 53}" for i in items.index]
    expected, users = reference(ratings, items), ratings["user_id"].unique()[:40]
    with recsql.connect(place.target, schema=f"{place.schema}_recs") as db:
        db.use(place.put("reviews", ratings), items=place.put("things", items))
        for name in sorted(ALGORITHMS.keys() - {DEFAULT_RANKER, DEFAULT_PREDICTOR, "ease"}):
            assert_lists(*(on.model(name).rank_all(users=users) for on in (db, expected)))
