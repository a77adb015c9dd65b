"""Whatever a public call is given, it answers or raises a RecsqlError.

Calls and parameters are found by introspection. RECSQL_SEED picks other values to try.
"""

import copy
import inspect
import os
import pickle
import random
import warnings

import numpy as np
import pandas as pd
import pytest

import recsql
from recsql import export, reading
from recsql.evaluation.protocol import Protocol
from recsql.export.options import Options
from recsql.models import ALGORITHMS
from recsql.text.classifier import Classifier
from tests.support import new_database, random_ratings

SEED = os.environ.get("RECSQL_SEED", "0")
TRIES = int(os.environ.get("RECSQL_TRIES", "4"))
ODD = [
    *(None, True, -1, 0, 1252, 2.5, 10**30, float("nan"), float("inf"), 1j, b"x", object(), len),
    *("", " ", "false", "no such", "a\0b", "\ud800", "'\";--", "a.b.c.d"),
    *([], [[]], [None], [1, "x"], [[1, 2], [3]], (1, 2, 3), {}, {1: None}, {"a": []}, {1, 2}),
    *(np.zeros((2, 2)), np.array([1, 2]), np.array(1), np.int64(1), pd.NA, pd.NaT),
    *(pd.Index(["title"]), pd.Series([1.5]), pd.DataFrame(), pd.DataFrame({"a": [1]})),
]
RATINGS = random_ratings(0, users=8, items=6)
ITEMS = pd.DataFrame({"item_id": [1, 2, 3], "title": ["red pan", "red pot", "tan pot"]})
LABELLED = pd.DataFrame({"text": ["so good", "so bad"], "label": ["up", "down"]})
# A sound value for each parameter that has no default, or without which a call does little.
SOUND = {
    "user": 2,
    "item": 1,
    "items": [1, 2],
    "source": RATINGS,
    "query": "select 1",
    "algorithm_or_name": "text_knn",
    "name": "mine",
    "table": "other.reviews",
    "id": "user_id",
    "text": "user_id",
    "texts": ["good"],
    "model": "popular",
    "role": "reader",
    "call": "rank",
    "file": "texts.csv",
    "dialect": "duckdb",
    "folder": "package",
}
SPECIAL = {
    "Database.load_items": {"source": ITEMS},
    "Database.classifier": {"labelled": LABELLED},
    "Database.evaluate": {"models": ["popular"]},
}
# Where the keywords of a call with **options are declared.
KEYWORDS = {
    "Database.load": inspect.signature(reading.read_ratings).parameters,
    "Database.load_items": inspect.signature(reading.read_items).parameters,
    "Database.model": ALGORITHMS["text_knn"].settings,
    "Database.evaluate": inspect.signature(Protocol).parameters,
    "Model.rows": ["user", "n", "history", *recsql.LIST_OPTIONS],
    **dict.fromkeys(
        ("Model.rank", "Model.rank_all", "Model.similar", "Model.similar_all", "Model.audience"),
        recsql.LIST_OPTIONS,
    ),
    "export.script": [*inspect.signature(Options).parameters, *recsql.LIST_OPTIONS],
    "export.dbt": [*inspect.signature(Options).parameters, *recsql.LIST_OPTIONS],
}
CALLS = {
    "connect": recsql.connect,
    **{f"export.{call.__name__}": call for call in (export.script, export.dbt)},
    **{
        f"{kind.__name__}.{name}": member
        for kind in (recsql.Database, recsql.Model, Classifier)
        for name, member in inspect.getmembers(kind, inspect.isfunction)
        if not name.startswith("_")
    },
}


def add_reviews(db):
    db.sql("create schema other; create table other.reviews (user_id int, item_id int)")


def add_all(db):
    add_reviews(db)
    db.load(RATINGS, items=ITEMS)


@pytest.fixture
def receiver(tmp_path, monkeypatch):
    """Gives the object that a call belongs to. Whatever it writes lands in a scratch folder."""
    monkeypatch.chdir(tmp_path)
    opened = []

    def make(call):
        kind = call.split(".")[0]
        if kind in ("connect", "export"):
            return []
        opened.append(db := new_database(add_reviews if call == "Database.use" else add_all))
        if kind == "Classifier":
            return [db.classifier("mood", LABELLED)]
        return [db.model("item_knn") if kind == "Model" else db]

    yield make
    for db in opened:
        db.close()


@pytest.mark.parametrize("call", CALLS)
def test_odd_arguments(call, receiver):
    function, chance = CALLS[call], random.Random(f"{SEED} {call}")
    declared = inspect.signature(function).parameters.values()
    starred = (inspect.Parameter.VAR_KEYWORD, inspect.Parameter.VAR_POSITIONAL)
    named = [p for p in declared if p.name != "self" and p.kind not in starred]
    sound = {p.name: SOUND[p.name] for p in named if p.default is p.empty or p.name == "source"}
    sound |= SPECIAL.get(call, {})
    names = dict.fromkeys([*(p.name for p in named), *KEYWORDS.get(call, ()), "no_such_option"])
    owner, failures = receiver(call), []
    for name in names:
        for value in chance.sample(ODD, min(TRIES, len(ODD))):
            try:
                with warnings.catch_warnings(action="ignore", category=recsql.RecsqlWarning):
                    result = function(*owner, **sound | {name: value})
                if call == "connect":
                    result.close()
            except recsql.RecsqlError:
                pass
            except Exception as error:
                failures.append(f"{name}={value!r:.40}: {error!r:.100}")
    assert not failures, "\n".join(failures)


@pytest.mark.parametrize("call", CALLS)
def test_switches_take_only_booleans(call, receiver):
    declared = inspect.signature(CALLS[call]).parameters
    extra = KEYWORDS[call] if call.startswith("Database.load") else {}
    switches = [n for n, p in {**declared, **extra}.items() if p.annotation in (bool, bool | None)]
    sound = {n: SOUND[n] for n, p in declared.items() if n in SOUND and p.default is p.empty}
    sound |= {"source": RATINGS} if "source" in declared else {}
    owner = receiver(call) if switches else []
    for name in switches:
        with pytest.raises(recsql.RecsqlError, match=f"{name} must be True or False"):
            CALLS[call](*owner, **sound | {name: "false"})


def test_mistakes_that_people_make(db):
    db.load(RATINGS, items=ITEMS)
    for mistake, message in [
        (lambda: db.load(RATINGS, replace="false"), "replace must be True or False"),
        (lambda: db.load(RATINGS, encoding=1252), "encoding must be text"),
        (lambda: db.load(RATINGS, duplicates=[]), "duplicates must be one of latest"),
        (lambda: db.use(None), "table must be text"),
        (lambda: recsql.connect(schema=1), "schema must be text"),
        (lambda: db.rank_all(users=np.zeros((2, 2))), "flat list"),
        (lambda: pickle.dumps(db), "cannot be pickled"),
        (lambda: copy.deepcopy(db.model("popular")), "cannot be pickled"),
    ]:
        with pytest.raises(recsql.RecsqlError, match=message):
            mistake()
    assert db.status().ratings == len(RATINGS)
    assert list(db.model("text_knn", columns=pd.Index(["title"])).settings["columns"]) == ["title"]
