from datetime import date, datetime

import pandas as pd
import pytest

from recsql.errors import RecsqlError
from recsql.reading import read_items


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (["1", "", "n/a", "-3"], [1, None, None, -3]),
        (["1", "2,5"], [1.0, 2.5]),
        (["$1,200.50", "($3)"], [1200.5, -3.0]),
        (["$1", "€1"], ["$1", "€1"]),
        (["7", "007"], ["7", "007"]),
        (["1" * 20], ["1" * 20]),
        (["TRUE", "no", ""], [True, False, None]),
        (["2024-03-25", "01-Jan-1995"], [date(2024, 3, 25), date(1995, 1, 1)]),
        (["2024-03-25T12:00:00+01:00"], [datetime(2024, 3, 25, 11)]),
        (["NA", " Drama "], ["NA", "Drama"]),
        (["1"] * 30_000 + ["x"], ["1"] * 30_000 + ["x"]),
    ],
)
def test_attribute_types(save, given, expected):
    rows = "".join(f"{index}\tTea\t{value}\n" for index, value in enumerate(given))
    values = read_items(save("id\tname\textra\n" + rows)).rows["extra"].to_pylist()
    assert [(value, type(value)) for value in values] == [(one, type(one)) for one in expected]


def test_no_header(save):
    items = read_items(save('01::"Tea", green::Hot|Dry\n02::Jam::Sweet|Red\n'))
    assert items.rows.to_pydict() == {
        "item_id": ["01", "02"],
        "title": ['"Tea", green', "Jam"],
        "column3": ["Hot|Dry", "Sweet|Red"],
    }


def test_the_last_row_of_an_item_wins(save):
    items = read_items(save("movieId,title\n1,Old\n2,Jam\n1.0,New\n,Lost\nTotal,\n"))
    assert items.rows.to_pydict() == {"item_id": [2, 1], "title": ["Jam", "New"]}
    assert items.skipped == {"repeated item": 1, "empty item": 1, "totals row": 1}


def test_titles(save):
    path = save("sku,text\nA1,Tea\n")
    assert read_items(path).rows.to_pylist() == [{"item_id": "A1", "title": None, "text": "Tea"}]
    assert read_items(path, title="text").rows.to_pylist() == [{"item_id": "A1", "title": "Tea"}]


def test_titles_as_ids(save):
    items = read_items(save("title,year\nTea,1999\n"), item="title")
    assert items.rows.to_pylist() == [{"item_id": "Tea", "title": "Tea", "year": 1999}]


def test_names_do_not_clash(save):
    items = read_items(save("sku,Title,text\nA1,Dr,Tea\n"), title="text")
    assert items.rows.column_names == ["item_id", "title", "Title_2"]


def test_frame_types_are_kept():
    frame = pd.DataFrame({"item_id": [1], "tags": [["a"]], "in_stock": [True], "price": [2.0]})
    assert read_items(frame).rows.to_pylist() == [
        {"item_id": 1, "title": None, "tags": ["a"], "in_stock": True, "price": 2.0}
    ]


@pytest.mark.parametrize("content", ["name,price\nTea,2\n", "id,sku,name\n1,A1,Tea\n"])
def test_an_unclear_id_is_asked_about(save, content):
    with pytest.raises(RecsqlError, match="--item"):
        read_items(save(content))


def test_a_title_that_starts_like_a_total_is_kept(save):
    items = read_items(save("item,shelf,note\nUp,1,\nMean Girls,3,\n"))
    assert items.rows["item_id"].to_pylist() == ["Up", "Mean Girls"]


def test_a_blank_in_a_repeated_row_erases_nothing(save):
    items = read_items(save("sku,name,shelf,price\nA,Tea,1,2\nA, ,3,\n"))
    assert items.rows.to_pylist() == [{"item_id": "A", "title": "Tea", "shelf": 3, "price": 2}]


def test_order_lines_give_each_item_its_usual_description(save):
    path = save("invoice,customer,sku,description\n1,7,A,Tea\n2,8,A,Tea\n3,,A,broken\n4,,A,\n")
    items = read_items(path)
    assert items.rows.to_pylist() == [{"item_id": "A", "title": "Tea", "description": "Tea"}]
    assert items.left_out == ["invoice", "customer"]
