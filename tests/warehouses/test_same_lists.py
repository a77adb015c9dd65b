"""PostgreSQL and Spark give DuckDB's lists on ML-100K."""

import pytest

import recsql
from recsql.models import BUILT_IN, DEFAULT_PREDICTOR, DEFAULT_RANKER
from tests.support import NEED_FIT, ml_100k, with_text_ids
from tests.warehouses.places import ENGINES, assert_lists, reference

pytestmark = pytest.mark.parametrize("place", ENGINES[1:], indirect=True)
DEFAULTS = {DEFAULT_RANKER, DEFAULT_PREDICTOR}


@pytest.mark.usefixtures("full_size")
@pytest.mark.parametrize("model", sorted(DEFAULTS))
def test_default_models_for_everyone(place, movies, model):
    ratings, expected = movies("text", model)
    with recsql.connect(place.target, schema=f"{place.schema}_recs") as db:
        chosen = db.use(place.put("reviews", ratings)).model(model)
        if model == DEFAULT_RANKER:
            chosen.fit()  # which learns its weights
        assert_lists(chosen.rank_all(), expected)


@pytest.mark.parametrize("ids", ["integer", "text"])
def test_other_models_and_ids_on_the_first_rows(place, data, ids):
    ratings, names = ml_100k(data)[:4000], BUILT_IN.keys() - NEED_FIT - {"vector_knn"}
    if ids == "text":
        ratings, names = with_text_ids(ratings), names - DEFAULTS
    items = ratings[["item_id"]].drop_duplicates(ignore_index=True)
    items["title"] = [f"part{i % 7} genre{i % 31} year{i % 53}" for i in items.index]
    expected, users = reference(ratings, items), ratings["user_id"].unique()[:40]
    with recsql.connect(place.target, schema=f"{place.schema}_recs") as db:
        db.use(place.put("reviews", ratings), items=place.put("things", items))
        for name in sorted(names):
            assert_lists(*(on.model(name).rank_all(users=users) for on in (db, expected)))
