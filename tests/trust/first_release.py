"""Run under a released version's code: fill a database, and print what it then answers."""

import json
import sys

import pandas as pd

import recsql

RATINGS = [(u, i, 1 + (u * i + u) % 5) for u in range(12) for i in range(9) if (u + 2 * i) % 3]
ORDERS = [
    (user, item, 2, f"2024-03-0{day} 10:00", f"{user}-{day}")
    for user in range(20, 24)
    for day, items in ((1, (1, 2)), (2, (1, 2)), (3, (5,)))
    for item in items
]
FITTED = ["rp3beta", "ease", "slope_one", "cooccurrence", "text_knn", "near"]


def orders():
    return pd.DataFrame(ORDERS, columns=["user", "item", "quantity", "date", "order"])


def fill_store(db):
    db.load(pd.DataFrame(RATINGS, columns=["user", "item", "rating"]), scale=(1, 5))
    db.load(orders(), implicit=True, basket="order")
    db.load(pd.DataFrame({"user": [30], "item": [1], "plays": [7]}), implicit=True)
    titles = [f"{colour} {thing}" for colour in ("red", "tan", "sky") for thing in ("a", "b", "c")]
    db.load_items(pd.DataFrame({"id": range(9), "title": titles, "price": range(9)}))
    db.model("item_knn", k=2, name="near")
    db.model("rp3beta", beta=0.1, name="unfitted")
    for name in FITTED:
        db.model(name).fit()
    if recsql.__version__ != "0.1.0":
        db.model("auto").fit()
    db.rank_all(2, into="picks")
    db.classifier("mood", pd.DataFrame({"text": ["so good", "so bad"], "label": ["up", "down"]}))
    db.tfidf("words", "kept.items", id="item_id", text="title")


def fill_guest(db):
    rows = ", ".join(map(str, RATINGS))
    db.sql(f"create table kept.reviews as select * from (values {rows}) as t (who, what, stars)")
    db.use("kept.reviews", user="who", item="what", rating="stars")
    db.model("ease").fit()


def contents(db, tables):
    return {
        name: sorted(map(str, db.sql(f"select * from {name}").to_numpy().tolist()))
        for name in tables
    }


if __name__ == "__main__":
    assert recsql.__version__ in ("0.1.0", "0.2.0")
    found = {}
    for target in sys.argv[1:]:
        with recsql.connect(target, schema="kept") as db:
            fill_store(db)
            found[target] = contents(db, ["ratings", "items", "picks", "item_means", "words_tfidf"])
        with recsql.connect(target, schema="guest") as db:
            fill_guest(db)
    print(json.dumps(found))
