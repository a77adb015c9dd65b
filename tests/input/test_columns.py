import pytest

from recsql.errors import RecsqlError
from recsql.reading import choose_roles, read_ratings


def pick_columns(names, **options):
    return choose_roles({name: [2, 1] for name in names}, **options).columns


@pytest.mark.parametrize(
    "names",
    [
        ["userId", "movieId", "rating", "timestamp"],
        ["User-ID", "ISBN", "Book-Rating"],
        ["customer", "sku", "stars", "Order Date"],
        ["USER_ID", "ITEM_ID", "Rating (1-5)"],
    ],
)
def test_usual_names(names):
    roles = dict(zip(("user", "item", "rating", "time"), names, strict=False))
    assert pick_columns(["order_id", *names[::-1]], label="t") == roles


def test_an_id_is_preferred_to_a_name():
    columns = pick_columns(["user_name", "user_id", "title", "movie_id"], label="t")
    assert columns == {"user": "user_id", "item": "movie_id"}


def test_options_take_any_case_or_a_position():
    columns = pick_columns(["A", "B", "C"], label="t", user="b", item="1", basket=3)
    assert columns == {"user": "B", "item": "A", "basket": "C"}


@pytest.mark.parametrize(
    ("names", "options", "message"),
    [
        ("customer thing stars", {}, r"t has no item column \(found: .*\). Pass --item thing."),
        ("user movie_id book_id", {}, "several item columns"),
        ("user item plays", {}, "plays. Pass --implicit"),
        ("user item", {"rating": "9"}, "no column 9"),
        ("user item", {"user": "item", "item": 2}, "both name"),
    ],
)
def test_questions(names, options, message):
    with pytest.raises(RecsqlError, match=message):
        pick_columns(names.split(), label="t", **options)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("user,item,liking\n1,2,4\n", "--rating liking .* --implicit"),
        ("user,item,rating,rating\n1,2,4,5\n", "several rating columns"),
        ("1,2,13883\n1,3,5\n", "line 1: 13883 .* --implicit"),
        ("0,17,25,4\n1,17,26,3\n", "--rating 4"),
        ("17,25,good\n17,26,bad\n", "--rating none"),
    ],
)
def test_numbers_are_never_guessed_at(save, content, message):
    with pytest.raises(RecsqlError, match=message):
        read_ratings(save(content))


def test_no_rating_column_means_interactions(save):
    ratings = read_ratings(save("order_id,customer,sku\n1,ann,tea\n1,ann,tea\n"))
    assert ratings.implicit
    assert ratings.rows.select(["rating", "quantity", "basket_id"]).to_pylist() == 2 * [
        {"rating": None, "quantity": 1, "basket_id": None}
    ]


def test_counts_and_baskets(save):
    path = save("order,customer,sku,qty\n01,a,x,2\n01,a,y,0\n2,a,x,-1\n,b,x,1\n3,b,y,\n")
    ratings = read_ratings(path, implicit=True, basket="order")
    assert ratings.rows["quantity"].to_pylist() == [2, -1, 1]
    assert ratings.rows["basket_id"].to_pylist() == ["01", "2", None]
    assert ratings.skipped == {"zero count": 1, "empty count": 1}
    assert ratings.columns["rating"] == "qty"


def test_implicit_does_not_take_stars_for_counts(save):
    ratings = read_ratings(save("user,item,rating\n1,2,4\n"), implicit=True)
    assert ratings.rows["quantity"].to_pylist() == [1]


def test_positions_without_a_header(save, triples):
    assert triples(read_ratings(save("4,tea,17\n"), user="3", item=2)) == [(17, "tea", 4)]
    ratings = read_ratings(save("17,25,1711368000\n"))
    assert ratings.implicit
    assert ratings.columns == {"user": "column1", "item": "column2", "time": "column3"}


def test_odd_names_and_ids_stay_text(save, triples):
    path = save('"a""; --",it\'s,{x}\n=1+1,\'); select 1,4\n')
    ratings = read_ratings(path, user='a"; --', item="it's", rating="{x}")
    assert triples(ratings) == [("=1+1", "'); select 1", 4)]


def test_messages_hold_no_terminal_escapes(save):
    with pytest.raises(RecsqlError, match=r"\\x1b\[31m"):
        read_ratings(save("user,item,rating\n1,2,\x1b[31m\n"))


def test_likes_and_dislikes(save, triples):
    path = save("user,item,liked\n1,2,true\n1,3,False\n")
    with pytest.raises(RecsqlError, match="--rating liked"):
        read_ratings(path)
    assert triples(read_ratings(path, rating="liked")) == [(1, 2, 1), (1, 3, 0)]


@pytest.mark.parametrize("date", ["2024-01-15", "15 Jan 2024", "15/01/2024"])
def test_dates_without_a_header(save, date):
    assert read_ratings(save(f"17,25,4,{date}\n")).columns["time"] == "column4"
