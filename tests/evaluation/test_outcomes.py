"""Keeping past runs, holding out a control group, and measuring what the lists led to."""

import json
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import recsql
from recsql import RecsqlError
from recsql.state import list_tables
from tests.support import assert_same, run_cli, table_contents

SENT = pd.Timestamp("2024-03-01 06:00")


def shop(users=300):
    """Each user has bought three of the ten items on one of three shelves."""
    rng = np.random.default_rng(0)
    rows = [(u, u % 3 * 10 + i) for u in range(users) for i in rng.choice(10, 3, replace=False)]
    bought_at = pd.Timestamp("2024-01-01 09:00") + pd.to_timedelta(np.arange(len(rows)), "min")
    return pd.DataFrame(rows, columns=["user_id", "item_id"]).assign(timestamp=bought_at)


def controls(lists):
    return set(lists.user_id[lists.model == "control"])


def put(db, name, frame):
    rows = ", ".join(f"({u}, {i}, '{m}', timestamp '{t}')" for u, i, m, t in frame)
    columns = "user_id, item_id, model, generated_at"
    db.sql(f"create table {name} as select * from (values {rows}) as t ({columns})")


def test_the_control_group_gets_trending_under_the_same_options(store, db):
    store.load(shop())
    model, options = store.model("rp3beta"), {"exclude": [0, 10], "reasons": True}
    lists = model.rank_all(3, control=0.2, **options)
    chosen = controls(lists)
    assert 40 < len(chosen) < 80
    for name, label, is_control in (("rp3beta", "rp3beta", False), ("trending", "control", True)):
        whole = store.model(name).rank_all(3, **options)
        expected = whole[whole.user_id.isin(chosen) == is_control].assign(model=label)
        assert_same(lists[lists.model == label], expected)
    assert model.rank_all(3, control=0.2, into="picks", **options) == len(lists)
    written = store.sql("select * from picks order by user_id, rank")
    assert_same(written[lists.columns].astype(lists.dtypes), lists)
    # The same users, whatever the engine, the model, the share and the users asked about.
    db.load(shop())
    assert controls(db.model("popular").rank_all(1, control=0.2)) == chosen
    assert controls(model.rank_all(1, control=0.1)) < chosen
    assert controls(model.rank_all(1, control=0.2, users=range(50))) == chosen & set(range(50))


def test_runs_are_appended_pruned_and_forgotten(store):
    store.load(shop(30))
    model = store.model("popular")

    def sizes():
        query = "select count(*) from picks_history group by generated_at order by generated_at"
        return [size for (size,) in store.rows(query).rows]

    model.rank_all(3, into="picks", keep_history=True)
    store.sql("update picks_history set generated_at = generated_at - interval '40 days'")
    model.rank_all(2, into="picks", keep_history=True, history_days=60, reasons=True)
    model.rank_all(1, users=[4], into="picks", keep_history=True)
    assert (sizes(), len(store.sql("select * from picks"))) == ([90, 60, 1], 59)
    model.rank_all(1, into="picks", keep_history=True, history_days=30)
    assert sizes() == [60, 1, 30]
    store.forget(4)
    assert sizes() == [58, 29]
    store.rate("guest", 0)  # Ids become text, in the history too.
    model.rank_all(1, into="picks", keep_history=True)
    assert sizes() == [58, 29, 30]


def test_a_run_and_its_history_commit_together(store):
    store.load(shop(30))
    store.sql(
        "create table picks_history (user_id bigint, rank int check (rank < 3), item_id bigint, "
        "model text, generated_at timestamp)"
    )
    store.model("popular").rank_all(2, into="picks", keep_history=True)
    before = table_contents(store)
    with pytest.raises(RecsqlError, match=r"(?i)constraint"):
        store.model("popular").rank_all(3, into="picks", keep_history=True)
    assert table_contents(store) == before


@pytest.mark.parametrize("is_remote", [False, True])
def test_a_history_and_a_table_of_lists_are_never_mixed_up(db, tmp_path, is_remote):
    db.load(shop(30))
    model = db.model("popular")
    to = {"to": f"sqlite:///{tmp_path / 'shop.sqlite'}"} if is_remote else {}
    model.rank_all(into="picks", keep_history=True, **to)
    with pytest.raises(RecsqlError, match="holds the history"):
        model.rank_all(into="picks_history", **to)
    model.rank_all(into="by_history", **to)
    with pytest.raises(RecsqlError, match="not a history"):
        model.rank_all(into="by", keep_history=True, **to)


