"""The exported package, built inside a user's dbt project."""

import json
from urllib.parse import parse_qs, urlsplit

import pytest

from recsql import RecsqlError
from recsql.export import dbt
from recsql.models import DEFAULT_RANKER
from tests.support import program, text_id
from tests.warehouses.places import ENGINES, ScriptError, assert_lists, reference, run, shop

on_adapters = pytest.mark.parametrize("place", ENGINES[:2], indirect=True)


def build(place, project, monkeypatch, variables):
    """The project has a source, `shop.reviews`, and a model, `staged`, that reads it."""
    output = {"type": "duckdb", "path": place.target}
    if place.dialect.name == "postgres":
        url = urlsplit(place.target)
        output = {"type": "postgres", "host": parse_qs(url.query)["host"][0], "port": 5432}
        output |= {"user": url.username, "password": "", "dbname": url.path[1:]}
    source = {"name": "shop", "schema": place.schema, "tables": [{"name": "reviews"}]}
    packages = [path.name for path in (project / "packages").iterdir()]
    files = {
        "profiles.yml": {"p": {"target": "t", "outputs": {"t": output | {"schema": "marts"}}}},
        "dbt_project.yml": {"name": "shop", "profile": "p", "vars": variables},
        "packages.yml": {"packages": [{"local": f"packages/{name}"} for name in packages]},
        "models/sources.yml": {"version": 2, "sources": [source]},
    }
    (project / "models").mkdir(exist_ok=True)
    (project / "models/staged.sql").write_text("select * from {{ source('shop', 'reviews') }}")
    for name, content in files.items():
        (project / name).write_text(json.dumps(content))
    monkeypatch.setenv("DBT_SEND_ANONYMOUS_USAGE_STATS", "false")
    monkeypatch.setenv("DBT_VERSION_CHECK", "false")
    # `dbt deps` only links a local package.
    (project / "dbt_packages").mkdir()
    for name in packages:
        (project / "dbt_packages" / name).symlink_to(project / "packages" / name)
    return rebuild(place, project)


def rebuild(place, project, *arguments):
    run(program("dbt"), "build", "--profiles-dir", ".", *arguments, cwd=project)
    return place.read("marts", "recsql_recommendations")


@on_adapters
def test_ml_100k_from_a_ref(place, movies, tmp_path, monkeypatch):
    ratings, expected = movies("text", DEFAULT_RANKER, exported=True)
    place.put("reviews", ratings)
    dbt(tmp_path / "packages/recsql", "overridden", time="timestamp", time_unit="s")
    found = build(place, tmp_path, monkeypatch, {"recsql_ratings": "{{ ref('staged') }}"})
    assert_lists(found, expected)
    assert place.tables("marts") == {"staged", "recsql_recommendations"}
    if place.dialect.name == "postgres":
        result = "marts.recsql_recommendations"
        place.sql(f"grant select on {result} to public; create view app as table {result}")
        place.publish_all_tables()
        assert_lists(rebuild(place, tmp_path, "--select", "+recsql_recommendations"), expected)
        kept = place.sql(
            f"select has_table_privilege('public', '{result}', 'select') as granted, indexdef "
            "from pg_indexes, (select from app limit 1) as app where schemaname = 'marts'"
        )
        assert [(g, i[-15:]) for g, i in kept.to_numpy()] == [(True, "(user_id, rank)")]
        place.sql(f"truncate {place.schema}.reviews")
        with pytest.raises(ScriptError, match="no usable rows"):
            rebuild(place, tmp_path)
        assert_lists(place.read("marts", "recsql_recommendations"), expected)


@on_adapters
def test_filters_from_a_source_keep_text_as_text(place, tmp_path, monkeypatch):
    ratings, items = shop(text=False)
    place.put("reviews", ratings.rename(columns={"user_id": '{{ "Who" }}', "rating": "{% order"}))
    filters = {
        "where": "genre = 'it''s {{ odd }}' or title = '{# {% endraw %}\n{'",
        "exclude": [4, "{{ 5 }}", text_id(1)],
        "max_per": ("genre", 3),
    }
    dbt(
        tmp_path / "packages/recsql",
        "source('shop', 'reviews')",
        items=place.put("My {{ things }}", items),
        user='{{ "Who" }}',
        rating="{% order",
        time="at",
        model=["residual_knn", ("text_knn", {"columns": "title,genre"})],
        **filters,
    )
    related = {"user": '{{ "Who" }}', "rating": "{% order", "time": "at", "model": "cooccurrence"}
    dbt(tmp_path / "packages/recsql_similar", "source('shop', 'reviews')", similar=True, **related)
    found, db = build(place, tmp_path, monkeypatch, {}), reference(ratings, items, time="at")
    expected = db.model("cooccurrence").similar_all().drop(columns="title")
    assert_lists(place.read("marts", "recsql_similar_items"), expected)
    for name in ("residual_knn", "text_knn"):
        assert_lists(found[found["model"] == name], db.model(name).rank_all(**filters))


def test_an_export_replaces_only_its_own_files(tmp_path):
    dbt(tmp_path, "reviews", model="popular")
    (tmp_path / "models/mine.sql").write_text("select 1")
    dbt(tmp_path, "reviews", model="baseline")
    names = {path.name for path in (tmp_path / "models").iterdir()}
    assert {"mine.sql", "recsql__baseline_lists.sql"} <= names
    assert "recsql__popular_lists.sql" not in names
    (tmp_path / "dbt_project.yml").write_text("name: mine")
    with pytest.raises(RecsqlError, match="not written by recsql"):
        dbt(tmp_path, "reviews")
    assert (tmp_path / "dbt_project.yml").read_text() == "name: mine"
