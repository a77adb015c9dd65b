"""The rules of sql/README.md, which let someone read the formulas without the Python."""

import re

import pytest

from recsql.models import ALGORITHMS, BUILT_IN
from recsql.plans import templates
from recsql.plans.dialects import DIALECTS, DUCKDB
from recsql.state import relations
from recsql.state.catalog import Catalog

SQL = templates.resource("sql")
STORED = {"ratings", "items", "events", "event_log"}
OF_A_REQUEST = {"request", "asked", "candidates", "scores"}
PORTABLE = sorted(name for name in templates.files() if "." not in name)
# The files that define a relation, as functions and statements that write do not.
RELATIONS = {
    name
    for name, path in templates.files().items()
    if path.parent.name != "functions"
    and not re.search(r"(?m)^(insert|update|delete) ", path.read_text(encoding="utf-8"))
}


def inputs(selects):
    return {read.name for select in selects.values() for read in select.inputs} - set(selects)


def test_every_file_has_a_header_and_a_name_of_its_own():
    paths = list(SQL.rglob("*.sql"))
    assert len(paths) == len(templates.files())
    assert [path.name for path in paths if not path.read_text().startswith("-- ")] == []


def declared(header):
    """The names that a header lists after "Input:" or "Inputs:". Commas, full stops, "and" and
    "Also" separate them. Parentheses and phrases of several words only describe them."""
    section = re.split(r"\bInputs?:", header, maxsplit=1)[1:]
    text = re.sub(r"\([^()]*\)|\S+\.sql", " ", "".join(section))
    pieces = re.split(r"[,.;:]|\b(?:and|Also)\b", text)
    return {piece.strip() for piece in pieces if re.fullmatch(r"\s*\w+\s*", piece)}


def header_faults(header, read, name=""):
    """What is wrong with the header of the file `name`, which reads these relations."""
    needs_no_mention = (RELATIONS - {name}) | STORED | OF_A_REQUEST
    return [
        *(f"{n} is not declared" for n in sorted(read - needs_no_mention - declared(header))),
        *(f"{n} is declared and never read" for n in sorted(declared(header) - read)),
    ]


def test_a_header_declares_the_inputs_that_are_not_files_and_no_others():
    faults = {}
    for name in PORTABLE:
        selects = templates.selects(name, DUCKDB)
        faults[name] = header_faults(selects[""].comment, inputs(selects), name)
    assert {name: found for name, found in faults.items() if found} == {}


@pytest.mark.parametrize(
    ("header", "read", "fault"),
    [
        ("Inputs: links (item_id), chosen (item_id).", {"links", "chosen", "likes"}, None),
        ("One row per link in links.", {"links"}, "links is not declared"),
        ("Input: chosen, which are the best links.", {"chosen", "links"}, "links is not declared"),
        ("Input: links (item_id, weight).", {"links", "weight"}, "weight is not declared"),
        ("Inputs: links and chosen.", {"links"}, "chosen is declared and never read"),
        ("A function is no relation.", {"grade"}, "grade is not declared"),
        ("Nor is a statement.", {"merge_pairs"}, "merge_pairs is not declared"),
        ("A file cannot stand for its own input.", {"votes"}, "votes is not declared"),
    ],
)
def test_a_bad_header_is_found(header, read, fault):
    assert header_faults(header, read, "votes") == ([fault] if fault else [])


def bound_to_something_else():
    """The files whose names a model binds to another file or to a table, on some kind of data."""
    typed = {"stores_events": True, "baskets": True, "event_weights": {"like": 3.0}}
    found = set()
    for facts in ({}, {"scale": [1, 5]}, typed):
        catalog = Catalog("", "", vector_columns=["embedding"], **facts)
        data = relations.data_plan(catalog, DUCKDB, lambda parts: parts[-1])
        for name, algorithm in BUILT_IN.items():
            fading = [{"half_life": 7}] if "half_life" in algorithm.settings else []
            for settings in ({}, *fading):
                plan = relations.scorer(catalog, data, name, name, settings).live
                nodes = {n: plan.node(plan.resolve(n)) for n in RELATIONS & plan.nodes.keys()}
                found |= {n for n, node in nodes.items() if getattr(node, "file", None) != n}
    return found


def test_a_file_whose_name_can_mean_something_else_says_so():
    headers = {n: templates.selects(n, DUCKDB)[""].comment for n in bound_to_something_else()}
    assert headers
    silent = [n for n, text in headers.items() if "name stands for" not in " ".join(text.split())]
    assert sorted(silent) == []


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