def test_another_database_keeps_a_history_for_outcomes(db, tmp_path, monkeypatch):
    db.load(shop(60))
    url = f"sqlite:///{tmp_path / 'shop.sqlite'}"
    for days_ago, keep in ((50, {}), (20, {}), (10, {"history_days": 30})):

        class Clock(datetime):
            moment = datetime.now(UTC) - timedelta(days=days_ago)

            @classmethod
            def now(cls, tz=None):
                return cls.moment

        monkeypatch.setattr(list_tables, "datetime", Clock)
        for to in (None, url):
            db.model("popular").rank_all(
                into="picks", to=to, control=0.3, keep_history=True, **keep
            )
    db.rate(1, 29, time=datetime.now(UTC) - timedelta(days=19))
    results = db.outcomes("picks", to=url)
    assert_same(results, db.outcomes("picks"))
    assert results.runs.tolist() == [2, 2]
    assert (results.users * results.events_per_user).sum() == pytest.approx(1 / 2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"keep_history": True}, "needs into="),
        ({"keep_history": True, "into": "picks.parquet"}, "needs a table"),
        ({"keep_history": True, "into": "p" * 60}, "too long"),
        ({"history_days": 30, "into": "picks"}, "goes with keep_history"),
        ({"control": 10}, "from 0 to 1"),
        ({"control": 1}, "no users"),
    ],
)
def test_mistakes_in_a_run_are_named(db, options, message):
    db.load(shop(9))
    with pytest.raises(RecsqlError, match=message):
        db.model("popular").rank_all(**options)


def test_outcomes_worked_by_hand(store):
    later = SENT + pd.Timedelta(days=2)
    lists = [(user, 1, "new", SENT) for user in (1, 2, 3, 4)] + [(1, 2, "new", later)]
    lists += [(user, 9, "control", SENT) for user in (5, 6)] + [(6, 9, "control", later)]
    # Another week's lists, which "new" must not be compared with.
    lists += [(7, 9, "control", SENT + pd.Timedelta(days=30))]
    put(store, "picks", lists)
    events = [
        (1, 2, "purchase", 1),  # Listed only afterwards.
        (1, 3, "purchase", 3),  # In two windows.
        (1, 3, "purchase", 8),  # Only in the second.
        (2, 1, "purchase", 7),  # A hit at the window's very end.
        (2, 1, "purchase", -1),
        (3, 1, "view", 1),
        (3, 2, "impression", 1),
        (4, 1, "purchase", 7.1),
        (5, 9, "purchase", 1),
        (7, 9, "purchase", 31),
        (8, 1, "purchase", 1),  # This user got no list.
    ]
    frame = pd.DataFrame(events, columns=["user_id", "item_id", "event", "day"])
    frame["timestamp"] = SENT + pd.to_timedelta(frame.pop("day"), "D")
    store.load(frame, event_weights={"impression": 0})
    new, control = store.outcomes("picks", hit_events=["purchase"]).itertuples()
    treated, untreated = [2, 1, 0, 0], [1, 0]  # Each user's events per list.
    assert (new.model, new.users, new.runs) == ("new", 4, 2)
    assert (new.hit_rate, new.events_per_user) == (0.25, 0.75)
    assert (control.users, control.hit_rate) == (3, pytest.approx(2 / 3))
    assert (new.hit_rate_gain, new.events_per_user_gain) == (-0.25, 0.25)
    assert new.events_per_user_lift == 0.5
    joint = np.var(treated + untreated, ddof=1)
    margin = stats.t.ppf(0.975, 4) * np.sqrt(joint / 4 + joint / 2)
    assert new.events_per_user_gain_high == pytest.approx(0.25 + margin, abs=1e-3)
    assert (new.verdict, new.window_ended, pd.isna(control.verdict)) == ("unclear", True, True)
    every_like = store.outcomes("picks").iloc[0]
    assert (every_like.hit_rate, every_like.events_per_user) == (0.5, 1)


