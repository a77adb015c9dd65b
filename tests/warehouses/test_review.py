"""What a reviewer of an exported package looks for."""

import re

import pytest
import sqlglot
import yaml

from recsql.export import DIALECTS, dbt
from recsql.export.formatting import formatted

SHOP = {"implicit": True, "rating": "units", "time": "at", "basket": "order", "event": "kind"}


@pytest.fixture(scope="module", params=DIALECTS)
def package(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("package")
    options = {"items": "ref('products')", "event_weights": {"gift": 2.53}, **SHOP}
    dbt(folder, "ref('lines')", dialect=request.param, **options)
    return {path.name: path.read_text(encoding="utf-8") for path in folder.rglob("*.*")}


def test_it_is_short_and_narrow(package):
    lines = [line for text in package.values() for line in text.splitlines()]
    assert len(lines) <= 1200
    assert max(map(len, lines)) <= 140


def test_the_source_and_the_weights_of_events_are_in_one_place(package):
    def holders(word):
        return [name for name, text in package.items() if word in text]

    assert holders("var('recsql_ratings')") == ["recsql__stg_events.sql"]
    assert holders("2.53") == ["recsql__event_weights.sql"]


def test_comments_point_to_no_file_of_recsql(package):
    for text in package.values():
        assert re.findall(r"\w+\.(?:sql|py)\b|sql/", text) == []


def test_every_model_is_described(package):
    models = yaml.safe_load(package["recsql.yml"])["models"]
    files = {name for name in package if re.fullmatch(r"recsql_(?!_unique).*\.sql", name)}
    assert {f"{model['name']}.sql" for model in models} == files
    assert all(len(model["description"].split()) >= 5 for model in models)


@pytest.mark.parametrize("name", DIALECTS)
def test_the_layout_leaves_quoted_text_alone(name):
    dialect = DIALECTS[name]
    texts = ["it's -- (CASE", "a\\", "two\n  lines,  /* END */", '"`']
    cells = [f"{dialect.literal(text)} as {dialect.quote('A (b  -- c')}" for text in texts]
    query = f"select {', '.join(cells * 5)} from t"
    assert sqlglot.parse_one(formatted(query, name), name) == sqlglot.parse_one(query, name)
