from itertools import groupby

import pyarrow as pa
import pytest

from recsql.errors import RecsqlError
from recsql.reading import read_ratings

LINES = "dry figs,nut\nnut\n\noil,nut,dry figs\n"
BASKETS = [["dry figs", "nut"], ["nut"], ["oil", "nut", "dry figs"]]


def baskets(source):
    rows = read_ratings(source, basket_lines=True).rows.to_pylist()
    return [[row["item_id"] for row in own] for _, own in groupby(rows, lambda r: r["basket_id"])]


@pytest.mark.parametrize(
    "content",
    [
        LINES,
        LINES.replace(",", "; ").replace("\n", "\r\n"),
        "dry figs,nut,\nnut,,\noil,nut,dry figs\n",
        "1,dry figs,nut\n2,nut\n3,oil,nut,dry figs\n",
        "Items,Item 1,Item 2,Item 3\n2,dry figs,nut,\n1,nut,,\n3,oil,nut,dry figs\n",
    ],
)
def test_one_basket_per_line(save, content):
    assert baskets(save(content)) == BASKETS
    with pytest.raises(RecsqlError, match="--basket-lines"):
        read_ratings(save(content), skip_bad=True)


@pytest.mark.parametrize(
    "content", ["milk,bread,eggs\nbeer,chips,nuts\nmilk,eggs,beer\n", "milk,bread\nbread,beer\n"]
)
def test_baskets_of_one_length_are_a_question(save, content):
    with pytest.raises(RecsqlError, match="--basket-lines"):
        read_ratings(save(content))
    rows = read_ratings(save(content), user=1, item=2, rating="none").rows
    assert rows["user_id"][0].as_py() == "milk"


def test_numbers_and_lists(save):
    assert baskets(save("4 7 9 \n7\n9 4\n")) == [[4, 7, 9], [7], [9, 4]]
    assert baskets(save('order,items\n1,"fig, nut"\n2,oil\n')) == [["fig", "nut"], ["oil"]]
    assert baskets(pa.table({"items": BASKETS})) == BASKETS


def test_a_line_may_start_with_its_customer_and_date(save):
    path = save("customer,date,item 1,item 2\nal,2024-03-25,fig,nut\n")
    rows = read_ratings(path, basket_lines=True).rows.to_pylist()
    assert [(r["user_id"], r["rated_at"].day, r["item_id"]) for r in rows] == [
        ("al", 25, "fig"),
        ("al", 25, "nut"),
    ]


def test_a_grown_file_keeps_its_baskets_and_another_file_has_others(save):
    def ids(content):
        return set(read_ratings(save(content), basket_lines=True).rows["basket_id"].to_pylist())

    assert len(ids(LINES * 4)) == 12
    assert ids(LINES * 4) < ids(LINES * 5)
    assert not ids(LINES) & ids("dry figs,nut\noil\n")