@pytest.mark.parametrize(("extra", "verdict"), [(0.4, "better"), (-0.4, "worse")])
def test_outcomes_finds_a_planted_gain(tmp_path, extra, verdict):
    path, rng = tmp_path / "shop.duckdb", np.random.default_rng(0)
    with recsql.connect(path) as db:
        db.load(shop(2000), fit=False)
        db.model("rp3beta").rank_all(3, into="picks", keep_history=True, control=0.1)
        assert not db.outcomes("picks").window_ended.any()
        db.sql(f"update picks_history set generated_at = '{SENT}'")
        firsts = db.sql("select user_id, item_id, model from picks where rank = 1 order by all")
        counts = rng.poisson(np.where(firsts.model == "control", 1, 1 + extra))
        bought = firsts.loc[firsts.index.repeat(counts), ["user_id", "item_id"]]
        times = SENT + pd.to_timedelta(np.arange(len(bought)) + 1, "min")
        db.load(bought.assign(timestamp=times), fit=False)
    report = tmp_path / "outcomes.html"
    printed = run_cli("outcomes", path, "picks", "--format", "json", "--report", report).stdout
    model, _ = json.loads(printed)
    assert model["events_per_user_gain_low"] < extra < model["events_per_user_gain_high"]
    assert (model["verdict"], model["window_ended"]) == (verdict, True)
    assert f"rp3beta did {verdict} than the control group" in report.read_text(encoding="utf-8")
    assert verdict in run_cli("outcomes", path, "picks", "--format", "table").stdout


def test_intervals_cover_zero_where_there_is_no_gain(db):
    """400 experiments at once: each has a day, a model and 300 users of its own, of whom 30 are
    its control group. Most users do nothing and a few do much, whichever list they get."""
    rng, n_experiments, n_users = np.random.default_rng(0), 400, 300
    users = np.arange(n_experiments * n_users)
    active = users.repeat(rng.negative_binomial(0.5, 0.4, len(users)))
    seconds = active // n_users * 86400 + rng.integers(1, 80_000, len(active))
    events = {"user_id": active, "item_id": rng.integers(3, size=len(active))}
    db.load(pd.DataFrame(events | {"timestamp": SENT + pd.to_timedelta(seconds, "s")}), fit=False)
    db.sql(
        f"create table picks as select range as user_id, 0 as item_id, range // {n_users} as day, "
        "if(range % 10 = 0, 'control', 'model ' || day) as model, "
        f"timestamp '{SENT}' + to_days(day::int) as generated_at from range({len(users)})"
    )
    results = db.outcomes("picks").query("model != 'control'")
    assert len(results) == n_experiments
    for verdicts in (results.verdict, results.hit_rate_verdict):
        assert 0.92 <= (verdicts == "unclear").mean() <= 0.98


def test_outcomes_says_what_is_missing(db, tmp_path):
    db.load(shop(9))
    label = "<script>"
    put(db, "picks", [(1, 1, label, SENT)])
    with pytest.warns(recsql.RecsqlWarning, match="no control group"):
        assert db.outcomes("picks", report=tmp_path / "page.html").verdict.isna().all()
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "&lt;script&gt; has no control group" in page
    assert label not in page
    db.sql("create table nothing_sent as from picks limit 0")
    for table, options, message in (
        ("pics", {}, "no table pics"),
        ("ratings", {}, "has no model"),
        ("nothing_sent", {}, "holds no lists"),
        ("picks", {"days": 0}, "days must be"),
        ("picks", {"hit_events": ["sale"]}, "no event of type"),
    ):
        with pytest.raises(RecsqlError, match=message):
            db.outcomes(table, **options)
    db.load(shop(9).drop(columns="timestamp"), replace=True)
    with pytest.raises(RecsqlError, match="time of each event"):
        db.outcomes("picks")


def test_a_table_in_place_on_the_server_gives_duckdbs_outcomes(postgres_url):
    rows = [(u, i, str(t)) for u, i, t in shop(40).itertuples(index=False)]
    rows += [(u, u % 30, str(SENT + pd.Timedelta(hours=u + 1))) for u in range(0, 40, 2)]
    values = ", ".join(f"({u}, {i}, timestamp '{t}')" for u, i, t in rows)
    found = []
    for db in (recsql.connect(), recsql.connect(postgres_url, compute="server")):
        with db:
            sales = f"{db.installation.engine.schema}.sales"
            db.sql(f"create table {sales} as select * from (values {values}) as t (u, i, bought)")
            db.use(sales, user="u", item="i", time="bought")
            for n in (2, 3):
                db.model("popular").rank_all(
                    n, into="picks", control=0.3, keep_history=True, history_days=9
                )
            history = f"{db.installation.engine.schema}.picks_history"
            assert db.rows(f"select count(*) from {history}").rows == [(200,)]
            db.sql(
                f"create table {sales}_sent as select distinct user_id, item_id, model, "
                f"timestamp '{SENT}' as generated_at from {history}"
            )
            found.append(db.outcomes("sales_sent", days=1))
    assert found[0].events_per_user.min() > 0
    assert_same(*found)
