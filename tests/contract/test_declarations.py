"""A model that breaks the contract is told what it lacks, and a minimal one works."""

import pytest

import recsql
from recsql.models import ALGORITHMS, shared
from recsql.models.declaration import Algorithm, Recipe
from recsql.plans.plan import step
from tests.support import random_ratings

LINKS = "select item_id, item_id + 1 as other_item_id, {} as weight, 1 as support from likes"


def recipe(neighbours, **changes):
    steps = shared.votes("reversed", {}) | {"neighbours": neighbours} | changes
    return Recipe({name: node for name, node in steps.items() if node}, stages=("neighbours",))


def rank_with(made, db, monkeypatch):
    db.load(random_ratings(2))
    monkeypatch.setitem(ALGORITHMS, "mine", Algorithm("mine", "", "ranking", lambda *_: made))
    return db.model("mine").rank(history=[5], n=1)


def test_a_model_needs_only_its_links(db, monkeypatch):
    assert rank_with(recipe(step(LINKS.format(1))), db, monkeypatch)["item_id"].tolist() == [4]


@pytest.mark.parametrize(
    ("made", "message"),
    [
        (recipe(step(LINKS.format(1)), terms=None), "mine does not bind terms"),
        (recipe("my_wieghts"), "mine does not bind my_wieghts"),
        (recipe(step(LINKS.format(":power"))), "mine has no setting or value power"),
    ],
)
def test_a_fault_is_named(db, monkeypatch, made, message):
    with pytest.raises(recsql.RecsqlError, match=message):
        rank_with(made, db, monkeypatch)
