from datetime import datetime

import pandas as pd
import pyarrow as pa
import pytest

from recsql.errors import RecsqlError
from recsql.reading import read_ratings

NOON = datetime(2024, 3, 25, 12)
DAY = datetime(2024, 3, 25)


@pytest.fixture
def column(save):
    """Read values as the third column of a tab-separated file."""

    def read(name, values, **options):
        rows = "".join(f"1\t{index}\t{value}\n" for index, value in enumerate(values))
        table = read_ratings(save(f"user\titem\t{name}\n{rows}"), **options).rows
        return table["rated_at" if name == "time" else name].to_pylist()

    return read


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (["1", " -2 ", "42.0", None], [1, -2, 42, None]),
        (["007", "7"], ["007", "7"]),
        (["+7", "7"], ["+7", "7"]),
        (["0x10", "1_0", "1e3"], ["0x10", "1_0", "1e3"]),
        (["1" * 20, "1"], ["1" * 20, "1"]),
        (["NA", "null", "080442957X"], ["NA", "null", "080442957X"]),
        (["cafe\u0301", "\u00a0café\t", "a b "], ["café", "café", "a b"]),
        ([42.0, None, float("nan")], [42, None, None]),
        ([42.0, 7.5], ["42", "7.5"]),
        (pa.array([2**64 - 1, 1], pa.uint64()), [str(2**64 - 1), "1"]),
        (pa.array(["4", "4"]).dictionary_encode(), [4, 4]),
    ],
)
def test_ids(given, expected):
    rows = pa.table({"user_id": pa.array(given), "item_id": range(len(given))})
    ids = read_ratings(rows, skip_bad=True).rows["user_id"]
    assert ids.to_pylist() == [value for value in expected if value is not None]
    assert ids.type == (pa.string() if isinstance(expected[0], str) else pa.int64())


def test_a_late_text_id_makes_all_ids_text_and_keeps_the_order(save):
    users = [*map(str, range(300_000)), "007"]
    rows = "".join(f"{user},1,{'' if index % 2 else 3}\n" for index, user in enumerate(users))
    ratings = read_ratings(save("user,item,rating\n" + rows))
    assert ratings.rows["user_id"].to_pylist() == users[::2]
    with pytest.raises(RecsqlError, match="line 300003: rating x"):
        read_ratings(save(f"user,item,rating\n{rows}1,1,x\n"))


def test_ids_that_lost_digits_are_refused(save):
    for source in (save("user,item\n1,9.78031E+12\n"), pa.table({"user": [1], "item": [2.0**60]})):
        with pytest.raises(RecsqlError, match="lost digits"):
            read_ratings(source)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (["0", "-2.5", "−1", " 3 ", "1e0"], [0, -2.5, -1, 3, 1]),
        (["3.125", "4"], [3.125, 4]),
        (["3,125", "4,5"], [3.125, 4.5]),
        (["1,234", "4.5"], [1234, 4.5]),
        (["1.234", "1.234,5", "1 000"], [1234, 1234.5, 1000]),
    ],
)
def test_numbers(column, given, expected):
    assert column("rating", given) == expected


def test_decimals_or_thousands_is_asked(column):
    with pytest.raises(RecsqlError, match=r"line 3: 1,234 .*--decimal"):
        column("rating", ["2", "1,234"])
    assert column("rating", ["1,234"], decimal=",") == [1.234]
    assert column("rating", ["1,234"], decimal=".") == [1234]


def test_scale(column):
    with pytest.raises(RecsqlError, match="line 3: rating 7 is outside the scale 1 to 5"):
        column("rating", [5, 7], scale=(1, 5))
    with pytest.raises(RecsqlError, match="scale is the lowest"):
        column("rating", [5], scale=(5, 1))


