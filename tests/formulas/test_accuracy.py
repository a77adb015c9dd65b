"""Accuracy on public data with default settings, and agreement with Surprise."""

import numpy as np
import pytest

import recsql
from benchmarks import accuracy, datasets
from tests.support import missing

pytestmark = pytest.mark.usefixtures("data")


def test_simplified_slope_one_has_surprises_rmse():
    """For an item that training lacks, Surprise gives the global mean and we the user's."""
    ours, with_its_fallback = [], []
    for train, test in datasets.folds(datasets.read("ml-100k")):
        with recsql.connect() as db:
            db.load(train)
            scores = db.model("slope_one", variant="simplified").predict_many(test)["score"]
        seen = test["item_id"].isin(train["item_id"])
        ours.append(datasets.rmse(scores, test))
        with_its_fallback.append(datasets.rmse(scores.where(seen, train["rating"].mean()), test))
    assert np.mean(with_its_fallback) == pytest.approx(0.9470, abs=0.0005)
    assert np.mean(ours) < np.mean(with_its_fallback)


@pytest.mark.parametrize("name", accuracy.RATED)
def test_the_default_predictor(name):
    found = accuracy.rmse(name, {"residual_knn": {}, "baseline": {}})
    assert found["residual_knn"] < found["baseline"]
    assert found["residual_knn"] <= {"ml-100k": 0.912, "ml-1m": 0.847}.get(name, 2)


@pytest.mark.parametrize(
    ("protocol", "floors"),
    [
        ("ml-100k future", {"auto": 0.24}),
        ("movietweetings future", {"auto": 0.11}),
        ("online-retail future", {"auto": 0.145}),
        ("online-retail repeats", {"auto": 0.375}),
        ("beauty next", {"auto": 0.064}),
        ("sports next", {"auto": 0.039}),
        ("ml-1m random", {"auto": 0.35, "rp3beta": 0.355, "ease": 0.38}),
        ("lastfm random", {"auto": 0.22, "rp3beta": 0.22}),
    ],
)
def test_rankers(protocol, floors):
    found = accuracy.ndcg(protocol, floors)
    assert {model: score for model, score in found.items() if score < floors[model]} == {}


def test_new_movies_are_ranked_by_their_text():
    by_text, by_chance = accuracy.cold_start()
    assert by_text >= 5 * by_chance


@pytest.fixture(scope="module")
def first_fold(data):
    try:
        import surprise
    except ImportError:
        missing("this comparison needs scikit-surprise")
    train, test = datasets.folds(datasets.read("ml-100k"))[0]
    # Surprise breaks ties by load order and we by id. The published u1.base is in id order.
    train = train.sort_values(["user_id", "item_id"])
    with recsql.connect() as db:
        db.load(train)
        yield (
            surprise,
            surprise.Dataset.load_from_df(train, surprise.Reader()).build_full_trainset(),
            db,
            test,
        )


CENTERS = {
    "none": "KNNBasic",
    "mean": "KNNWithMeans",
    "zscore": "KNNWithZScore",
    "baseline": "KNNBaseline",
}


@pytest.mark.parametrize("center", CENTERS)
@pytest.mark.parametrize("similarity", ["cosine", "pearson", "msd", "pearson_baseline"])
@pytest.mark.parametrize("model", ["item_knn", "user_knn"])
def test_knn_equals_surprise(first_fold, model, similarity, center):
    surprise, trainset, db, test = first_fold
    support = 1 if center in ("none", "baseline") else 3
    options = {"name": similarity, "user_based": model == "user_knn", "min_support": support}
    peer = getattr(surprise, CENTERS[center])(sim_options=options, verbose=False).fit(trainset)
    theirs = np.array([p.est for p in peer.test(list(test.itertuples(index=False)))])
    ours = db.model(model, similarity=similarity, center=center, min_support=support).predict_many(
        test
    )

    def is_tied(user, item):
        one, others = peer.switch(trainset.to_inner_uid(user), trainset.to_inner_iid(item))
        near = np.sort(peer.sim[one, [other for other, _ in peer.yr[others]]])[::-1]
        return len(near) > 40 and near[39] - near[40] < 1e-8

    differing = ours[(ours["source"] == "model") & (abs(ours["score"] - theirs) > 1e-6)]
    assert all(map(is_tied, differing["user_id"], differing["item_id"]))
    scored = (ours["source"] == "model").to_numpy()
    assert scored.mean() > 0.97
    # On the other rows the two libraries have different fallbacks.
    assert datasets.rmse(ours["score"][scored], test[scored]) == pytest.approx(
        datasets.rmse(theirs[scored], test[scored]), abs=0.001
    )
    assert datasets.rmse(ours["score"], test) < datasets.rmse(theirs, test) + 0.001
