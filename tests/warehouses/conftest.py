import getpass
import importlib.util
import secrets
import subprocess
import tempfile
import time
from functools import cache
from pathlib import Path

import pytest

from tests.support import missing, ml_100k, program, with_text_ids
from tests.warehouses import places


@pytest.fixture(params=places.ENGINES)
def place(request, tmp_path):
    if request.param == "duckdb":
        return places.DuckDB(str(tmp_path / "shop.duckdb"))
    if request.param == "postgres":
        return places.Postgres(request.getfixturevalue("postgres_url"))
    return places.Spark(request.getfixturevalue("spark"))


@pytest.fixture
def full_size(place):
    """Spark's own settings, which the shared session gives up to be quick on small tables."""
    names = ("spark.sql.adaptive.enabled", "spark.sql.codegen.wholeStage")
    before = {n: place.target.conf.get(n) for n in names if isinstance(place, places.Spark)}
    for name in before:
        place.target.conf.set(name, "true")
    yield
    for name, value in before.items():
        place.target.conf.set(name, value)


@pytest.fixture(scope="session")
def movies(data):
    """ML-100K with integer or text ids, and a model's lists on DuckDB."""

    @cache
    def get(ids, model, exported=False):
        ratings = with_text_ids(ml_100k(data)) if ids == "text" else ml_100k(data)
        # An export learns nothing. Giving auto one of its built-in weights keeps the others too.
        settings = {"weights": {"walks": 1}} if exported else {}
        return ratings, places.reference(ratings).model(model, **settings).rank_all()

    return get


@pytest.fixture(scope="session")
def mariadb():
    """A throwaway server on a Unix socket. Gives the socket, and a function that runs SQL."""
    if not importlib.util.find_spec("pymysql"):
        missing("MariaDB tests need PyMySQL")
    server, install, client = map(program, ("mariadbd", "mariadb-install-db", "mariadb"))
    with tempfile.TemporaryDirectory(prefix="recsql-my") as folder:
        socket = f"{folder}/socket"
        options = ["--no-defaults", f"--datadir={folder}/data", f"--user={getpass.getuser()}"]
        options += ["--innodb-log-file-size=8M", "--innodb-flush-log-at-trx-commit=0"]
        places.run(install, *options, "--auth-root-authentication-method=normal", "--skip-test-db")
        options += ["--skip-networking", f"--socket={socket}", f"--log-error={folder}/log"]

        def run(sql):
            places.run(client, "--no-defaults", f"--socket={socket}", "--user=root", "-e", sql)

        with subprocess.Popen([server, *options], stderr=subprocess.DEVNULL) as process:
            try:
                while not Path(socket).exists():
                    assert process.poll() is None, Path(folder, "log").read_text()
                    time.sleep(0.05)
                run(f"create user shop@localhost identified by '{places.PASSWORD}'")
                yield socket, run
            finally:
                process.kill()


@pytest.fixture
def mariadb_url(mariadb):
    """An empty database with MariaDB's usual collation, which ignores case and accents."""
    (socket, run), name = mariadb, f"test_{secrets.token_hex(4)}"
    run(f"create database {name} charset utf8mb4; grant all on {name}.* to shop@localhost")
    return f"mysql://shop:{places.PASSWORD}@localhost/{name}?unix_socket={socket}"
