"""Only `grant` opens anything, and no role learns a row or column that the source hides."""

import pytest

import recsql
from recsql.engines.base import Function, Parameter
from tests.support import assert_same, random_ratings, run_cli

psycopg = pytest.importorskip("psycopg")
Denied = psycopg.errors.InsufficientPrivilege

RATINGS = random_ratings(2, items=12, density=0.4)
HIDDEN = (2, 5)
OWN_ROWS = """
    alter table reviews enable row level security;
    create policy own on reviews using (user_id::text = current_setting('app.user', true));
    grant select on reviews to app;
"""
LIVE_PRODUCTS = """
    alter table products enable row level security;
    create policy live on products using (is_live);
    grant select (item_id, title, price) on products to app;
"""


class Shop:
    """A database with the owner's tables `reviews` and `products`."""

    def __init__(self, url):
        self.url = url
        rows = ", ".join(map(str, RATINGS.itertuples(index=False, name=None)))
        self.run(
            "create table reviews (user_id int, item_id int, rating smallint); "
            f"insert into reviews values {rows}; "
            "create table products as select i as item_id, 'Item ' || i as title, i * 3 as price, "
            f"i * 2 as cost, i not in {HIDDEN} as is_live from generate_series(0, 11) as i"
        )

    def run(self, sql, role="analyst", user=""):
        """`user` is who has logged in to the application."""
        with psycopg.connect(self.url.replace("analyst", role), prepare_threshold=None) as session:
            session.execute("select set_config('app.user', %s, true)", [str(user)])
            result = session.execute(sql)
            return result.fetchall() if result.description else None

    def connect(self, role="analyst"):
        return recsql.connect(self.url.replace("analyst", role), schema="recs")

    def install(self, model="item_knn"):
        db = self.connect().use("reviews", items="products")
        db.model(model).fit().rank_all(3, into="picks", reasons=True)
        return db

    def rows_seen(self, role):
        """The tables and views of our schema in which the role finds a row."""
        names = self.run(
            "select relname from pg_class "
            "where relnamespace = 'recs'::regnamespace and relkind in ('r', 'v')"
        )
        seen = set()
        with psycopg.connect(self.url.replace("analyst", role), autocommit=True) as session:
            for (name,) in names:
                try:
                    if session.execute(f"select 1 from recs.{name} limit 1").fetchall():
                        seen.add(name)
                except Denied:
                    continue
        return seen


@pytest.fixture
def shop(direct_url):
    return Shop(direct_url)


def test_explain_and_audience_need_the_right_to_read_every_rating(shop):
    with shop.install() as db:
        db.grant("app")
    calls = [
        "select e.* from recs.picks, recs.item_knn_explain(user_id, item_id) as e",
        "select * from recs.recsql_item_knn_explain_for(3, 1, null)",
        "select * from recs.item_knn_audience(1)",
    ]
    for rights in ("select 1", "grant select (user_id, item_id) on reviews to app"):
        shop.run(rights)
        for call in calls:
            with pytest.raises(Denied, match="shows ratings"):
                shop.run(call, "app")
    shop.run("grant select on reviews to app")
    for call in calls:
        assert shop.run(call, "app") == shop.run(call) != []
    shop.run(OWN_ROWS)
    with pytest.raises(Denied, match="shows ratings"):
        shop.run(calls[0], "app", user=3)


@pytest.mark.parametrize("is_loaded", [False, True])
def test_default_privileges_open_nothing(shop, is_loaded):
    shop.run(
        "create schema recs; grant usage on schema recs to app; "
        "alter default privileges grant all on tables to app; "
        "alter default privileges grant all on functions to app"
    )
    with shop.connect() as db:
        if is_loaded:
            db.load(RATINGS)
        else:
            db.use("reviews", items="products")
        db.model("item_knn").fit().rank_all(3, into="picks")
        db.rank_all(3, into="public.picks")
        assert shop.rows_seen("app") == set()
        for refused in ("public.picks", "recs.item_knn_rank(3)", "recs.popular_rank(3)"):
            with pytest.raises(Denied):
                shop.run(f"select * from {refused}", "app")
        db.grant("app")
    assert len(shop.run("select * from recs.item_knn_rank(3, 2)", "app")) == 2
    shop.run("revoke all on all tables in schema recs from app")
    with pytest.raises(Denied):
        shop.run("select * from recs.item_knn_rank(3)", "app")


