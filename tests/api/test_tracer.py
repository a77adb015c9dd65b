"""A tracer sees every statement, on each engine."""

import pytest

import recsql
from tests.support import random_ratings, run_cli


class Trace:
    def __init__(self):
        self.statements = []

    def __call__(self, statement, seconds):
        assert seconds >= 0
        self.statements.append(statement)

    def has(self, text):
        return any(text in statement for statement in self.statements)


def test_a_fit_and_a_failed_query_are_traced(target):
    trace = Trace()
    with recsql.connect(target, tracer=trace) as db:
        db.load(random_ratings(2))
        trace.statements.clear()
        db.model("popular").fit()
        assert trace.has("recsql_popular_fingerprints")
        assert trace.has("create table recsql_scratch")  # On PostgreSQL, in the embedded engine.
        with pytest.raises(recsql.RecsqlError):
            db.sql("select no_such_column")
        assert trace.has("select no_such_column")


def test_spark_is_traced(spark):
    trace = Trace()
    spark.createDataFrame(random_ratings(2)).createOrReplaceTempView("traced_reviews")
    with recsql.connect(spark, schema="traced", tracer=trace) as db:
        db.use("traced_reviews")
        trace.statements.clear()
        db.model("popular").rank(1)
        assert trace.has("traced_reviews")
        db.uninstall()


def test_the_command_line_traces_to_standard_error(tmp_path):
    random_ratings(2).to_csv(tmp_path / "ratings.csv", index=False)
    asked = ("rank", tmp_path / "ratings.csv", "--user", 3, "--model", "popular")
    traced = run_cli(*asked, "--trace")
    assert traced.stdout == run_cli(*asked).stdout
    assert " s\nselect " in traced.stderr


def test_a_tracer_must_be_a_function():
    with pytest.raises(recsql.RecsqlError, match="tracer"):
        recsql.connect(tracer="yes")
