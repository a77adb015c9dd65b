"""On Snowflake, a quotient or a mean of integers keeps only six decimals."""

import sqlglot
from sqlglot import exp

from recsql.export import script
from recsql.plans import templates
from recsql.plans.dialects import DIALECTS
from recsql.plans.syntax import Input
from tests.warehouses.test_export import MODELS

SNOWFLAKE = DIALECTS["snowflake"]


def inexact(sql):
    """The divisions and means in which nothing is cast to a double."""

    def is_double(operand):
        operand = operand and operand.unnest()
        return isinstance(operand, exp.Cast) and operand.is_type("double")

    trees = filter(None, sqlglot.parse(sql, read="snowflake"))
    found = (node for tree in trees for node in tree.find_all(exp.Div, exp.Avg))
    return [node.sql() for node in found if not any(map(is_double, (node.this, node.expression)))]


def test_a_division_of_integers_is_found():
    assert inexact("select 150 / count(*), avg(n), cast(n as double) / 2 from t") == [
        "150 / COUNT(*)",
        "AVG(n)",
    ]


def test_no_file_of_a_model_or_a_list_has_one():
    folders = {"models", "interest", "ratings", "neighbours", "lists", "newest", "events", "text"}
    checked = set()
    for file, path in templates.files().items():
        text = path.read_text(encoding="utf-8")
        if file.isidentifier() and folders & set(path.parts[-4:]) and "-- DuckDB only" not in text:
            for select in templates.selects(file, SNOWFLAKE).values() if " / " in text else ():
                words = (
                    p.name if isinstance(p, Input) else getattr(p, "name", p) for p in select.pieces
                )
                assert inexact("".join(w for w in words if isinstance(w, str))) == [], file
                checked.add(file)
    assert {"ages", "item_signals", "sampled"} <= checked


def test_no_script_has_one():
    columns = {"time": "at", "time_unit": "ms", "basket": "order", "event": "kind", "rating": "r"}
    text = script("reviews", dialect="snowflake", model=MODELS, items="things", **columns)
    assert inexact(text) == []
