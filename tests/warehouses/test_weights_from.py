"""An export takes its weights, and its named models, from a fitted database."""

import re

import duckdb
import pytest
from click.testing import CliRunner

import recsql
from recsql.cli import cli
from recsql.export import dbt, script
from tests.support import ml_100k
from tests.warehouses.places import (
    ENGINES,
    assert_lists,
    reference,
    shop,
    shop_events,
    shop_rules,
)

on_servers = pytest.mark.parametrize("place", ENGINES[:2], indirect=True)


@pytest.fixture(scope="module")
def fitted(data):
    ratings = ml_100k(data).query("user_id <= 400")
    db = reference(ratings)
    db.model("auto").fit()
    assert db.sql("select max(n_users) as n from auto_weights")["n"][0] > 0
    return ratings, db


@on_servers
def test_learned_weights_give_the_fitted_lists(place, fitted):
    ratings, db = fitted
    table = place.put("reviews", ratings)
    text = place.export(table, time="timestamp", time_unit="s", weights_from=db)
    place.run(text)
    assert_lists(place.read(place.schema, "recommendations"), db.rank_all())
    walks = db.sql("select walks from auto_weights where purpose = 'new'")["walks"][0]
    assert f"('new', 'walks', {float(walks)!r}," in text
    assert "built-in weights" not in text


def test_without_it_the_header_says_so(tmp_path):
    assert "built-in weights" in script("reviews").partition("begin;")[0]
    assert "built-in weights" in (dbt(tmp_path, "reviews") / "dbt_project.yml").read_text()
    assert "built-in" not in script("reviews", model="rp3beta")


def test_a_signal_without_weight_has_no_steps():
    def steps(**weights):
        model = ("auto", {"weights": weights})
        text = script("reviews", items="things", time="at", model=model)
        return set(re.findall(r"rp3beta_walks|next_item_weights|tfidf", text))

    assert steps(walks=1) == {"rp3beta_walks", "next_item_weights", "tfidf"}
    assert steps(walks=0, similar_text=0) == {"next_item_weights"}
    assert steps(walks=0, similar_text=0, next_items=0) == set()
    assert "tfidf" not in script("reviews")


@on_servers
def test_the_newest_rows_count_with_the_weights_of_their_events(place):
    events, options, _ = shop_events()
    db, model = reference(events, **options), ("auto", {"weights": {"right_now": 2, "lately": 1}})
    options.pop("event_weights")  # The database has them.
    place.run(place.export(place.put("events", events), **options, model=model, weights_from=db))
    expected = db.model(model[0], **model[1]).rank_all()
    assert_lists(place.read(place.schema, "recommendations"), expected)


@on_servers
def test_a_named_list_brings_its_settings_and_options(place):
    ratings, items, _, denied, rules = shop_rules()
    place.put("sent", denied)
    connection = duckdb.connect()
    connection.sql(f"create schema {place.schema}")
    for name, rows in {"reviews": ratings, "things": items, f"{place.schema}.sent": denied}.items():
        connection.from_df(rows).create(name)
    db = recsql.connect(connection, schema="recs").use("reviews", items="things", time="at")
    stored = {"where": "title not like '%no2'", "deny": f"{place.schema}.sent", "reasons": True}
    weekly = db.model("auto", name="weekly", max_history=3, **stored, **rules).fit()
    source = {"table": place.put("reviews", ratings), "items": place.put("things", items)}
    call = {"n": 3, "exclude": [items["item_id"][1]]}
    place.run(place.export(**source, time="at", model="weekly", weights_from=db, **call))
    found = place.read(place.schema, "recommendations")
    assert_lists(found, weekly.rank_all(**call))
    assert set(found["model"]) == {"weekly"}


def test_the_command_reads_a_file_and_names_what_it_lacks(tmp_path):
    def export(path, *arguments):
        command = ["export", "--table", "reviews", "--weights-from", str(path), *arguments]
        return CliRunner().invoke(cli, command)

    path = tmp_path / "shop.duckdb"
    assert export(path).exit_code == 1
    assert not path.exists()
    with recsql.connect(path) as db:
        db.load(shop()[0][["user_id", "item_id", "rating"]], fit=False)
    assert "recsql fit --model auto" in export(path).stderr
    assert "There is no model 'weekly'" in export(path, "--model", "weekly").stderr
    with recsql.connect(path) as db:
        db.model("auto").fit()
    assert "the weights that its fit" in export(path).stdout
    assert "--items" in export(path).stdout
    assert "--items" not in export(path, "--items", "things").stdout
