"""TF-IDF, text_knn and the classifier, held against scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.naive_bayes import BernoulliNB

import recsql
from recsql.cli.demo import SAMPLE
from tests.support import run_cli

BOOKS = pd.read_csv(SAMPLE / "books.csv")
MOODS = pd.DataFrame(
    {
        "text": [
            "Loved it, LOVED it",
            "a lovely café",
            "Привет мир, loved",
            "win cash now",
            "cash prizes",
            None,
            "it's 2½ ok",
        ],
        "label": ["ham", "ham", "ham", "spam", "spam", "ham", "other"],
    }
)


def weights(db, name):
    found = db.sql(f"select * from {name}_tfidf").pivot(index="id", columns="term", values="weight")
    return found.fillna(0)


def assert_same_weights(found, texts, **options):
    vectorizer = TfidfVectorizer(**options)
    expected = vectorizer.fit_transform(texts).toarray()
    assert sorted(found.columns) == list(vectorizer.get_feature_names_out())
    found = found.reindex(index=range(len(texts)), columns=sorted(found.columns), fill_value=0)
    np.testing.assert_allclose(found, expected, atol=1e-12)


def assert_same_labels(classifier, train, texts, **options):
    vectorizer = TfidfVectorizer(**options)
    model = BernoulliNB().fit(vectorizer.fit_transform(train["text"].fillna("")), train["label"])
    found, features = classifier.predict(texts), vectorizer.transform(texts)
    assert found["label"].tolist() == list(model.predict(features))
    np.testing.assert_allclose(
        found["probability"], model.predict_proba(features).max(1), atol=1e-9
    )


def with_texts(db, texts):
    db.load_items(pd.DataFrame({"item_id": range(len(texts)), "title": list(texts)}))


def test_tfidf_views(store):
    with_texts(store, MOODS["text"])
    assert store.tfidf("words", "items", id="item_id", text="title") == [
        "words_tokens",
        "words_terms",
        "words_tfidf",
    ]
    assert_same_weights(weights(store, "words"), MOODS["text"].fillna(""))
    store.tfidf("words", "items", id="item_id", text="title", stem="english", min_df=3)
    assert store.sql("select term, df from words_terms").to_numpy().tolist() == [["love", 3]]


def test_words_keep_their_marks_and_need_no_spaces(store):
    with_texts(store, ["हिन्दी भाषा", "東京都の天気", "京都の寺", "猫"])
    store.tfidf("words", "items", id="item_id", text="title")
    assert "हिन्दी" in set(store.sql("select term from words_terms")["term"])
    assert store.model("text_knn").similar(1)["item_id"].tolist() == [2]
    assert store.model("text_knn", ngrams=2).similar(1)[
        ["item_id", "support"]
    ].to_numpy().tolist() == [[2, 2]]


def test_classifier(store):
    classifier = store.classifier("mood", MOODS)
    assert_same_labels(classifier, MOODS, ["cash cash", "CAFÉ", "", "unheard of", "привет"])
    in_sql = store.sql(
        "select c.* from (select 'win cash' as text) as t, lateral mood_classify(text) as c"
    )
    pd.testing.assert_frame_equal(in_sql, store.classifier("mood").predict("win cash"))
    assert classifier.predict([]).empty
    store.classifier("mood", MOODS.assign(label=MOODS["label"] == "spam"), stem="porter")
    assert classifier.predict(["prize cash", "love"])["label"].tolist() == [True, False]
    store.drop_model("mood")
    with pytest.raises(recsql.RecsqlError, match="no classifier"):
        classifier.vocabulary()


def test_use_a_view_without_the_spam(store):
    store.sql("create table reviews (customer int, product int, stars int, body text)")
    store.sql("insert into reviews values (1, 1, 4, 'loved it'), (2, 1, 1, 'win cash prizes now')")
    store.classifier("mood", MOODS)
    store.sql(
        "create view clean as select r.* from reviews as r, lateral mood_classify(r.body) as c "
        "where c.label <> 'spam'"
    )
    assert store.use("clean").sql("select mean_rating from item_means")["mean_rating"].tolist() == [
        4
    ]
    store.classifier("mood", MOODS.assign(label=MOODS["label"].map({"ham": "spam"}).fillna("ham")))
    assert store.sql("select mean_rating from item_means")["mean_rating"].tolist() == [1]


def test_classify_command(tmp_path):
    MOODS.to_csv(tmp_path / "m.csv", index=False)
    run_cli("classify", tmp_path / "a.duckdb", "mood", "--train", tmp_path / "m.csv")
    assert "\nspam," in run_cli("classify", tmp_path / "a.duckdb", "mood", "win cash").stdout
    assert (
        len(
            run_cli(
                "classify", tmp_path / "a.duckdb", "mood", "--file", tmp_path / "m.csv"
            ).stdout.splitlines()
        )
        == 8
    )


@pytest.mark.parametrize("max_pairs", [10**8, 1])
def test_text_knn_gives_whole_cosines(store, max_pairs):
    books = pd.concat(
        [BOOKS, BOOKS.assign(item_id=BOOKS["item_id"] + "2", title="Again")], ignore_index=True
    )
    books["description"] += " book"
    store.load_items(books)
    vectors = TfidfVectorizer().fit_transform(books["title"] + " " + books["description"])
    cosines = pd.Series((vectors @ vectors.T).toarray()[0], books["item_id"]).drop("last-orbit")
    model = store.model("text_knn", columns=["title", "description"], max_pairs=max_pairs).fit()
    found = model.similar("last-orbit", 4)
    assert found["similarity"].tolist() == pytest.approx(cosines.nlargest(4).tolist())
    assert found["similarity"].tolist() == pytest.approx(cosines[found["item_id"]].tolist())


def test_a_new_item_is_reached_by_its_text(db):
    db.load(SAMPLE / "ratings.csv")
    db.load_items(BOOKS)
    model = db.model("text_knn").fit()
    db.load_items(
        pd.DataFrame(
            [
                {
                    "item_id": "new",
                    "title": "Red Orbit",
                    "genre": "space",
                    "description": "A red planet",
                }
            ]
        )
    )
    with pytest.warns(recsql.RecsqlWarning, match="text_knn"):
        assert db.model("rp3beta").similar("new").empty
    assert db.similar("new")["item_id"][0] == "red-dust-colony"
    assert [m["model"] for m in db.status().models if m["stale"]] == ["text_knn"]
    assert model.fit().rank("ana", where="genre = 'space'")["item_id"][0] == "new"


def test_a_common_word_needs_no_room_for_every_pair(monkeypatch):
    monkeypatch.setattr("recsql.engines.duckdb.DuckDB.free_disk", lambda self: 10)
    with recsql.connect(memory_limit="200MB") as db:
        titles = [f"the word{n % 50} name{n}" for n in range(700)]
        db.load_items(pd.DataFrame({"item_id": range(700), "title": titles}))
        assert len(db.model("text_knn", k=5).fit().similar(0)) == 5


def test_sms_spam(store, data):
    rows = pd.read_csv(
        data / "sms-spam" / "spam.csv",
        encoding="latin-1",
        usecols=[0, 1],
        header=0,
        names=["label", "text"],
    )
    train = rows.iloc[np.loadtxt(data / "sms-spam" / "train_rows.txt", dtype=int)].reset_index(
        drop=True
    )
    test = rows.drop(np.loadtxt(data / "sms-spam" / "train_rows.txt", dtype=int))

    def accuracy(classifier, part):
        return (classifier.predict(part["text"])["label"] == part["label"]).mean()

    with_texts(store, train["text"])
    store.tfidf("sms", "items", id="item_id", text="title")
    found = weights(store, "sms")
    assert_same_weights(found, train["text"])
    assert len(found.columns) == 2312
    published = [0.223346777887, 0.334883227937, 0.360116069549, 0.514782102841, 0.665796698325]
    assert any(
        np.allclose(sorted(row[row > 0]), published, rtol=0, atol=1e-9)
        for row in found.to_numpy()
        if (row > 0).sum() == 5
    )
    plain = store.classifier("spam", train, min_df=3)
    assert len(plain.vocabulary()) == 501
    assert (accuracy(plain, train), accuracy(plain, test)) == pytest.approx(
        (0.974865, 0.970489), abs=1e-6
    )
    assert_same_labels(plain, train, test["text"], min_df=3)
    assert accuracy(store.classifier("stemmed", train, min_df=6, stem="porter"), test) >= 0.9705


def test_a_classifier_drops_its_own_objects_and_no_others(store):
    def tables():
        return set(store.sql("select table_name from information_schema.tables")["table_name"])

    store.rate(1, 1, 3)
    store.rate(2, 2, 3)
    store.model("popular").rank_all(into="mood_terms")
    before = tables()
    store.classifier("mood", MOODS, stem="porter")
    store.classifier("mood", MOODS)
    store.drop_model("mood")
    assert tables() == before
