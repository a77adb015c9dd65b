from datetime import date, datetime

import pandas as pd
import pytest

from recsql.errors import RecsqlError
from recsql.reading import choose_roles, read_ratings


@pytest.fixture
def read(save):
    """The values of some columns, as one tuple per row."""

    def columns(content, names, **options):
        rows = read_ratings(save(content), **options).rows.select(names.split())
        return [tuple(row.values()) for row in rows.to_pylist()]

    return columns


@pytest.mark.parametrize("name", ["event", "Event Type", "action", "behavior", "what"])
def test_event_types(read, name):
    content = f"user,item,{name},price\n1,2, View ,9\n1,2,add_to_cart,9\n"
    assert read(content, "event quantity") == [("view", 1), ("add_to_cart", 1)]
    assert read(content, "event", event="none") == [(None,), (None,)]


def test_event_types_without_a_header_or_as_codes(read):
    assert read("71,25,9000001,pv\n71,26,9000002,buy\n", "event") == [("pv",), ("buy",)]
    assert read("user,item,behavior_type\n1,2,4\n", "event") == [("4",)]
    assert read("user,item,step\n1,2,Peek\n", "event", event="step") == [("peek",)]


@pytest.mark.parametrize(
    "rest", ["rating,Action\n1,2,4,1", "rating,event\n1,2,4,Gala", "type\n1,2,TV"]
)
def test_other_columns_with_such_names_are_no_event_types(read, rest):
    assert read(f"user,item,{rest}\n", "event") == [(None,)]


def test_an_event_needs_no_rating_or_count(read):
    rated = "user,item,event,rating\n1,2,view,\n1,2,rate,4\n1,3,,\n"
    assert read(rated, "rating quantity") == [(None, 1), (4, None)]
    counted = "user,item,event,qty\n1,2,view,\n1,2,view,0\n1,2,buy,3\n"
    assert read(counted, "quantity") == [(1,), (1,), (3,)]


def test_guests_and_returns_are_passed_on(save, read):
    content = "receipt,customer,sku,qty\n1,,fig,2\n2,7,fig,(2)\n3,NULL,nut,1\n,,oil,1\n"
    rows = read(content, "user_id quantity basket_id", basket="receipt")
    assert rows == [(None, 2, "1"), (7, -2, "2"), (None, 1, "3")]
    ratings = read_ratings(save(content), implicit=True)
    assert ratings.skipped == {"empty user": 3}
    assert "--basket receipt" in ratings.notes[0]


@pytest.mark.parametrize("options", [{}, {"basket": 1}, {"basket": 1, "user": "none"}])
def test_orders_without_customers(read, options):
    content = "invoice,sku,reordered\n1,fig,1\n1,nut,0\n"
    rows = read(content, "user_id item_id basket_id", **options)
    assert rows == [(None, "fig", "1"), (None, "nut", "1")]


def test_a_shops_export(save):
    path = save(
        "Email,Newsletter,Lineitem name,Lineitem quantity,Lineitem price,Lineitem sku\n"
        "al@example.org,yes,Fig,4,2.5,F1\n"
    )
    ratings = read_ratings(path, implicit=True)
    assert ratings.columns == {
        "user": "Email",
        "item": "Lineitem sku",
        "rating": "Lineitem quantity",
    }
    assert ratings.left_out == ["Newsletter", "Lineitem name", "Lineitem price"]


def test_typed_headers(read):
    content = "user_id:token\titem_id:token\trating:float\ttimestamp:float\n5\t6\t3\t1711324800\n"
    assert read(content, "user_id rating rated_at") == [(5, 3, datetime(2024, 3, 25))]


@pytest.mark.parametrize("name", ["transactionid", "price", "Order Total", "Age"])
def test_facts_are_not_offered_as_ratings(save, name):
    ratings = read_ratings(save(f"user,item,{name}\n1,2,3\n"))
    assert (ratings.implicit, ratings.left_out) == (True, [name])


def test_one_persons_file(read):
    content = "Name,Year,Your Rating\nFig,1999,4\n"
    assert read(content, "user_id item_id rating", as_user=7) == [(7, "Fig", 4)]
    assert read("fig,4\nnut,3\n", "user_id rating", as_user="me") == [("me", 4), ("me", 3)]
    with pytest.raises(RecsqlError, match="several users"):
        read("user,item\n1,2\n3,2\n", "user_id", as_user="me")


@pytest.mark.parametrize(
    "columns",
    [
        "paid_timestamp\n1,2,2024-03-25 18:30",
        "zeit\n1,2,25.03.2024 18:30",
        "viewed\n1,2,45376.7708333",
        "logged\n1,2,1711391400",
        "posted\n1,2,Mon Mar 25 11:30:00 -0700 2024",
        "release_date,watched\n1,2,1999-01-01,2024-03-25T18:30Z",
        "time,watched\n1,2,35,2024-03-25T18:30Z",
        "date,time\n1,2,2024-03-25,18:30",
        "timestamp,day\n1,2,6:30:00 PM,20240325",
        "date,duration,start time\n1,2,25 Mar 2024,3:45,18:30",
    ],
)
def test_times_under_any_name(read, columns):
    assert read(f"user,item,{columns}\n", "rated_at") == [(datetime(2024, 3, 25, 18, 30),)]


def test_a_clock_that_is_named_as_the_time_joins_its_date(read):
    rows = read("user,item,day,at\n1,2,2024-03-25,18:30\n", "rated_at", time="at")
    assert rows == [(datetime(2024, 3, 25, 18, 30),)]


def test_typed_times_under_any_name():
    frame = pd.DataFrame({"user": [1], "item": [2], "wann": [date(2024, 3, 25)]})
    assert read_ratings(frame).columns["time"] == "wann"
    with pytest.raises(RecsqlError, match=r"several time columns \(wann, bis\)"):
        read_ratings(frame.assign(bis=frame["wann"]))
    roles = choose_roles({"user": [], "item": [], "x": [], "y": []}, label="t", times=["y"])
    assert (roles.columns["time"], roles.left_out) == ("y", ["x"])


@pytest.mark.parametrize("row", ["25-03-2024,71,fig", "71,25-03-2024,fig", "1711324800,71,fig"])
def test_a_time_in_any_position(read, row):
    assert read(row + "\n", "user_id item_id rated_at") == [(71, "fig", datetime(2024, 3, 25))]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("71,2024-03-25,fig\n", {"item": 2, "rating": "none"}, "dates or times in column2"),
        ("user,item\n09:30,fig\n", {}, "dates or times in user"),
        ("710,4,2024-03-25\n", {"item": 2}, "small numbers"),
        ("user,stars,date\nal,4,2024-03-25\n", {"item": "stars"}, "small numbers"),
        ("user,item\n1,2\n", {"user": "none"}, "neither users nor baskets"),
        ("user,item\n1,2\n", {"user": 1, "ignore": "user"}, "both name"),
        ("1,2\n", {"ignore": [1, 2]}, "fewer to --ignore"),
    ],
)
def test_implausible_roles_are_refused_however_they_were_chosen(save, content, options, message):
    with pytest.raises(RecsqlError, match=message):
        read_ratings(save(content), **options)


@pytest.mark.parametrize("ignore", [["b", "c"], "b,c", ("B", 4)])
def test_ignored_columns_raise_no_question(save, ignore):
    assert read_ratings(save("user,item,b,c\n1,2,3,4\n"), ignore=ignore).left_out == ["b", "c"]
