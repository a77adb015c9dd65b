"""What is particular to Spark: temporary views, table folders and executors."""

import sys
from pathlib import Path

import pandas as pd
import pytest

import recsql
from benchmarks import synthetic
from recsql.export import script
from recsql.jobs import cluster, sampling
from tests.support import QUICK_JVM, assert_same, program, random_ratings, text_id
from tests.warehouses.places import ENGINES, assert_lists, reference, run, shop

on_spark = pytest.mark.parametrize("place", ENGINES[2:], indirect=True)


@on_spark
def test_awkward_names_outputs_and_uninstall(place, tmp_path):
    ratings, items = shop()
    names = {"user_id": 'The "User"', "item_id": "select", "rating": "It's `5`"}
    place.put("ratings", ratings)
    place.put("items", items)
    source = place.put("Order", ratings.rename(columns=names))
    with pytest.raises(recsql.RecsqlError, match="did not create"):
        recsql.connect(place.target, schema=place.schema).use(source, user=1, item=2, rating=3)
    recsql.connect(place.target, schema=place.schema).uninstall()
    assert place.tables() == {"ratings", "items", "order"}

    db = recsql.connect(place.target, schema="Where")
    roles = {"user": names["user_id"], "item": "select", "rating": names["rating"]}
    db.use(source, **roles, time="at", items=f"{place.schema}.items")
    expected = reference(ratings, items, time="at").model("popular").rank_all(3)
    for into in ("Table", tmp_path / "lists.parquet") * 2:
        assert db.model("popular").rank_all(3, into=into) == len(expected)
    assert_lists(place.read("Where", "Table"), expected)
    assert_lists(pd.read_parquet(tmp_path / "lists.parquet"), expected)
    assert len(db.sql("select * from user_means")) == ratings["user_id"].nunique()
    db.uninstall()
    assert not place.target.catalog.databaseExists("Where")
    assert len(place.read(place.schema, "ratings")) == len(ratings)


@on_spark
def test_a_schema_with_its_catalog_and_a_url_for_the_lists(place, tmp_path):
    ratings, name = random_ratings(2), f"{place.schema}_recs"
    db = recsql.connect(place.target, schema=f"spark_catalog.{name}")
    model = db.use(place.put("reviews", ratings)).model("popular").fit()
    expected = reference(ratings).model("popular").rank_all(2)
    url = (tmp_path / "lists.parquet").as_uri()
    model.rank_all(2, into="picks")
    model.rank_all(2, into=url)
    model.rank_all(1, users=[1], into=url)
    assert_lists(place.read(name, "picks"), expected)
    assert_lists(
        pd.read_parquet(tmp_path / "lists.parquet"), expected.query("rank == 1 or user_id != 1")
    )
    assert len(db.sql("select * from picks")) == len(expected)
    (theirs := tmp_path / "theirs.parquet").write_text("mine")
    with pytest.raises(recsql.RecsqlError, match="does not hold"):
        model.rank_all(into=theirs.as_uri())
    db.uninstall()
    assert not place.target.catalog.databaseExists(name)


@on_spark
@pytest.mark.parametrize("most_broadcast", [10**6, 10])
def test_divided_sums_give_the_same_lists(place, monkeypatch, most_broadcast):
    monkeypatch.setattr(cluster, "_PAIRS_PER_TASK", 40)
    monkeypatch.setattr(cluster, "_MAX_BROADCAST_ROWS", most_broadcast)
    ratings, statements = random_ratings(2, text=True), []
    db = recsql.connect(
        place.target, schema=f"{place.schema}_recs", tracer=lambda sql, _: statements.append(sql)
    )
    lists = db.use(place.put("reviews", ratings)).model("rp3beta").fit().rank_all(3)
    assert_lists(lists, reference(ratings).model("rp3beta").rank_all(3))
    divided = [sql for sql in statements if "repartition(" in sql]
    assert len(divided) == 2
    assert all((sql.count("repartition(") == 2) == (most_broadcast == 10) for sql in divided)


