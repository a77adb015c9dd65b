"""What every model promises, on every engine. The reference is the live model on DuckDB."""

import math

import pandas as pd
import pytest

import recsql
from recsql.models import BUILT_IN
from tests.contract.conftest import NOT_ON_SPARK
from tests.support import NEED_FIT, assert_same, random_ratings, text_id

RATINGS = random_ratings(7, users=18, items=16, density=0.4, text=True)
WORDS = ["red", "green", "blue", "Café", "soft", "hard", "long"]
ITEMS = pd.DataFrame(
    {
        "item_id": [text_id(number) for number in range(16)],
        "title": [f"{WORDS[number % 7]} {WORDS[number % 3]} thing{number}" for number in range(16)],
        "shelf": [number % 3 for number in range(16)],
        "embedding": [[1.0, math.sin(number), math.cos(number * 2)] for number in range(16)],
    }
)
USER, ITEM = text_id(5), text_id(3)
HISTORY = dict(RATINGS[RATINGS["user_id"] == USER][["item_id", "rating"]].to_numpy())
NEW_ITEM = next(item for item in ITEMS["item_id"] if item not in HISTORY)
PAIRS = pd.DataFrame(
    [
        (u, i)
        for u in [*RATINGS["user_id"].unique(), "nobody"]
        for i in [*ITEMS["item_id"], "nothing"]
    ],
    columns=["user_id", "item_id"],
)
REASON = ["because_item_id", "because"]
WITHOUT_SIMILAR = ("baseline", "slope_one", "user_knn", "popular", "trending", "buy_again", "blend")
ENGINES = ["duckdb", "postgres", pytest.param("spark", marks=pytest.mark.xdist_group("spark"))]


def loaded(target):
    db = recsql.connect(target)
    db.load(RATINGS)
    db.load_items(ITEMS)
    return db


@pytest.fixture(scope="module")
def reference():
    with loaded(None) as db:
        for name in NEED_FIT:
            db.model(name).fit()
        yield db


@pytest.fixture(scope="module", params=ENGINES)
def database(request):
    if request.param == "spark":
        spark = request.getfixturevalue("spark")
        spark.createDataFrame(RATINGS).write.saveAsTable("contract_ratings", mode="overwrite")
        spark.createDataFrame(ITEMS).write.saveAsTable("contract_items", mode="overwrite")
        db = recsql.connect(spark, schema="contract").use(
            "contract_ratings", items="contract_items"
        )
    else:
        db = loaded(
            request.getfixturevalue("new_postgres_url")() if request.param == "postgres" else None
        )
    with db:
        yield db


@pytest.fixture(scope="module", params=BUILT_IN)
def name(request):
    return request.param


def refuses(database, name):
    return name in NOT_ON_SPARK and database.installation.engine.dialect.family == "spark"


@pytest.fixture(scope="module")
def model(database, name):
    return database.model(name).fit()


@pytest.fixture(scope="module")
def expected(database, reference, name):
    if name == "auto" and database.installation.engine.dialect.family == "spark":
        return reference.model(name, columns=["title"])  # Spark compares no vectors.
    return reference.model(name)


def test_predict_many_keeps_rows_and_order(model, expected):
    pairs = pd.concat([PAIRS, PAIRS.head(3)]).sample(frac=1, random_state=0).assign(note="mine")
    found = model.predict_many(pairs)
    pd.testing.assert_frame_equal(found[pairs.columns], pairs)
    one_by_one = pd.concat(
        [expected.predict_many(pairs[at : at + 150]) for at in range(0, len(pairs), 150)]
    )
    assert_same(found, one_by_one)
    assert "model" in set(found["source"])
    assert "model" not in set(found[found["item_id"] == "nothing"]["source"])


def test_lists(model, expected):
    lists = model.rank_all(6)
    assert_same(lists, expected.rank_all(6))
    assert set(lists["user_id"]) == set(RATINGS["user_id"])
    own = lists[lists["user_id"] == USER].drop(columns="user_id")
    assert own["rank"].tolist() == [1, 2, 3, 4, 5, 6]
    assert_same(model.rank(USER, 3), own.head(3))
    assert bool(set(own["item_id"]) & set(HISTORY)) == (model.name == "buy_again")
    filled = lists[lists["source"] == "popular"]
    assert filled["score"].isna().all() and (filled["support"] == 0).all()


def test_unknown_user_gets_popular_items(model, reference):
    counts = (RATINGS["rating"] > 2).groupby(RATINGS["item_id"]).sum()
    popular = sorted(counts.index, key=lambda item: (-counts[item], item.encode()))
    if model.name in ("auto", "trending"):
        popular = reference.model("trending").rank(n=4)["item_id"].tolist()
    assert model.rank("nobody", 4)["item_id"].tolist() == popular[:4]


