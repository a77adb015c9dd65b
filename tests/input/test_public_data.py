import pytest

from recsql.reading import read_items, read_ratings, read_table


@pytest.mark.parametrize(
    ("path", "options", "counts"),
    [
        ("sushi/sushi3b.5000.10.score", {"wide": True, "missing": -1}, (50_000, 5_000, 100)),
        ("ml-100k/u.data", {}, (100_000, 943, 1_682)),
        ("ml-1m/ratings.parquet", {}, (1_000_203, 6_040, 3_706)),
        ("ml-latest-small/ratings.csv", {}, (100_836, 610, 9_724)),
        ("movietweetings/ratings.dat", {}, (100_000, 16_554, 10_506)),
        ("lastfm/user_artists.dat", {"implicit": True}, (92_834, 1_892, 17_632)),
    ],
)
def test_ratings(data, path, options, counts):
    ratings = read_ratings(data / path, **options)
    rows = ratings.rows
    assert (len(rows), len(rows["user_id"].unique()), len(rows["item_id"].unique())) == counts
    assert ratings.skipped == {}


@pytest.mark.parametrize(
    ("path", "encoding", "count"),
    [
        ("ml-100k/u.item", "latin-1", 1_682),
        ("ml-1m/movies.dat", "utf-8", 3_883),
        ("ml-latest-small/movies.csv", "utf-8", 9_742),
        ("movietweetings/movies.dat", "utf-8", 10_506),
    ],
)
def test_items(data, path, encoding, count):
    rows = read_items(data / path, encoding=encoding).rows
    assert (len(rows), rows["title"].null_count) == (count, 0)


def test_messages(data):
    assert len(read_table(data / "sms-spam/spam.csv", encoding="latin-1")) == 5_572


def test_orders_with_guests_and_returns(data):
    path = data / "online-retail/orders.parquet"
    rows = read_ratings(path, basket="InvoiceNo").rows
    returns = sum(quantity < 0 for quantity in rows["quantity"].to_pylist())
    assert (len(rows), rows["user_id"].null_count, returns) == (541_909, 135_080, 10_624)
    assert len(read_items(path).rows) == 4_070
