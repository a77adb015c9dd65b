"""A monitor can tell from SQL or from an exit code that the nightly fit has stopped."""

import json

import pandas as pd
import pytest

import recsql
from tests.support import random_ratings, run_cli

RATINGS = random_ratings(2, items=14, density=0.4)
ITEMS = pd.DataFrame({"item_id": range(14), "title": [f"thing {i % 4}x" for i in range(14)]})


def health(db):
    rows = db.sql("select model, new_rows, stale from recsql_status").to_numpy().tolist()
    stale = {model["model"]: model["stale"] for model in db.status().models if model["fitted_at"]}
    assert {row[0]: row[2] for row in rows} == stale
    return {model: (new_rows, is_stale) for model, new_rows, is_stale in rows}


def test_the_view_follows_fits_and_data(target):
    with recsql.connect(target) as db:
        db.load(RATINGS, items=ITEMS)
        assert health(db) == {}
        db.model("auto").fit()
        db.model("popular").fit()
        assert health(db) == {"auto": (0, False), "popular": (0, False)}
        db.rate(900, 1, 4)
        db.rate(900, 2, 5)
        assert health(db) == {"auto": (2, True), "popular": (2, True)}
        db.model("auto").fit()
        assert health(db) == {"auto": (0, False), "popular": (2, True)}
        db.load_items(ITEMS.assign(title="renamed"))
        db.drop_model("popular")
        assert health(db) == {"auto": (0, True)}
        db.model("auto").fit()
        db.forget(900)
        assert health(db) == {"auto": (0, True)}


def test_a_granted_role_reads_the_view_and_a_stranger_does_not(postgres_url):
    psycopg = pytest.importorskip("psycopg")
    with recsql.connect(postgres_url, schema="recs") as db:
        rows = ", ".join(map(str, RATINGS.iloc[:, :3].itertuples(index=False, name=None)))
        db.sql("create table public.shop (user_id int, item_id int, rating float)")
        db.sql(f"insert into public.shop values {rows}")
        db.use("public.shop")
        db.model("popular").fit()
        query = "select model, new_rows, stale from recs.recsql_status"
        with psycopg.connect(postgres_url.replace("analyst", "app"), autocommit=True) as app:
            with pytest.raises(psycopg.errors.InsufficientPrivilege):
                app.execute(query)
            db.grant("app")
            db.sql("insert into public.shop values (900, 1, 4)")
            assert app.execute(query).fetchall() == [("popular", 1, True)]
            db.model("popular").fit()
            assert app.execute(query).fetchall() == [("popular", 0, False)]


def test_max_age_fails_until_the_next_fit_even_if_no_row_has_changed(tmp_path):
    path = tmp_path / "shop.duckdb"
    with recsql.connect(path) as db:
        db.load(RATINGS)
    assert "No model is fitted" in run_cli("status", path, "--max-age", "26h", code=1).output
    run_cli("fit", path, "--model", "popular")
    run_cli("status", path, "--max-age", "26h")
    with recsql.connect(path) as db:
        catalog = json.loads(db.sql("select * from recsql_catalog").iloc[0, -1])
        two_days_ago = str(pd.Timestamp.now("UTC").floor("s") - pd.Timedelta(days=2))
        then = catalog["fits"]["popular"]["fitted_at"]
        db.sql(f"update recsql_catalog set state = replace(state, '{then}', '{two_days_ago}')")
    late = run_cli("status", path, "--max-age", "26h", code=1)
    assert f"popular was last fitted at {two_days_ago}" in late.output
    run_cli("status", path, "--max-age", "3d")
    run_cli("fit", path, "--model", "popular")
    run_cli("status", path, "--max-age", "26h")
    assert "such as 26h" in run_cli("status", path, "--max-age", "26", code=2).output