def test_a_role_that_reads_all_data_gets_no_hidden_row(shop, superuser):
    superuser("drop role if exists auditor; create role auditor login in role pg_read_all_data")
    shop.run(OWN_ROWS + LIVE_PRODUCTS)
    shop.install("auto").close()
    assert shop.run("select * from reviews", "auditor") == []
    assert shop.rows_seen("auditor") == {"items", "recsql_catalog", "recsql_version"}
    assert not shop.run(f"select 1 from recs.items where item_id in {HIDDEN}", "auditor")
    with pytest.raises(Denied, match="may not ask"):
        shop.run("select * from recs.auto_rank(3)", "auditor")


def test_a_user_whose_rows_are_hidden_gets_a_visitors_list(shop):
    shop.run(OWN_ROWS)
    with shop.install("auto") as db:
        db.grant("app")
    for call in ("auto_rank({}, 5)", "auto_reasons({}, 5)", "slope_one_predict({}, 1)"):
        query = f"select * from recs.{call}"
        personal, visitors = shop.run(query.format(3)), shop.run(query.format("null"))
        assert personal != visitors
        assert shop.run(query.format(3), "app", user=3) == personal
        assert shop.run(query.format(3), "app", user=4) == visitors
    listed = "select distinct user_id from recs.picks"
    assert shop.run(listed, "app", user=3) == [(3,)]
    with shop.connect() as db, shop.connect("app") as app:
        assert_same(app.rank(3, where="item_id > 0"), db.rank(None, where="item_id > 0"))

        run_cli("grant", shop.url, "app", "--trusted")
        assert_same(app.rank(3), db.rank(3))
        assert len(shop.run(listed, "app")) == len(shop.run(listed))
        with pytest.raises(recsql.RecsqlError, match="shows ratings"):
            app.explain(3, 1)

        db.grant("app")
        assert_same(app.rank(3), db.rank(None))


def test_a_user_with_some_hidden_rows_gets_a_visitors_list(shop):
    shop.run(
        "alter table reviews enable row level security; grant select on reviews to app; "
        "create policy most on reviews using (user_id <> 3 or rating > 2); "
        "insert into reviews values (3, 0, 1), (3, 1, 5); "
        "create view all_reviews with (security_invoker) as select * from reviews; "
        "grant select on all_reviews to app"
    )
    with shop.connect() as db:
        db.use("all_reviews").grant("app")
    ask = "select * from recs.rp3beta_rank({})".format
    assert shop.run(ask(3), "app") == shop.run(ask("null")) != shop.run(ask(3))
    assert shop.run(ask(4), "app") == shop.run(ask(4)) != shop.run(ask("null"))


def test_hidden_items_and_denied_columns_stay_hidden(shop):
    shop.run(LIVE_PRODUCTS)
    with shop.install("auto") as db:
        db.grant("app")
    live = [item for item in range(12) if item not in HIDDEN]
    items = shop.run("select item_id, title, price, cost from recs.items order by 1", "app")
    assert items == [(item, f"Item {item}", item * 3, None) for item in live]

    every_user = "generate_series(0, 13) as u"
    for query in (
        f"select item_id, because_item_id from {every_user}, recs.auto_reasons(u)",
        f"select item_id, null from {every_user}, recs.auto_scores(u)",
        "select item_id, null from generate_series(0, 11) as i, recs.auto_similar(i)",
        "select item_id, because_item_id from recs.picks",
    ):
        assert {item for row in shop.run(query) for item in row} & set(HIDDEN)
        seen = {item for row in shop.run(query, "app") for item in row} - {None}
        assert seen
        assert seen <= set(live)
    assert shop.run("select * from recs.auto_similar(2)", "app") == []
    full_list = f"select * from recs.auto_rank(1, 5, exclude := array{list(HIDDEN)})"
    assert shop.run("select * from recs.auto_rank(1, 5)", "app") == shop.run(full_list)
    with shop.connect("app") as app:
        assert app.rank(1, where="cost >= 0").empty
        assert set(app.rank(1, 20, where="price > 9")["item_id"]) == {4, 6, 7, 8, 9, 10, 11}