def test_explanation_adds_up(model, expected):
    item = expected.rank(USER, 1)["item_id"][0]
    parts, prediction = model.explain(USER, item), model.predict(USER, item)
    assert math.isclose(parts["contribution"].sum(), prediction.raw_score, abs_tol=1e-9)
    assert prediction.source == "model"
    assert_same(parts, expected.explain(USER, item))


def test_filters_apply_before_the_cut(model, expected):
    everything = expected.rank(USER, 99, include_rated=True).merge(ITEMS[["item_id", "shelf"]])
    counts = RATINGS["item_id"].value_counts()
    offered, barred = list(ITEMS["item_id"][1:]), everything["item_id"][0]
    kept = everything[
        (everything["shelf"] < 2)
        & everything["item_id"].isin(offered)
        & (everything["item_id"] != barred)
        & (everything["item_id"].map(counts) >= 6)
    ]
    wanted = kept.groupby("shelf").head(2)["item_id"].tolist()[:3]
    options = {
        "where": "shelf < 2",
        "candidates": offered,
        "exclude": [barred],
        "min_ratings": 6,
        "include_rated": True,
        "max_per": ("shelf", 2),
    }
    assert len(wanted) == 3
    assert model.rank_all(3, users=[USER], **options)["item_id"].tolist() == wanted
    assert model.rank(USER, 3, **options)["item_id"].tolist() == wanted


def test_a_later_page_with_reasons(model, expected):
    lists = model.rank_all(3, offset=1, reasons=True)
    assert_same(lists.drop(columns=REASON), expected.rank_all(4).query("rank > 1"))
    own = lists[lists["user_id"] == USER].drop(columns="user_id")
    assert_same(own, expected.rank(USER, 3, offset=1, reasons=True))
    assert lists["because"].notna().all()
    assert not set(lists["because"]) & set(RATINGS["user_id"])
    first = own.iloc[0]
    terms = expected.explain(USER, first["item_id"]).query("kind not in ('user', 'factor')")
    liked = terms[terms["other_id"].map(HISTORY).astype(float) > 2]
    shares = liked.groupby("other_id")["contribution"].sum().round(9)
    if shares.max() > 0:
        assert shares[first["because_item_id"]] == shares.max()
        assert first["because"].startswith("because you ")
    else:
        assert pd.isna(first["because_item_id"])


def test_audience(model, expected):
    users = RATINGS["user_id"].unique()
    owners = set(RATINGS[RATINGS["item_id"] == ITEM]["user_id"])
    scores = expected.predict_many([(user, ITEM) for user in users if user not in owners])
    scores = scores.query("source == 'model' and raw_score > 0")
    best = sorted(scores.itertuples(), key=lambda r: (-round(r.raw_score, 9), r.user_id.encode()))
    found = model.audience(ITEM, 4, include_rated=False)
    assert found["user_id"].tolist() == [row.user_id for row in best[:4]]
    assert found["score"].tolist() == pytest.approx([row.score for row in best[:4]])
    assert len(found) or model.name == "buy_again"


def test_similar_all(model, expected):
    if model.name in WITHOUT_SIMILAR:
        with pytest.raises(recsql.RecsqlError, match="no similar items"):
            model.similar_all()
        return
    item = expected.similar_all(99).sort_values(["rank", "item_id"])["item_id"].iloc[-1]
    everything = expected.similar(item, 99).merge(ITEMS[["item_id", "shelf"]])
    barred = everything["item_id"][0]
    kept = everything.query("shelf < 2 and item_id != @barred").groupby("shelf").head(2)
    options = {"where": "shelf < 2", "exclude": [barred], "max_per": ("shelf", 2), "offset": 1}
    own = model.similar_all(2, **options).query("item_id == @item").drop(columns="item_id")
    assert own["other_item_id"].tolist() == kept["item_id"].tolist()[1:3] != []
    own = own.rename(columns={"other_item_id": "item_id"})
    assert_same(own, expected.similar(item, 2, **options))


def test_history_stands_in_for_stored_ratings(model, expected):
    assert_same(model.rank(USER, 5, history=HISTORY), expected.rank(USER, 5))