def test_unrated_and_missing(column):
    options = {"unrated": "0", "missing": "-1", "scale": (1, 5)}
    assert column("rating", [0, 4, -1], **options) == [None, 4]
    assert column("quantity", [0, 4], rating="quantity", unrated=0) == [1, None]


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("1711368000", NOON),
        ("1711368000.0", NOON),
        ("1711368000000", NOON),
        ("1711368000000000000", NOON),
        ("2024-03-25 12:00:00", NOON),
        ("2024-03-25T12:00Z", NOON),
        ("2024-03-25T17:30:00+05:30", NOON),
        ("2024-03-25 07:00:00 -0500", NOON),
        ("2024-03-25 13:00:00+01", NOON),
        (" 2024/03/25 ", DAY),
        ("20240325", DAY),
        ("45376.5", NOON),
        ("25/03/2024 12:00", NOON),
        ("3/25/24 12:00 PM", NOON),
        ("25.03.2024", DAY),
        ("25-Mar-24", DAY),
        ("March 25, 2024", DAY),
    ],
)
def test_times(column, given, expected):
    assert column("time", [given, "", "n/a", "NaN"]) == [expected, None, None, None]


def test_day_or_month_first(column):
    with pytest.raises(RecsqlError, match=r"line 3: .*01/02/2024.*--dayfirst"):
        column("time", ["01/01/2024", "01/02/2024"])
    with pytest.raises(RecsqlError, match="--dayfirst"):
        column("time", ["13/01/2024", "01/13/2024"])
    assert column("time", ["01/02/2024"], dayfirst=True) == [datetime(2024, 2, 1)]
    assert column("time", ["01/02/2024"], dayfirst=False) == [datetime(2024, 1, 2)]
    assert column("time", ["01/02/2024", "25/03/2024"]) == [datetime(2024, 2, 1), DAY]


@pytest.mark.parametrize("given", ["soon", "2024-02-30", "infinity", "12:30"])
def test_unreadable_times(column, given):
    with pytest.raises(RecsqlError, match=f"line 3: cannot read {given}"):
        column("time", ["2024-01-01", given])
    assert column("time", [given], time="none") == [None]


def test_typed_times_become_utc():
    time = pd.to_datetime(["2024-03-25 13:00"]).tz_localize("Europe/Paris")
    ratings = read_ratings(pd.DataFrame({"user": [1], "item": [1], "time": time}))
    assert ratings.rows["rated_at"].to_pylist() == [NOON]


def test_among_numbers_a_word_for_nothing_is_no_id(save, triples):
    ratings = read_ratings(save("user,item\nNA,1\nNULL,2\n\\N,3\n7,n/a\n8,4\n"))
    assert triples(ratings) == [(8, 4, None)]
    assert ratings.skipped == {"empty user": 3, "empty item": 1}
    for other in ("ann", "ab" * 16):
        assert triples(read_ratings(save(f"user,item\n\\N,1\n{other},2\n"))) == [(other, 2, None)]
    guests = read_ratings(save("order,user,item\n1,NULL,2\n"), basket="order")
    assert guests.rows["user_id"].to_pylist() == [None]


@pytest.mark.parametrize("role", ["user", "item", "basket"])
def test_an_id_with_a_nul_never_loads(role):
    rows = pa.table(
        {"user": ["a", "b"], "item": ["a", "b"], "basket": ["a", "b"]} | {role: ["a", "b\0"]}
    )
    with pytest.raises(RecsqlError, match=f"row 2: {role} .* NUL"):
        read_ratings(rows, basket="basket")
    assert read_ratings(rows, basket="basket", skip_bad=True).skipped == {f"bad {role}": 1}


@pytest.mark.parametrize(
    "given", [[8, -1], [0, 4, -1], [5, 99], [-7, 9, -999], [1, 2, 5, 255], [1, 2, 5, -3]]
)
def test_a_far_off_rating_is_asked_about(column, given):
    with pytest.raises(RecsqlError, match=f"--unrated {given[-1]} "):
        column("rating", given)


@pytest.mark.parametrize("given", [[1, -1], [2, 0, -1], [60, 99], [-5, 5, -1]])
def test_the_end_of_a_scale_is_not_far_off(column, given):
    assert column("rating", given) == given


def test_thumbs(column):
    assert column("rating", ["Like", "dislike", "thumbs up", "👎"]) == [1, 0, 1, 0]
    with pytest.raises(RecsqlError, match="line 3: rating meh"):
        column("rating", ["like", "meh"])
