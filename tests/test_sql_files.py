"""The rules of sql/README.md, which let someone read the formulas without the Python."""

import re

import pytest

from recsql.models import ALGORITHMS
from recsql.plans import templates
from recsql.plans.dialects import DIALECTS, DUCKDB

SQL = templates.resource("sql")
STORED = {"ratings", "items", "events", "event_log"}
OF_A_REQUEST = {"request", "asked", "candidates", "scores"}
PORTABLE = sorted(name for name in templates.files() if "." not in name)


def inputs(selects):
    return {read.name for select in selects.values() for read in select.inputs} - set(selects)


def test_every_file_has_a_header_and_a_name_of_its_own():
    paths = list(SQL.rglob("*.sql"))
    assert len(paths) == len(templates.files())
    assert [path.name for path in paths if not path.read_text().startswith("-- ")] == []


def test_every_input_is_a_file_or_declared():
    unexplained = {}
    for name in PORTABLE:
        selects = templates.selects(name, DUCKDB)
        declared = re.findall(r"\w+", selects[""].comment.partition("Input")[2])
        if names := inputs(selects) - {*PORTABLE, *STORED, *OF_A_REQUEST, *declared}:
            unexplained[name] = names
    assert unexplained == {}


@pytest.mark.parametrize("name", sorted(set(templates.files()) - set(PORTABLE)))
def test_an_engines_own_version_has_the_same_parts_and_inputs(name):
    file, family = name.split(".")
    dialect = next(dialect for dialect in DIALECTS.values() if dialect.family == family)
    own, usual = templates.selects(file, dialect), templates.selects(file, DUCKDB)
    assert (own.keys(), inputs(own)) == (usual.keys(), inputs(usual))


def test_the_map_names_every_model_and_folder():
    text = (SQL / "README.md").read_text()
    assert {path.name for path in (SQL / "models").iterdir()} == set(ALGORITHMS)
    assert [p.name for p in SQL.iterdir() if p.is_dir() and f"`{p.name}/`" not in text] == []
    assert [name for name in ALGORITHMS if f"| `{name}` |" not in text] == []
    assert [link for link in re.findall(r"\]\(([^)#]+)", text) if not (SQL / link).exists()] == []


def test_only_tables_count_as_inputs():
    select = "select extract(year from rated_at) from ratings where a is distinct from b"
    assert inputs(templates.selects(select, DUCKDB)) == {"ratings"}
