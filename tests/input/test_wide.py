import pandas as pd
import pytest

from recsql.errors import RecsqlError
from recsql.reading import read_ratings

MATRIX = [[2, 5, 0], [3, 2, 5], [4, 0, 3]]
BARE = "2,5,0\n3,2,5\n4,0,3\n"
ROWS_LABELLED = "u1,2,5,0\nu2,3,2,5\nu3,4,0,3\n"
POSITIONS, USERS, ITEMS = [0, 1, 2], ["u1", "u2", "u3"], ["i1", "i2", "i3"]


def cells(users, items):
    return [
        (user, item, rating)
        for user, row in zip(users, MATRIX, strict=True)
        for item, rating in zip(items, row, strict=True)
        if rating
    ]


@pytest.mark.parametrize(
    ("content", "users", "items"),
    [
        (BARE, POSITIONS, POSITIONS),
        (BARE.replace(",", " "), POSITIONS, POSITIONS),
        (BARE.replace("\n", ",\n"), POSITIONS, POSITIONS),
        ("i1,i2,i3\n" + BARE, POSITIONS, ITEMS),
        (ROWS_LABELLED, USERS, POSITIONS),
        (",i1,i2,i3\n" + ROWS_LABELLED, USERS, ITEMS),
        ("Survey\nname,i1,i2,i3\n" + ROWS_LABELLED + "Average,3,2,3\n", USERS, ITEMS),
        (",1,2,3\n" + ROWS_LABELLED.replace("u", ""), [1, 2, 3], [1, 2, 3]),
        ("userId,10,20,30\n" + ROWS_LABELLED.replace("u", ""), [1, 2, 3], [10, 20, 30]),
        ("user,i1,i2,i3,Total\n" + ROWS_LABELLED.replace("\n", ",9\n"), USERS, ITEMS),
    ],
)
def test_labels(save, triples, content, users, items):
    assert triples(read_ratings(save(content), wide=True, missing="0")) == cells(users, items)


def test_frames(triples):
    labelled = pd.DataFrame(MATRIX, index=USERS, columns=ITEMS)
    for frame, users, items in [
        (pd.DataFrame(MATRIX), POSITIONS, POSITIONS),
        (labelled, USERS, ITEMS),
        (labelled.reset_index(names="user").set_axis([4, 5, 6]), USERS, ITEMS),
        (labelled.set_axis(pd.Index([1, 2, 3], name="guest")), [1, 2, 3], ITEMS),
    ]:
        assert triples(read_ratings(frame, wide=True, missing=0)) == cells(users, items)


def test_empty_cells_are_gaps_and_zero_is_then_a_rating(save, triples):
    ratings = read_ratings(save("4,,0\n,,\n,2,\n"), wide=True)
    assert triples(ratings) == [(0, 0, 4), (0, 2, 0), (2, 1, 2)]
    assert ratings.skipped == {}


@pytest.mark.parametrize("marker", ["0", "-1", "99"])
def test_an_undeclared_marker_is_refused(save, marker):
    path = save(BARE.replace("0", marker) + ",,\n")
    with pytest.raises(RecsqlError, match=f"line 1: .*--missing {marker} .*--missing none"):
        read_ratings(path, wide=True)
    assert len(read_ratings(path, wide=True, missing="none").rows) == 9
    assert len(read_ratings(path, wide=True, scale=(-1, 99)).rows) == 9


@pytest.mark.parametrize(
    "content", [BARE, ROWS_LABELLED, "user,i1,i2,i3\n" + ROWS_LABELLED, "1 -1 3 -1 2 4\n" * 2]
)
def test_a_matrix_is_not_loaded_as_long(save, content):
    with pytest.raises(RecsqlError, match="--wide"):
        read_ratings(save(content))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("101,3,4\n102,5,2\n103,4,4\n", "--user 1"),
        ("10,20,30\n" + BARE, "--header"),
        ("user,tea,tea\nann,1,2\n", "two columns for tea"),
        (
            "user," + ",".join(f"i{n % 150}" for n in range(152)) + "\nal" + ",1" * 152,
            "two columns",
        ),
        ("user,tea,jam\nann,1,good\nbob,2,3\n", "line 2: rating good under jam"),
        ("user,item,rating\n1,2,3\n", "without --wide"),
    ],
)
def test_questions(save, content, message):
    with pytest.raises(RecsqlError, match=message):
        read_ratings(save(content), wide=True, missing=0)


def test_counts(save):
    ratings = read_ratings(save(BARE), wide=True, implicit=True)
    assert ratings.rows["quantity"].to_pylist() == [2, 5, 3, 2, 5, 4, 3]


def test_an_item_that_starts_like_a_total_is_kept(save):
    rows = read_ratings(save("user,Up,Total Recall\nana,4,5\nbo,3,2\n"), wide=True).rows
    assert set(rows["item_id"].to_pylist()) == {"Up", "Total Recall"}


def test_a_survey_keeps_its_times_and_leaves_out_its_text(save, triples):
    path = save(
        "Sent,Team,Name,Vegan,Ice Age,Up,Comments,Comments\n"
        "2024-03-25 09:00,red,al,yes,5,2,fun,ok\n2024-03-26 10:00,red,bo,no,,3,10,\n"
    )
    ratings = read_ratings(path, wide=True)
    assert triples(ratings) == [("al", "Ice Age", 5), ("al", "Up", 2), ("bo", "Up", 3)]
    assert [time.day for time in ratings.rows["rated_at"].to_pylist()] == [25, 25, 26]
    assert ratings.left_out == ["Team", "Vegan", "Comments", "Comments (2)"]


def test_items_in_rows(save, triples):
    expected = [("al", "Up", 4), ("bo", "Big", 2)]
    assert triples(read_ratings(save("Title,al,bo\nUp,4,\nBig,,2\n"), wide=True)) == expected
    assert triples(read_ratings(save("x,al,bo\nUp,4,\nBig,,2\n"), wide=True, item="x")) == expected
    frame = pd.DataFrame({"al": [4, None], "bo": [None, 2]}, pd.Index(["Up", "Big"], name="film"))
    assert triples(read_ratings(frame, wide=True)) == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("user,Sum,a,b\nal,5,2,3\nbo,4,4,\n", "--ignore Sum"),
        ("user,a,b,c,pts\nal,1,2,3,6\nbo,4,,1,5\n", "--ignore pts"),
        ("ID,user,a,b\n1,al,2,3\n2,bo,4,\n", "--ignore ID"),
        ("user,x,y,z,a,b\nal,31,170,70,1,2\nbo,47,180,80,4,5\n", "x --ignore y --ignore z"),
        ("user,gender,a,b\nal,0,2,3\nbo,1,4,\n", "--ignore gender"),
        ("user,x,a,y,b\nal,31,2,170,3\nbo,45,4,181,\n", "--ignore x --ignore y"),
        ("40,1.5,99,-3\n100,99,2,8\n40,-6,7,99\n", "--ignore 1 --missing 99"),
    ],
)
def test_a_column_unlike_the_others_is_asked_about(save, content, message):
    with pytest.raises(RecsqlError, match=message):
        read_ratings(save(content), wide=True, skip_bad=True)


def test_a_matrix_of_likes(save, triples):
    ratings = read_ratings(save("user,a,b\nal,like,\nbo,dislike,like\n"), wide=True)
    assert triples(ratings) == [("al", "a", 1), ("bo", "a", 0), ("bo", "b", 1)]
