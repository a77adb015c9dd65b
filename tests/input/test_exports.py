"""Files as shops, trackers and reading sites export them."""

import json
import resource
from datetime import datetime

import pandas as pd
import pytest

from recsql.errors import RecsqlError
from recsql.reading import read_ratings
from tests.support import run_cli


def pairs(source, **options):
    rows = read_ratings(source, **options).rows
    return list(zip(rows["user_id"].to_pylist(), rows["item_id"].to_pylist(), strict=True))


def written(frame, form, folder):
    path = folder / f"rows.{form}"
    if form == "jsonl":
        frame.to_json(path, orient="records", lines=True)
    else:
        getattr(frame, f"to_{form}")(path, index=False)
    return path


@pytest.mark.parametrize("form", ["jsonl", "parquet", "csv"])
@pytest.mark.parametrize("items", [(21, 22), ("fig, dried", "o'cake")])
def test_a_list_of_items_is_a_row_for_each(tmp_path, form, items):
    one, two = items
    frame = pd.DataFrame({"user": [5, 6, 7], "item": [[one, two], [], [two]]})
    path = written(frame, form, tmp_path)
    assert pairs(path) == [(5, one), (5, two), (7, two)]
    assert read_ratings(path).skipped == {"empty item": 1}


def test_json_may_mix_lists_with_ids_and_names_the_bad_record(save):
    text = '{"user":1,"item":[2,3],"rating":4}\n{"user":[8,9],"item":5,"rating":%s}\n'
    assert pairs(save(text % "1")) == [(1, 2), (1, 3), (8, 5), (9, 5)]
    with pytest.raises(RecsqlError, match="record 2: rating soon"):
        read_ratings(save(text % '"soon"'))


def test_a_list_in_an_order_is_offered_as_the_items():
    orders = pd.DataFrame({"order_id": [1, 2], "goods": [["fig", "nut"], ["fig"]]})
    with pytest.raises(RecsqlError, match="Pass --item goods"):
        read_ratings(orders)
    assert pairs(orders, item="goods") == [(None, "fig"), (None, "nut"), (None, "fig")]


def test_an_id_in_brackets_stays_an_id(save):
    assert pairs(save("user,item\n1,[REC]\n2,[7]\n")) == [(1, "[REC]"), (2, "[7]")]


@pytest.mark.parametrize("form", ["jsonl", "parquet"])
@pytest.mark.parametrize("options", [{}, {"item": "products"}])
def test_nested_order_lines_are_refused_with_the_way_to_unnest_them(tmp_path, form, options):
    lines = [[{"code": "fig", "n": 1}, {"code": "nut", "n": 3}], []]
    path = written(pd.DataFrame({"buyer": ["al", "bo"], "products": lines}), form, tmp_path)
    with pytest.raises(RecsqlError, match=r'nested records in products.*unnest\("products"'):
        read_ratings(path, **options)


SHOP = (
    "Customer,Qty,Product name,Product sku,Invoice No\n"
    "al,1,Fig,F9,\nal,2,Nut,,\n,1,Oil,,\nbo,1,Nut,,\n"
)


def test_a_mostly_empty_item_column_is_a_question(save):
    with pytest.raises(RecsqlError, match="--item 'Product name', or --item 'Product sku' alone"):
        read_ratings(save(SHOP), implicit=True)
    read = read_ratings(save(SHOP), implicit=True, item="Product sku")
    assert read.rows["item_id"].to_pylist() == ["F9"]
    assert "To keep the rows with an empty item, pass --item 'Product name'." in read.notes


def test_an_empty_column_is_neither_offered_nor_chosen(save):
    with pytest.raises(RecsqlError, match="Pass --implicit to load counts"):
        read_ratings(save(SHOP), item="Product name")
    assert "Invoice" not in str(read_ratings(save(SHOP), item="Product name", implicit=True).notes)
    read = read_ratings(save("user,item,qty,event_type\n1,2,,\n"), implicit=True)
    assert read.columns == {"user": "user", "item": "item"}


def test_a_column_that_fills_late_is_not_empty(save):
    path = save("user,item,event,qty\n" + "1,2,view,\n" * 1500 + "1,2,purchase,6\n")
    assert read_ratings(path).rows["quantity"][-1].as_py() == 6


def ratings_file(save, counts):
    ratings = [rating for rating, count in counts.items() for _ in range(count)]
    return save("book,rating\n" + "".join(f"b{n},{x}\n" for n, x in enumerate(ratings)))


