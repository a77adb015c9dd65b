"""`against` chooses the model that gains are measured against."""

import pytest

from recsql import RecsqlError
from tests.support import run_cli


def test_gains_are_over_the_chosen_model(db, orders, tmp_path):
    db.load(orders, basket="order_id")
    options = {"split": "last", "repeats": True, "report": tmp_path / "report.html"}
    results = db.evaluate("auto", against="buy_again", **options).set_index("model")
    assert list(results.index) == ["auto", "buy_again", "popular", "trending"]
    others = results.drop("buy_again")
    assert others.ndcg_gain.tolist() == pytest.approx(others.ndcg - results.ndcg["buy_again"])
    assert results.ndcg_gain.isna()["buy_again"]
    assert "popular</b> is behind buy_again" in options["report"].read_text(encoding="utf-8")


def test_the_chosen_model_replaces_the_rival_of_its_own_task(rated):
    few = rated.model("item_knn", k=2)
    for against in ("few", few):
        results = rated.evaluate({"few": few, "walks": "rp3beta"}, against=against)
        assert results.attrs["against"] == {"rating": "few", "ranking": "popular"}
        rmse = results.set_index("model").rmse
        gain = results.set_index("model").rmse_gain["baseline"]
        assert gain == pytest.approx(rmse["few"] - rmse["baseline"])
    with pytest.raises(RecsqlError, match="task='ranking'"):
        rated.evaluate("rp3beta", against="baseline")


def test_the_command_names_the_chosen_model(rows, tmp_path):
    rows.to_csv(path := tmp_path / "ratings.csv", index=False)
    options = ["--model", "ease", "--against", "rp3beta:k=2", "--format", "table"]
    assert "vs rp3beta:k=2" in run_cli("evaluate", path, *options).stdout
