"""The command line."""

import io
import json
import subprocess
import sys

import pandas as pd
import pytest

import recsql
from recsql.cli.demo import SAMPLE
from recsql.serving import fitting
from tests.support import SLOPE_ONE, assert_same, run_cli


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    path = tmp_path_factory.mktemp("cli") / "shop.duckdb"
    run_cli("demo", path)
    return path


def frame(*arguments):
    return pd.DataFrame(json.loads(run_cli(*arguments, "--format", "json").stdout))


def test_demo_recommends_what_ana_likes():
    recommended = run_cli("demo").stdout.split("recommends")[1]
    assert recommended.count(" space ") == 3


def test_answers_equal_pythons(shop):
    with recsql.connect(shop, read_only=True) as db:
        knn = db.model("item_knn", k=2, center="mean")
        filters = {
            "where": "in_stock",
            "exclude": ["long-drift"],
            "max_per": ("genre", 1),
            "min_ratings": 2,
        }
        flags = [
            "--where",
            "in_stock",
            "--exclude",
            "long-drift",
            "--max-per",
            "genre=1",
            "--min-ratings",
            2,
        ]
        cases = [
            (["rank", "--user", "ana", "-n", 3, *flags], db.rank("ana", 3, **filters)),
            (
                ["rank", "--users", "ana,ben", "-n", 3, *flags],
                db.rank_all(3, users=["ana", "ben"], **filters),
            ),
            (
                ["rank", "--history", "last-orbit=5,soup-all-winter"],
                db.rank(history={"last-orbit": 5, "soup-all-winter": None}),
            ),
            (
                ["rank", "--user", "ben", "--model", "item_knn:k=2", "--center", "mean"],
                knn.rank("ben"),
            ),
            (["similar", "--item", "last-orbit"], db.similar("last-orbit")),
            (["explain", "--user", "ana", "--item", "long-drift"], db.explain("ana", "long-drift")),
            (
                ["predict", "--user", "ana", "--item", "long-drift"],
                db.predict_many([("ana", "long-drift")]),
            ),
            (["predict", "--all"], db.predict_many()),
        ]
    for (command, *options), expected in cases:
        assert_same(frame(command, shop, *options), expected)


def test_a_file_works_as_a_database():
    found = frame("rank", SAMPLE / "ratings.csv", "--items", SAMPLE / "books.csv", "--user", "ana")
    assert found["title"][0] == "Engines of Titan"


@pytest.mark.parametrize(
    ("arguments", "noted"),
    [
        (["rank", "--user", "zed"], "user zed is unknown"),
        (["rank", "--user", "zed", "--model", "popular"], "user zed is unknown"),
        (["predict", "--user", "ana", "--item", "9"], "item 9 is unknown"),
        (["similar", "--item", "9"], "item 9 is unknown"),
        (["explain", "--user", "zed", "--item", "long-drift"], "user zed is unknown"),
    ],
)
def test_notes_go_to_standard_error(shop, arguments, noted):
    result = run_cli(arguments[0], shop, *arguments[1:])
    assert noted in result.stderr
    assert "Note" not in result.stdout


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        (["rank", "--user", "ana", "--all"], 1),
        (["rank", "--user", "ana", "--model", "svd"], 1),
        (["rank", "--user", "ana", "--variant", "plain"], 1),
        (["rank", "--user", "ana", "--where", "colour = 1"], 1),
        (["rank", "--user", "ana", "-n", "many"], 2),
        (["rank", "--all", "--into", "lists.csv"], 1),
        (["sql", "selec 1"], 1),
        (["fit", "--model", "item_knn", "--k", "3"], 1),
        (["uninstall"], 1),
    ],
    ids=str,
)
def test_a_mistake_takes_a_line_or_two(shop, arguments, code):
    result = run_cli(arguments[0], shop, *arguments[1:], code=code)
    assert result.stderr.startswith("Error: ")
    assert len(result.stderr.splitlines()) <= 2


def test_export_never_overwrites_a_database(shop):
    run_cli("export", "--table", "reviews", "--output", shop, code=1)
    assert len(frame("rank", shop, "--user", "ana")) == 10


def test_load_fits_the_defaults_only_where_they_would_be_slow(tmp_path, monkeypatch):
    path, rows = tmp_path / "a.duckdb", SLOPE_ONE.to_csv(index=False)
    (tmp_path / "r.csv").write_text(rows)
    assert "Fitted" not in run_cli("load", path, tmp_path / "r.csv").stdout
    monkeypatch.setattr(fitting, "_SLOW_PAIRS", 1)
    assert "Fitted" not in run_cli("load", path, tmp_path / "r.csv", "--no-fit").stdout
    assert run_cli("load", path, tmp_path / "r.csv").stdout.count("Fitted") == 2
    run_cli("rate", path, "--user", 9, "--item", 1, "--rating", 2)
    assert frame("status", path).set_index("model")["changed_users"]["auto"] == 1


@pytest.mark.parametrize(
    "text",
    ["=cmd()", "@x()", "-1*2", "\x1b[31mred", "[bold]x", "'); drop table ratings; --", ":n \\ %s"],
)
def test_text_stays_text(store, target, text):
    store.load(pd.DataFrame({"user": [text, "b", "b"], "item": ["x", "x", text], "rating": 4}))
    store.load_items(pd.DataFrame({"item_id": [text], "title": [text]}))
    assert store.rank(text, candidates=[text, "x"])["title"].tolist() == [text]
    assert store.explain("b", "x")["other_id"].dropna().unique().tolist() == [text]
    store.close()
    assert frame("rank", target, "--user", text)["title"].tolist() == [text]
    table, written = (
        run_cli("rank", target, "--user", text, "--format", f).stdout for f in ("table", "csv")
    )
    shown = text.replace("\x1b", "\\x1b")
    assert shown in table
    assert pd.read_csv(io.StringIO(written))["title"][0] == "'" * (text[0] in "=@-") + shown


def test_csv_keeps_plain_ids_and_escapes_formulas(shop):
    plain = ["-x9", "@ann", "+4915.1", "-é_1", "a@b.c", "-1+2"]
    formulas = ["=A1", "@SUM(A1)", "-2+cmd|' /c calc'!A0", "+A1&B1", " =1", "\tx", "-x\n"]
    cells = ", ".join("'" + text.replace("'", "''") + "'" for text in plain + formulas)
    written = run_cli("sql", shop, f"select unnest([{cells}]) as id").stdout
    assert pd.read_csv(io.StringIO(written))["id"].tolist() == plain + [f"'{f}" for f in formulas]


def test_a_single_list_imports_nothing_heavy(shop):
    script = (
        "import sys; from recsql.cli import cli\n"
        "cli(['rank', sys.argv[1], '--user', 'ana'], standalone_mode=False)\n"
        "heavy = {'pandas', 'numpy', 'pyarrow', 'sqlglot', 'alembic', 'sqlalchemy'}\n"
        "print(heavy & set(sys.modules))"
    )
    result = subprocess.run([sys.executable, "-c", script, shop], capture_output=True, text=True)
    assert result.stdout.endswith("set()\n")
