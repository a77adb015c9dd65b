"""What can be checked of an export without running it."""

import re

import pytest
import sqlglot
from click.testing import CliRunner

from recsql import RecsqlError
from recsql.cli import cli
from recsql.export import dbt, script
from recsql.models import BUILT_IN
from tests.support import NEED_FIT

MODELS = [
    *(name for name in BUILT_IN if name not in {"vector_knn", *NEED_FIT}),
    ("slope_one", {"variant": "bipolar"}),
    ("item_knn", {"similarity": "pearson", "center": "zscore"}),
    ("cooccurrence", {"similarity": "lift", "half_life": 30}),
    ("text_knn", {"ngrams": 3}),
    ("blend", {"models": ["baseline", "slope_one"]}),
]


def export(*arguments):
    return CliRunner().invoke(cli, ["export", "--table", "sales.reviews", *arguments])


@pytest.mark.parametrize("dialect", ["databricks", "snowflake", "bigquery"])
def test_translated_scripts_parse(dialect):
    options = {"items": "sales.things", "time": "at", "basket": "order", "schema": "recs"}
    filters = {"where": "price < 5", "exclude": [1, "it's"], "max_per": ("genre", 2)}
    text = script("sales.reviews", dialect=dialect, model=MODELS, **options, **filters)
    statements = sqlglot.parse(text, read=dialect)
    assert sum(isinstance(s, sqlglot.exp.Insert) for s in statements) == 1
    assert not any(isinstance(s, sqlglot.exp.Command) for s in statements)
    unknown = {call.name.lower() for s in statements for call in s.find_all(sqlglot.exp.Anonymous)}
    assert unknown <= {"conv", "error", "raise_error"}


def test_a_script_holds_no_dead_branches():
    text = script("reviews", model=MODELS, items="things", time="at", basket="order")
    assert re.findall(r"(?i)\b(?:when|where|not|and|or)\s+(?:true|false)\b", text) == []


def test_snowflake_reads_plain_names_as_it_stores_them():
    text = script("sales.Reviews", dialect="snowflake", user="customer_id", item="Item Id")
    assert all(name in text for name in ('"SALES"."Reviews"', '"CUSTOMER_ID"', '"Item Id"'))


@pytest.mark.parametrize("dialect", ["snowflake", "bigquery", "databricks", "spark"])
def test_scripts_leave_the_schema_or_the_format_to_the_warehouse(dialect):
    text = script("reviews", dialect=dialect, schema="recs", model="popular")
    assert ("create schema" in text) == (dialect in ("databricks", "spark"))
    assert "using parquet" not in text


def test_the_command_matches_the_function(tmp_path):
    arguments = ["--model", "item_knn:k=5", "-n", "3", "--exclude", "1,2", "--scale", "1,5"]
    expected = script(
        "sales.reviews", model=("item_knn", {"k": 5}), n=3, exclude=[1, 2], scale=(1, 5)
    )
    assert export(*arguments).stdout == expected
    assert export(*arguments, "--output", str(tmp_path / "r.sql")).stdout == ""
    assert (tmp_path / "r.sql").read_text(encoding="utf-8") == expected
    assert export("--dbt", str(tmp_path / "package")).exit_code == 0
    assert (tmp_path / "package/models/recsql_recommendations.sql").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--model", "ease"], "ease needs Python"),
        (["--model", "text_knn:stem=porter", "--items", "t"], "stem needs Python"),
        (["--model", "vector_knn"], "vector_knn needs Python"),
        (["--model", "blend:models=vector_knn,popular"], "vector_knn needs Python"),
        (["--model", "weekly"], "--weights-from"),
        (["--boost", "margin"], "--items"),
        (["--deny", __file__], "a table or a SELECT"),
        (["--model", "text_knn"], "--items"),
        (["--model", "nope"], "There is no model"),
        (["--model", "popular:half_life=3"], "--time"),
        (["--model", "slope_one", "--implicit"], "predicts ratings"),
        (["--where", "price < 5"], "--items"),
        (["--where", "1 = 1; drop table t", "--items", "t"], "one SQL expression"),
        (["--where", "price <", "--items", "t"], "one SQL expression"),
        (["--into", "Reviews"], "could overwrite"),
        (["--dialect", "bigquery"], "--schema"),
        (["--table", ""], "names the source"),
        (["--user", "none", "--basket", "b"], "need a user column"),
        (["-n", "0"], "n must be"),
    ],
)
def test_mistakes(arguments, message):
    result = export(*arguments)
    assert (result.exit_code, result.stdout) == (1, "")
    assert message in result.stderr


@pytest.mark.parametrize(
    "options",
    [{"model": None}, {"schema": 1}, {"user": 1252}, {"implicit": "false"}, {"colour": "red"}],
    ids=str,
)
def test_a_wrong_argument_is_named(options, tmp_path):
    with pytest.raises(RecsqlError, match=next(iter(options))):
        script("reviews", **options)
    with pytest.raises(RecsqlError, match=next(iter(options))):
        dbt(tmp_path, "reviews", **options)
