"""Fixtures for real data, PostgreSQL and Spark. What is missing skips, except under `.ci/run`."""

import importlib.util
import os
import secrets
import shutil
import subprocess
import tempfile
import time
from pathlib import Path
from urllib.parse import urlsplit

import pytest

import recsql
from recsql.jobs import sums
from tests.support import QUICK_JVM, missing, new_database, program, template

# A small sum over pairs stays in SQL. Tests have small data, and must reach the compiled
# products that real data reaches.
sums.SMALL_INPUT = 0


@pytest.hookimpl(wrapper=True)
def pytest_cmdline_main(config):
    """The whole suite runs on every core. Named files, or an explicit `-n`, run as asked."""
    option = config.option
    is_whole_suite = not (option.file_or_dir or option.keyword or option.usepdb)
    is_worker = "PYTEST_XDIST_WORKER" in os.environ
    if is_whole_suite and not is_worker and getattr(option, "numprocesses", 0) is None:
        option.numprocesses, option.dist = "auto", "loadfile"
        option.maxprocesses = option.maxprocesses or 4
    return (yield)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Under `--dist loadgroup`, Spark's tests share one worker and so one JVM. Every other test
    goes with the rest of its file, so that the file's fixtures are made once."""
    for item in items:
        if not item.get_closest_marker("xdist_group"):
            group = "spark" if "spark" in item.fixturenames else item.module.__name__
            item.add_marker(pytest.mark.xdist_group(group))


@pytest.fixture(scope="session")
def data():
    if not os.environ.get("RECSQL_DATA"):
        missing("set RECSQL_DATA to the folder of public data sets (see docs/testing.md)")
    return Path(os.environ["RECSQL_DATA"])


@pytest.fixture(scope="session")
def postgres_socket():
    """A throwaway server whose default collation does not order text by its bytes."""
    if not importlib.util.find_spec("psycopg"):
        missing("PostgreSQL tests need the postgres extra")
    initdb, pg_ctl = program("initdb"), program("pg_ctl")
    folder = Path(tempfile.mkdtemp(prefix="recsql-pg"))
    prefix = []
    if os.geteuid() == 0:
        shutil.chown(folder, "nobody")
        prefix = ["runuser", "-u", "nobody", "--"]

    def run(*command):
        arguments = [*prefix, *command, "-D", folder / "data"]
        subprocess.run(arguments, check=True, cwd=folder, stdout=subprocess.DEVNULL)

    collation = ["--locale=C", "--locale-provider=icu", "--icu-locale=en-US"]
    run(initdb, "-A", "trust", "-U", "postgres", "-E", "UTF8", "--no-sync", *collation)
    options = f"-k {folder} -c listen_addresses='' -c fsync=off -c wal_level=logical"
    run(pg_ctl, "start", "-o", options, "-l", folder / "log")
    subprocess.run(_psql(folder, "create role analyst login; create role app login"), check=True)
    yield folder
    run(pg_ctl, "stop", "-m", "immediate")
    shutil.rmtree(folder)


@pytest.fixture(scope="session")
def pooler_port(postgres_socket):
    """PgBouncer in transaction mode, on a socket beside the server's. It wipes a connection after
    each transaction, so whatever needs a session fails every time and not by chance."""
    port, folder = 6432, postgres_socket
    (folder / "pooler.ini").write_text(
        f"[databases]\n* = host={folder}\n[pgbouncer]\nunix_socket_dir = {folder}\n"
        f"listen_port = {port}\nauth_type = trust\nauth_file = {folder}/roles\n"
        "pool_mode = transaction\nserver_reset_query_always = 1\nserver_idle_timeout = 2\n"
        "server_login_retry = 0\n"
    )
    (folder / "roles").write_text('"analyst" ""\n"app" ""\n')
    user = ["-u", "nobody"] if os.geteuid() == 0 else []
    with subprocess.Popen([program("pgbouncer"), "-q", *user, folder / "pooler.ini"]) as pooler:
        while not (folder / f".s.PGSQL.{port}").exists():
            assert pooler.poll() is None
            time.sleep(0.01)
        yield port
        pooler.kill()


@pytest.fixture(scope="session")
def superuser(postgres_socket):
    """Runs a statement as the server's superuser."""

    def run(statement, database="postgres"):
        subprocess.run([*_psql(postgres_socket, statement), database], check=True)

    return run


def _psql(socket, statement):
    return [program("psql"), "-q", "-h", socket, "-U", "postgres", "-c", statement]


@pytest.fixture(scope="session")
def new_postgres_url(postgres_socket, pooler_port, superuser):
    """Makes an empty database, owned by a role that is no superuser, and gives its URL
    through the pooler."""

    def make(options=""):
        name = f"test_{secrets.token_hex(4)}"
        superuser(f"create database {name} owner analyst {options}")
        return f"postgresql://analyst@/{name}?host={postgres_socket}&port={pooler_port}"

    return make


@pytest.fixture(scope="session")
def postgres_template(new_postgres_url):
    """The name of a database with recsql installed. PostgreSQL copies a database only if nobody
    is connected to it, so this goes around the pooler, which would stay connected."""
    url = new_postgres_url().partition("&")[0]
    recsql.connect(url).close()
    return urlsplit(url).path.lstrip("/")


@pytest.fixture
def postgres_url(request, new_postgres_url):
    """An empty database or, for a test that opens it as `store`, a copy of an installed one."""
    if "store" in request.fixturenames:
        return new_postgres_url(f"template {request.getfixturevalue('postgres_template')}")
    return new_postgres_url()


@pytest.fixture
def direct_url(postgres_url):
    """The same database without the pooler."""
    return postgres_url.partition("&")[0]


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    if not importlib.util.find_spec("pyspark"):
        missing("Spark tests need the spark extra")
    program("java")
    from pyspark.sql import SparkSession

    session = (
        SparkSession.builder.master("local[2]")
        .config("spark.driver.host", "127.0.0.1")
        .config("spark.driver.bindAddress", "127.0.0.1")
        .config("spark.driver.memory", "3g")
        .config("spark.sql.warehouse.dir", str(tmp_path_factory.mktemp("warehouse")))
        .config("spark.sql.shuffle.partitions", "2")
        # On small tables, compiling and replanning take longer than the work.
        .config("spark.driver.extraJavaOptions", QUICK_JVM)
        .config("spark.sql.adaptive.enabled", "false")
        .config("spark.sql.codegen.wholeStage", "false")
        .config("spark.ui.enabled", "false")
        .config("spark.ui.showConsoleProgress", "false")
        .getOrCreate()
    )
    yield session
    session.stop()


@pytest.fixture
def db():
    with new_database() as database:
        yield database


@pytest.fixture(params=["duckdb", "postgres"])
def target(request, tmp_path):
    """An empty place for a database that stores ratings."""
    if request.param == "postgres":
        return request.getfixturevalue("postgres_url")
    return str(tmp_path / "shop.duckdb")


@pytest.fixture
def store(target):
    if target.endswith(".duckdb") and not Path(target).exists():
        shutil.copy(template(), target)
    with recsql.connect(target) as database:
        yield database
