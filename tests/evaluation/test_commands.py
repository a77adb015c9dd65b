import io
import json
import shlex

import pandas as pd
import pytest
from click.testing import CliRunner

import recsql
from recsql.cli import cli
from tests.support import assert_same


@pytest.fixture
def run(rows, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows.to_csv("ratings.csv", index=False)
    with recsql.connect("shop.duckdb") as db:
        db.load(rows)
    return lambda line: CliRunner().invoke(cli, shlex.split(line), catch_exceptions=False)


def test_csv_holds_what_python_returns(run, rated):
    result = run("evaluate ratings.csv --model item_knn:k=5 --model popular --split last -n 3")
    expected = rated.evaluate([rated.model("item_knn", k=5), "popular"], split="last", n=3)
    printed = pd.read_csv(io.StringIO(result.stdout))
    assert_same(printed.drop(columns="seconds"), expected.drop(columns="seconds"))
    assert "each user's last row" in result.stderr


def test_the_table_fits_a_terminal_while_another_reader_has_the_file(run, tmp_path):
    with recsql.connect("shop.duckdb", read_only=True):
        result = run("evaluate shop.duckdb --task ranking --format table --report r.html")
    assert max(map(len, result.stdout.splitlines())) <= 80
    assert {"rmse", "mae", "ndcg", "coverage", "residual_knn"} <= set(result.stdout.split())
    assert "<svg" in (tmp_path / "r.html").read_text(encoding="utf-8")


def test_a_test_file_is_read_with_its_options(run, tmp_path):
    (tmp_path / "test.csv").write_text("a,b\n3,4\n5,6\n")
    options = "--test-option user=a --test-option item=b --test-option header=true"
    result = run(f"evaluate shop.duckdb --test test.csv {options} --format json")
    assert [row["model"] for row in json.loads(result.stdout)] == ["auto", "popular", "trending"]
    assert "2 lists of 10" in result.stderr


def test_tune_prints_its_trials_and_stores_the_winner(run):
    result = run("tune shop.duckdb --model item_knn:center=mean --grid k=1,3 --name near")
    trials = pd.read_csv(io.StringIO(result.stdout))
    assert list(trials.k) == [40, 1, 3]
    with recsql.connect("shop.duckdb") as db:
        settings = db.model("near").settings
    assert (settings["k"], settings["center"]) == (trials.k[trials.rmse.idxmin()], "mean")


@pytest.mark.parametrize("line", ["evaluate shop.duckdb --folds 3", "tune shop.duckdb --grid k"])
def test_a_mistake_takes_one_line(run, line):
    result = run(line)
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (1, "", 1)
