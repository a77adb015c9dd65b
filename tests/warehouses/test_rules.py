"""All the rules of a list at once, on each route into a warehouse."""

import pytest

import recsql
from recsql.export import dbt
from tests.warehouses.places import assert_lists, reference, shop_rules
from tests.warehouses.test_dbt import build, on_adapters


@pytest.fixture(scope="module")
def expected():
    ratings, items, allowed, denied, rules = shop_rules()
    model = reference(ratings, items, time="at").model("rp3beta")
    lists = model.rank_all(3, allow=allowed, deny=denied, **rules)
    for name in rules:  # Each rule makes a difference here.
        others = {other: value for other, value in rules.items() if other != name}
        assert not lists.equals(model.rank_all(3, allow=allowed, deny=denied, **others))
    return lists


@pytest.fixture
def options(place):
    ratings, items, allowed, denied, rules = shop_rules()
    for name, rows in {"reviews": ratings, "things": items, "ok": allowed, "no": denied}.items():
        place.put(name, rows)
    pairs = {"allow": f"{place.schema}.ok", "deny": f"select * from {place.schema}.no"}
    return {"n": 3, **rules, **pairs}


def test_in_a_script(place, options, expected):
    source = {"table": f"{place.schema}.reviews", "items": f"{place.schema}.things", "time": "at"}
    place.run(place.export(**source, **options, model="rp3beta"))
    assert_lists(place.read(place.schema, "recommendations"), expected)


@on_adapters
def test_in_a_dbt_package(place, options, expected, tmp_path, monkeypatch):
    (tmp_path / "models").mkdir()
    (tmp_path / "models/allowed.sql").write_text(f"select * from {options['allow']}")
    source = {"table": "ref('staged')", "items": f"{place.schema}.things", "time": "at"}
    options |= {"allow": "ref('allowed')", "model": "rp3beta"}
    dbt(tmp_path / "packages/recsql", **source, **options)
    assert_lists(build(place, tmp_path, monkeypatch, {}), expected)


def test_inside_the_database(place, options, expected):
    with recsql.connect(place.target, schema=f"{place.schema}_recs") as db:
        db.use(f"{place.schema}.reviews", items=f"{place.schema}.things", time="at")
        assert_lists(db.model("rp3beta").rank_all(**options), expected)