@on_spark
def test_only_a_sample_without_the_bot_reaches_the_driver(place, monkeypatch):
    from recsql.engines.spark import Spark

    monkeypatch.setattr(sampling, "_MIN_EVENTS", 3000)
    monkeypatch.setattr(sampling, "_MAX_ROWS", 100)
    fetched, arrow = [], Spark.arrow
    monkeypatch.setattr(Spark, "arrow", lambda *a: fetched.append(arrow(*a)) or fetched[-1])
    rows = synthetic.ratings(12_000, 600, 500)
    rows = synthetic.with_heavy_user(rows, 450)
    items = pd.DataFrame({"item_id": range(500), "title": [f"no{n % 50} x" for n in range(500)]})
    db = recsql.connect(place.target, schema=f"{place.schema}_recs")
    db.use(place.put("reviews", rows), items=place.put("things", items)).model("auto").fit()
    (sample,) = [table.to_pandas() for table in fetched if "rating" in table.column_names]
    assert 2000 < len(sample) < 4000
    assert rows["user_id"].max() not in set(sample["user_id"])
    assert len(sample) == rows["user_id"].isin(sample["user_id"]).sum()
    assert "learned from" in str(db.status())


def test_the_engine_needs_no_java_gateway():
    pytest.importorskip("pyspark")
    # PySpark's own check for a Spark Connect client is whether it lacks pyspark.core.
    absent = "import sys; sys.modules.update(dict.fromkeys(['py4j', 'pyspark.core']))"
    run(sys.executable, "-c", f"{absent}; import recsql.engines.spark")


@on_spark
def test_refits_follow_a_temporary_view(place):
    ratings, user = random_ratings(5, text=True), text_id(3)
    view = f"{place.schema} Live.reviews"
    place.target.createDataFrame(ratings[:50]).createTempView(f"`{view}`")
    db = recsql.connect(place.target, schema=place.schema).use(view)
    models = [db.model("rp3beta").fit(), db.model("slope_one", variant="plain").fit()]
    tables = place.tables()
    place.target.createDataFrame(ratings).createOrReplaceTempView(f"`{view}`")
    assert [m["model"] for m in db.status().models if m["stale"]] == ["rp3beta"]
    for model in models:
        expected = reference(ratings).model(model.algorithm, **model.settings)
        assert_same(model.fit().rank(user, 3), expected.rank(user, 3))
    assert len(place.tables()) == len(tables)


@on_spark
def test_a_folder_of_the_users_is_left_alone(place):
    db = recsql.connect(place.target, schema=f"{place.schema}_recs")
    db.use(place.put("reviews", random_ratings(1)))
    folder = place.target.catalog.getDatabase(place.schema).locationUri + "/picks"
    place.target.range(3).write.parquet(folder)
    with pytest.raises(recsql.RecsqlError, match="did not write"):
        db.model("popular").rank_all(into=f"{place.schema}.picks")
    assert place.target.read.parquet(folder).count() == 3


def test_a_job_runs_on_two_executors_and_again_in_a_new_session(tmp_path, monkeypatch):
    pyspark = pytest.importorskip("pyspark")
    program("java")
    # Executors keep their files under SPARK_HOME.
    (home := tmp_path / "spark").mkdir()
    for part in ("bin", "jars", "python"):
        (home / part).symlink_to(Path(pyspark.__file__).with_name(part))
    monkeypatch.setenv("SPARK_HOME", str(home))
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", QUICK_JVM)
    monkeypatch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
    monkeypatch.setenv("SPARK_SCALA_VERSION", "2.13")
    monkeypatch.setenv("PYTHONPATH", str(Path(recsql.__file__).parent.parent))
    exported = script("reviews", dialect="spark", model="popular", into="recs.exported")
    (tmp_path / "script.sql").write_text(exported, encoding="utf-8")
    folders = []
    for seed, master in enumerate(["local-cluster[2,1,1024]", "local[1]"]):
        ratings = random_ratings(seed, text=True)
        ratings.to_parquet(tmp_path / "reviews.parquet")
        job = Path(__file__).with_name("nightly.py")
        run(sys.executable, job, master, tmp_path, cwd=tmp_path, timeout=600)
        for name, model in {"recommendations": "rp3beta", "exported": "popular"}.items():
            expected = reference(ratings).model(model).rank_all()
            assert_lists(pd.read_parquet(tmp_path / f"{name}.parquet"), expected)
        folders.append(len(list((tmp_path / "warehouse/recs.db").iterdir())))
    assert folders[0] == folders[1]