def test_far_more_zeros_than_ones_are_a_question(save):
    path = ratings_file(save, {0: 13, 1: 1, 2: 3, 3: 9, 4: 20, 5: 14})
    with pytest.raises(RecsqlError, match="--unrated 0"):
        read_ratings(path, as_user="me")
    assert read_ratings(path, as_user="me", unrated=0).rows["rating"].null_count == 13
    assert read_ratings(path, as_user="me", scale=(0, 5)).rows["rating"].null_count == 0


@pytest.mark.parametrize("counts", [{0: 13, 1: 9, 2: 12, 3: 30}, {0: 90, 1: 4}, {0: 2, 4: 9, 5: 9}])
def test_zeros_that_belong_to_the_scale_load(save, counts):
    assert len(read_ratings(ratings_file(save, counts), as_user="me").rows) == sum(counts.values())


VISITS = "deviceId,userId,item\nd1,,fig\nd2,41,nut\nd3,NULL,nut\n,,oil\n"


def test_rows_that_only_a_visitor_id_names_are_a_question(save):
    with pytest.raises(RecsqlError, match="--user userId --user deviceId"):
        read_ratings(save(VISITS))
    assert pairs(save(VISITS), user="userId") == [(41, "nut")]


@pytest.mark.parametrize("user", [["userId", "deviceId"], "userId,deviceId", (2, 1)])
def test_the_user_is_the_first_column_with_a_value(save, user):
    expected = [("d1", "fig"), ("41", "nut"), ("d3", "nut")]
    assert pairs(save(VISITS), user=user) == expected
    assert pairs(pd.read_csv(save(VISITS)), user=user) == expected


def test_several_user_columns_and_the_items_id_on_the_command_line(save, tmp_path):
    load = (
        "load",
        tmp_path / "shop.duckdb",
        save(VISITS),
        "--user",
        "userId",
        "--user",
        "deviceId",
    )
    items = save("ref,name\nfig,Figs\nnut,Nuts\n", "items.csv")
    printed = run_cli(*load, "--items", items, "--items-id", "ref").stdout
    assert "3 interactions added" in printed
    assert "2 items added" in printed


def test_an_unknown_id_of_the_items_names_the_option_of_load(db, save):
    with pytest.raises(RecsqlError, match="--items-id with its name"):
        db.load(save("user,item\n1,2\n"), items=save("ref,name\n2,Figs\n", "items.csv"))


@pytest.mark.parametrize("day", ["2023-08-14 ", "2023-08-14T", "14.08.2023 "])
def test_a_time_may_stop_at_the_hour(save, day):
    read = read_ratings(save(f"user,item,seen\n1,2,{day}06\n1,3,{day}21\n"))
    assert read.rows["rated_at"].to_pylist() == [datetime(2023, 8, 14, hour) for hour in (6, 21)]


def test_many_skips_for_one_cause_come_with_the_remedy(db, save):
    report = db.load(save("user,item,rating\n1,2,4\n1,3,\n2,3,5\n"))
    assert "pass --rating none" in str(report)
    with pytest.raises(RecsqlError, match=r"zero count: 1\)\. To count every row once"):
        db.load(save("user,item,qty\n1,2,0\n"), implicit=True)


def test_a_report_calls_a_count_a_count(db, save):
    items = save("item,title\n9,Figs\n", "items.csv")
    report = db.load(save("user,item,qty\n1,2,3\n"), implicit=True, items=items)
    assert "count = qty" in str(report)
    assert "rating" not in str(report).lower()


@pytest.fixture
def few_open_files():
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, limits[1]))
    yield
    resource.setrlimit(resource.RLIMIT_NOFILE, limits)


@pytest.mark.usefixtures("few_open_files")
def test_a_folder_may_have_more_parts_than_files_can_be_open(tmp_path):
    for day in range(270):
        pd.DataFrame({"user": [day], "item": [1]}).to_parquet(tmp_path / f"{day:03}.parquet")
    assert pairs(tmp_path) == [(day, 1) for day in range(270)]


def test_a_bad_row_in_one_of_several_files_is_found(save):
    good = save(json.dumps({"user": 1, "item": 2, "rating": 3}), "good.json")
    bad = save("user,item,rating\n\n1,3,4\n\n1,4,x\n", "bad.csv")
    with pytest.raises(RecsqlError, match=r"bad\.csv line 5"):
        read_ratings([good, bad, good])
