"""Sequences of changes, forgetting, files that are not ours, and versions."""

import random
import shutil

import pandas as pd
import pytest

import recsql
from recsql.data import opening
from recsql.plans import templates
from recsql.state import migrate
from tests.support import SLOPE_ONE, assert_same, random_ratings, run_cli, table_contents

MODELS = ("slope_one", "item_knn", "rp3beta", "residual_knn")


@pytest.mark.parametrize("seed", range(3))
def test_any_sequence_ends_equal_to_a_fresh_build(store, db, seed):
    chance, expected = random.Random(seed), {}

    def load(rows):
        store.load(rows)
        expected.update({(u, i): r for u, i, r in rows.itertuples(index=False)})

    load(random_ratings(seed, users=70, items=8))
    for _ in range(45):
        user, item = chance.randrange(75), chance.randrange(10)
        action = chance.choice(["load", "rate", "rate", "unrate", "forget", "fit", "fit", "fit"])
        if action == "load":
            load(random_ratings(chance.randrange(999), users=3, items=9))
        elif action == "rate":
            expected[user, item] = chance.choice([0, 0.1, 2.5, 5])
            store.rate(user, item, expected[user, item])
        elif action == "unrate":
            assert store.unrate(user, item) == (expected.pop((user, item), None) is not None)
        elif action == "forget":
            store.forget(user)
            expected = {pair: rating for pair, rating in expected.items() if pair[0] != user}
        else:
            store.model(chance.choice(MODELS[:2] * 2 + MODELS)).fit()
    db.load(pd.DataFrame([(*pair, r) for pair, r in expected.items()], columns=SLOPE_ONE.columns))
    for name in MODELS:
        assert_same(store.model(name).fit().predict_many(), db.model(name).predict_many())
        assert_same(store.model(name).rank_all(3), db.model(name).rank_all(3))


def test_forget_leaves_no_trace(store, db):
    rows = random_ratings(5, users=60, text=True)
    theirs = pd.DataFrame(
        {"user_id": "ursula", "item_id": ["a0", "B1", "hers"], "rating": [5, 1, 5]}
    )
    store.load(pd.concat([rows, theirs]).assign(order="o1"), basket="order")
    for name in (*MODELS, "cooccurrence", "user_knn"):
        store.model(name).fit()
    private = store.model("slope_one", variant="weighted").fit()
    store.rank_all(into="lists")
    assert "ursula" in str(table_contents(store))
    assert store.forget("ursula") == 3
    assert "ursula" not in str(table_contents(store))
    assert "hers" not in set(private.rank("a0")["item_id"][private.rank("a0")["source"] == "model"])
    db.load(rows)
    for model in (*map(store.model, MODELS), private):
        assert_same(model.fit().rank_all(), db.model(model.name).rank_all())


def test_a_mistyped_path_creates_nothing(tmp_path):
    path = tmp_path / "shpo.duckdb"
    for command in (
        ["rank", "--user", 1],
        ["status"],
        ["fit"],
        ["sql", "create table a (b int)"],
        ["load", "none.csv"],
    ):
        run_cli(command[0], path, *command[1:], code=1)
    for target in (tmp_path / "ratings.csv", tmp_path / "no" / "shop.duckdb"):
        with pytest.raises(recsql.RecsqlError):
            recsql.connect(target)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["ratings.csv", "notes.duckdb", "empty.duckdb", "other.sqlite"])
def test_a_file_that_is_no_database_is_left_alone(tmp_path, name):
    content = {"empty.duckdb": b"", "other.sqlite": b"SQLite format 3\0" + bytes(9000)}.get(
        name, b"a,b\n1,2\n"
    )
    (path := tmp_path / name).write_bytes(content)
    SLOPE_ONE.to_csv(tmp_path / "r.csv", index=False)
    assert "not a DuckDB database" in run_cli("load", path, tmp_path / "r.csv", code=1).stderr
    assert path.read_bytes() == content


def test_new_files_suit_older_clients(tmp_path):
    with recsql.connect(tmp_path / "a.duckdb") as db:
        db.load(SLOPE_ONE)
        db.sql("checkpoint")
        tags = db.sql(
            "select tags['storage_version'] from duckdb_databases() where database_name = 'a'"
        )
    assert tags.iloc[0, 0].startswith("v1.5")


@pytest.mark.parametrize(
    "change",
    [
        "update recsql_version set version_num = '9999'",
        f"update recsql_catalog set state = replace(state, '{recsql.__version__}', '99.0.0')",
    ],
)
def test_a_newer_database_is_refused(target, change):
    with recsql.connect(target) as db:
        db.sql(change)
    with pytest.raises(recsql.RecsqlError, match="newer recsql"):
        recsql.connect(target)


@pytest.fixture
def next_release(tmp_path, monkeypatch):
    """Call it to become a later recsql, whose one further migration runs a statement."""

    def become(statement):
        folder = shutil.copytree(
            templates.resource("migrations"), tmp_path / "m", dirs_exist_ok=True
        )
        (folder / "versions" / "0900_next.py").write_text(
            f"from alembic import op\nrevision, down_revision = '0900', {latest!r}\n"
            f"def upgrade():\n    op.execute({statement!r})\n"
        )
        monkeypatch.setattr(migrate, "resource", lambda name: folder)
        monkeypatch.setattr(opening, "VERSION", "99.0.0")
        forget_cached()

    def forget_cached():
        migrate.revisions.cache_clear()
        migrate.script.cache_clear()

    latest = migrate.revisions()[-1]
    yield become
    forget_cached()


def test_an_upgraded_database_equals_a_fresh_one(target, next_release):
    def fill(db):
        db.load(SLOPE_ONE)
        db.model("item_knn", k=1, name="mine").fit()
        db.classifier("mood", pd.DataFrame({"text": ["so good", "so bad"], "label": ["a", "b"]}))

    def shape(db, schema):
        columns = db.sql(
            "select table_name, column_name, data_type, is_nullable "
            "from information_schema.columns "
            f"where table_schema = '{schema}' order by table_name, ordinal_position"
        )
        columns["table_name"] = columns["table_name"].str.replace(r"_[0-9a-f]{6}$", "", regex=True)
        answers = [
            db.sql(f"select * from {call}") for call in ("mine_rank(1)", "mood_classify('good')")
        ]
        return str([frame.to_numpy().tolist() for frame in (columns, *answers)]), db.model(
            "mine"
        ).fitted

    with recsql.connect(target, schema="old") as db:
        fill(db)
        before = table_contents(db)
    next_release("alter table recsql_events add column channel text; select no_such_thing")
    with pytest.raises(recsql.RecsqlError, match="no_such_thing"):
        recsql.connect(target, schema="old")
    next_release("alter table recsql_events add column channel text")
    with pytest.raises(recsql.RecsqlError, match="older recsql"):
        recsql.connect(target, schema="old", read_only=True)
    with recsql.connect(target, schema="old") as old, recsql.connect(target, schema="new") as new:
        assert table_contents(old)["ratings"] == before["ratings"]
        fill(new)
        assert shape(old, "old") == shape(new, "new")