@pytest.mark.parametrize("database", ENGINES[:2], indirect=True)
class TestWithStoredFunctions:
    def test_empty_input(self, model):
        assert model.predict_many(PAIRS.head(0)).empty
        assert model.rank_all(users=[]).empty
        assert model.rank(USER, candidates=[]).empty

    def test_a_candidate_never_vanishes(self, model):
        offered = ["unheard of", NEW_ITEM]
        found = model.rank(USER, candidates=offered, reasons=True).set_index("item_id")
        assert sorted(found.index) == sorted(offered)
        assert found["because"]["unheard of"] == "new"
        assert model.rank_all(users=[USER], candidates=offered)["item_id"].tolist() == [
            *found.index
        ]

    def test_functions_agree_with_python(self, database, model):
        name = model.name
        assert_same(
            database.sql(f"select * from {name}_rank('{USER}', n := 4)"),
            model.rank(USER, 4).drop(columns="title"),
        )
        pair = f"('{USER}', '{NEW_ITEM}')"
        assert_same(
            database.sql(f"select * from {name}_predict{pair}").fillna(math.nan),
            model.predict_many([(USER, NEW_ITEM)]),
        )
        parts = database.sql(f"select * from {name}_explain{pair}")
        assert parts["kind"].tolist() == model.explain(USER, NEW_ITEM)["kind"].tolist()
        scored = model.rank(USER, 99).query("source == 'model'")
        found = database.sql(f"select item_id, raw_score from {name}_scores('{USER}')")
        assert dict(found.to_numpy()) == pytest.approx(dict(scored[found.columns].to_numpy()))

    def test_list_functions(self, database, model):
        offered, barred = ["unheard of", *ITEMS["item_id"][:9]], [NEW_ITEM]
        chosen = {"candidates": offered, "exclude": barred}
        choice = f"n := 9, candidates := array{offered}, exclude := array{barred}"
        cart = f"array{[*HISTORY]}, array{[*HISTORY.values()]}"
        for call, wanted in (
            (f"rank_for({cart}, {choice})", model.rank(n=9, history=HISTORY, **chosen)),
            (f"reasons('{USER}', {choice})", model.rank(USER, 9, reasons=True, **chosen)),
            (f"rank_again('{USER}')", model.rank(USER, include_rated=True)),
            (f"audience('{ITEM}', n := 3)", model.audience(ITEM, 3)),
        ):
            found = database.sql(f"select * from {model.name}_{call}").fillna(math.nan)
            assert_same(found, wanted.drop(columns="title", errors="ignore"))

    def test_functions_under_lateral(self, database, model):
        found = database.sql(
            "select people.user_id, r.* from (select distinct user_id, 4 as rank from ratings) "
            f"as people, lateral {model.name}_rank(user_id, n := rank) as r"
        )
        lists = model.rank_all(4).drop(columns="title")
        assert_same(*(frame.sort_values(["user_id", "rank"]) for frame in (found, lists)))
        found = database.sql(
            "select p.* from (select user_id, item_id from ratings) as asked, "
            f"lateral {model.name}_predict(user_id, item_id) as p"
        )
        assert len(found) == len(RATINGS)
        assert_same(found, model.predict_many(found[["user_id", "item_id"]]))

    def test_similar(self, database, model, expected):
        if model.name in WITHOUT_SIMILAR:
            with pytest.raises(recsql.RecsqlError, match="no similar items"):
                model.similar(ITEM)
            return
        found = model.similar(ITEM, 3)
        assert found["rank"].tolist() == [1, 2, 3]
        assert ITEM not in set(found["item_id"])
        assert_same(found, expected.similar(ITEM, 3))
        in_sql = database.sql(f"select * from {model.name}_similar('{ITEM}', n := 3)")
        assert_same(in_sql, found.drop(columns="title"))
        assert model.similar("nothing").empty

    def test_many_visitors(self, model):
        lists = model.rank_all(4, users=[USER, "guest"], history={"guest": HISTORY})
        guest, stored = (
            lists[lists["user_id"] == u].drop(columns="user_id") for u in ("guest", USER)
        )
        assert_same(guest, model.rank(n=4, history=HISTORY))
        assert_same(stored, model.rank(USER, 4))


@pytest.mark.parametrize("database", ENGINES, indirect=True)
def test_live_equals_fitted(database, name, expected):
    if name in NEED_FIT or refuses(database, name):
        cause = "only on DuckDB and PostgreSQL" if refuses(database, name) else "fitted first"
        with pytest.raises(recsql.RecsqlError, match=cause):
            database.model(name, **expected.settings).rank(USER)
        return
    live = database.model(
        name, **{"half_life": None} if "half_life" in expected.settings else expected.settings
    )
    assert not live.fitted
    assert_same(live.rank(USER, 6), expected.rank(USER, 6))
    assert_same(live.fit().rank(USER, 6), expected.rank(USER, 6))