def test_a_grant_alone_shows_only_ids_and_titles(shop):
    with shop.install() as db:
        db.grant("app")
    assert shop.run("select title, cost from recs.items where item_id = 4", "app") == [
        ("Item 4", None)
    ]
    bookkeeping = {"recsql_access", "recsql_catalog", "recsql_passes", "recsql_version"}
    assert shop.rows_seen("app") == {"items", "picks", "recsql_status", *bookkeeping}
    with pytest.raises(Denied):
        shop.run("select secret from recs.recsql_access", "app")
    with pytest.raises(Denied, match="internal"):
        shop.run("select * from recs.recsql_run_item_knn_explain('3', '1', '{}')", "app")


def test_a_reader_of_the_view_is_not_given_the_fit(shop):
    with shop.connect() as db:
        db.use("reviews")
        shop.run("grant usage on schema recs to app; grant select on recs.ratings to app")
        db.model("user_knn").fit()
    assert shop.rows_seen("app") == set()


def test_a_grant_says_when_the_role_will_see_nothing(shop):
    shop.run("alter table reviews enable row level security")
    with shop.connect() as db, pytest.warns(recsql.RecsqlWarning, match="trusted=True"):
        db.use("reviews").grant("app")


def test_row_security_that_comes_later_is_followed(shop):
    with shop.install() as db:
        db.grant("app")
        query = "select * from recs.item_knn_rank({})".format
        assert shop.run(query(3), "app") == shop.run(query(3))
        shop.run(OWN_ROWS)
        assert shop.run(query(3), "app") == shop.run(query("null")) != shop.run(query(3))
        db.grant("app")
    assert shop.run("select distinct user_id from recs.picks", "app", user=4) == [(4,)]


def test_the_rules_follow_the_names_of_parameters(shop):
    shop.run(OWN_ROWS + LIVE_PRODUCTS)
    parameters = [Parameter("item"), Parameter("for_user"), Parameter("items", "bigint[]")]
    columns = {"item": "varchar", "who": "varchar", "items": "varchar"}
    with shop.install() as db:
        db.grant("app")
        echo = Function("echo", parameters, columns, "select $1, $2, $3")
        db.installation.engine.create_function(echo)
    ask = "select * from recs.echo({}, 3, array[1, 2])".format
    assert shop.run(ask(1), "app", user=3) == [("1", "3", "{1,NULL}")]
    assert shop.run(ask("'2.0'"), "app", user=4) == [(None, None, "{1,NULL}")]
    assert shop.run(ask(2)) == [("2", "3", "{1,2}")]


def test_a_role_that_was_set_counts_as_the_caller(shop, superuser):
    """PostgREST logs in as one role, and takes the visitor's with `set role`."""
    superuser("drop role if exists gateway; create role gateway login noinherit in role app")
    shop.run(OWN_ROWS)
    with shop.install() as db:
        db.grant("app")
    with psycopg.connect(shop.url.replace("analyst", "gateway")) as session:
        session.execute("set transaction read only; set local role app")
        session.execute("select set_config('app.user', '3', true)")
        ask = "select * from recs.item_knn_rank({})".format
        assert session.execute(ask(3)).fetchall() == shop.run(ask(3))
        assert session.execute(ask(4)).fetchall() == shop.run(ask("null"))


def test_an_item_is_hidden_from_the_moment_that_its_policy_says_so(shop):
    shop.run(LIVE_PRODUCTS + "update products set is_live = true")
    with shop.install() as db:
        db.grant("app")
    query = "select item_id from recs.popular_rank(null, 12)"
    best, *others = shop.run(query)
    assert shop.run(query, "app") == [best, *others]
    shop.run(f"update products set is_live = false where item_id = {best[0]}")
    assert shop.run(query, "app") == others
