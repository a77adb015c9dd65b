import json
from datetime import datetime
from decimal import Decimal

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from recsql.errors import RecsqlError
from recsql.reading import read_pairs, read_ratings, read_table

ROWS = [(1, "007", 4.5), (2, "7", 3.0)]
RECORDS = [dict(zip(("user", "item", "rating"), row, strict=True)) for row in ROWS]


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_typed_sources(tmp_path, triples):
    table = pa.Table.from_pylist(RECORDS)
    pq.write_table(table, tmp_path / "r[1].parquet")
    frame = pd.DataFrame(RECORDS)
    for source in (
        table,
        tmp_path / "r[1].parquet",
        frame,
        frame.set_index(["user", "item"]),
        frame.set_axis([5, 9]),
        frame.astype({"user": float, "item": "category"}),
        pd.DataFrame(ROWS),
        table.set_column(2, "rating", pa.array([Decimal("4.5"), Decimal("3")])),
    ):
        assert triples(read_ratings(source)) == ROWS


def test_result_types():
    schema = read_ratings(pd.DataFrame(RECORDS)).rows.schema
    assert dict(zip(schema.names, map(str, schema.types), strict=True)) == {
        "user_id": "int64",
        "item_id": "string",
        "rating": "double",
        "rated_at": "timestamp[us]",
        "quantity": "double",
        "basket_id": "string",
        "event": "string",
    }


def test_a_frame_with_mixed_values_and_gaps(triples):
    frame = pd.DataFrame(
        {"user": [1, "ann", None, 10**20], "item": [1, 2, 3, 4], "rating": [4, "3", 1, None]}
    )
    ratings = read_ratings(frame)
    assert triples(ratings) == [("1", 1, 4), ("ann", 2, 3)]
    assert ratings.skipped == {"empty rating": 1, "empty user": 1}


def test_a_typed_source_names_the_row():
    with pytest.raises(RecsqlError, match="row 2: rating inf"):
        read_ratings(pa.table({"user": [1, 2], "item": [1, 2], "rating": [1, float("inf")]}))


@pytest.mark.parametrize(
    "text", ["\n".join(map(json.dumps, RECORDS)), "\ufeff" + json.dumps(RECORDS, indent=2)]
)
def test_json(save, triples, text):
    assert triples(read_ratings(save(text, "r.json"))) == ROWS


def test_json_keeps_long_numbers_and_late_keys(save, triples):
    text = '{"user": 12345678901234567890123, "item": 1}\n{"item": 2, "user": 7, "a/b": 3}\n'
    ratings = read_ratings(save(text), rating="a/b")
    assert triples(ratings) == [(7, 2, 3)]
    assert read_pairs(save(text))["user_id"].to_pylist() == ["12345678901234567890123", "7"]


def test_broken_json_names_the_line(save):
    with pytest.raises(RecsqlError, match=r"line 2 is not valid JSON"):
        read_ratings(save('{"user": 1, "item": 2}\n{"user": 1, item}\n{"user": 1, "item": 3}\n'))


def test_workbook(tmp_path, triples):
    when = datetime(2024, 3, 1, 12, 30)
    rows = [["Ratings"], [], ["User", "Item", "Rating", "Date"], *([*row, when] for row in ROWS)]
    path = workbook(tmp_path / "r.xlsx", notes=[["Read me"]], data=[*rows, ["Total", None, 7.5]])
    ratings = read_ratings(path)
    assert triples(ratings) == ROWS
    assert ratings.rows["rated_at"].to_pylist() == [when, when]


def test_a_workbook_with_two_tables_asks(tmp_path, triples):
    path = workbook(tmp_path / "r.xlsx", old=[[5, 6, 1], [5, 7, 2]], new=ROWS)
    with pytest.raises(RecsqlError, match="--sheet old"):
        read_ratings(path)
    assert triples(read_ratings(path, sheet="NEW")) == ROWS


@pytest.mark.parametrize("content", [b"PK\x03\x04 cut short", b"PAR1 cut short"])
def test_damaged_binary_files(save, content):
    with pytest.raises(RecsqlError, match="read"):
        read_ratings(save(content))


def test_read_table_keeps_text(save):
    table = read_table(save('v1,v2,,\nham,"two\nlines ",,\nspam,007,x,\nTotal,,,\n'))
    assert table.to_pydict() == {
        "v1": ["ham", "spam", "Total"],
        "v2": ["two\nlines ", "007", None],
        "column3": [None, "x", None],
    }


def test_read_pairs_keeps_every_row(save):
    pairs = read_pairs(save("item,user,rating\n5,b,\n5,b,2\n3,a,x\n"))
    assert pairs.to_pydict() == {"user_id": ["b", "b", "a"], "item_id": [5, 5, 3]}
    assert len(read_pairs(pd.DataFrame({"user_id": [], "item_id": []}))) == 0
    with pytest.raises(RecsqlError, match="row 2: the user is empty"):
        read_pairs(pd.DataFrame({"user_id": [1, None], "item_id": [1, None]}))


def test_a_folder_of_parts(tmp_path, triples):
    pq.write_to_dataset(pa.Table.from_pylist(RECORDS), tmp_path / "t", partition_cols=["user"])
    (tmp_path / "t" / "_SUCCESS").touch()
    assert triples(read_ratings(tmp_path / "t")) == ROWS
    assert triples(read_ratings(tmp_path / "t" / "*")) == ROWS
    (tmp_path / "t" / "_delta_log").mkdir()
    with pytest.raises(RecsqlError, match="deleted rows"):
        read_ratings(tmp_path / "t")


def test_a_glob_passes_over_a_jobs_marker(tmp_path, triples):
    pq.write_table(pa.Table.from_pylist(RECORDS), tmp_path / "part-0.parquet")
    (tmp_path / "_SUCCESS").touch()
    assert triples(read_ratings(tmp_path / "*")) == ROWS
