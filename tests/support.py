"""Small things that many tests use."""

import os
import shutil
import sys
import tempfile
import weakref
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import recsql
from recsql.cli import cli

SLOPE_ONE = pd.DataFrame(
    [(1, 1, 2), (1, 2, 5), (2, 1, 3), (2, 2, 2), (2, 3, 5), (3, 1, 4), (3, 3, 3)],
    columns=["user_id", "item_id", "rating"],
)
# The models that answer only after a fit, and of those the ones that Spark refuses.
IN_PROCESS = {"factors", "als", "blend"}
NEED_FIT = {"ease", *IN_PROCESS}
QUICK_JVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:ReservedCodeCacheSize=256m"


def missing(reason):
    (pytest.fail if os.environ.get("RECSQL_NO_SKIPS") else pytest.skip)(reason)


def program(name):
    """The path of a program that a test needs. Debian keeps PostgreSQL's off the PATH."""
    folders = [Path(sys.executable).parent, *Path("/usr/lib/postgresql").glob("*/bin"), "/usr/sbin"]
    found = shutil.which(name, path=os.pathsep.join([*map(str, folders), os.environ["PATH"]]))
    return found or missing(f"{name} is not installed")


@cache
def _scratch():
    """A folder that is removed when the process ends."""
    return tempfile.TemporaryDirectory(prefix="recsql-tests", ignore_cleanup_errors=True)


def _new_path():
    return Path(tempfile.mkdtemp(dir=_scratch().name), "shop.duckdb")


@cache
def template(fill=None, schema=None):
    """A DuckDB file with recsql installed, on which `fill(db)` was run. It is made once, and tests
    work on copies, because copying takes a tenth of the time that installing does."""
    path = _new_path()
    with recsql.connect(path, schema=schema) as db:
        if fill:
            fill(db)
    return path


def new_database(fill=None, schema=None):
    """An open copy of a `template`. Its file is removed once nothing uses it."""
    path = shutil.copy(template(fill, schema), _new_path())
    db = recsql.connect(path, schema=schema)
    weakref.finalize(db.installation, shutil.rmtree, path.parent, ignore_errors=True)
    return db


def random_ratings(seed, users=14, items=10, density=0.55, values=(1, 2, 3, 4, 5), text=False):
    """Shuffled rows. User 0 gives every item the same rating, and user 1 has a single one."""
    rng = np.random.default_rng(seed)
    rows = [
        (user, item, float(values[0] if user == 0 else rng.choice(values)))
        for user in range(users)
        for item in range(items)
        if (item == 0 if user == 1 else rng.random() < density)
    ]
    frame = pd.DataFrame(rows, columns=["user_id", "item_id", "rating"])
    frame = frame.sample(frac=1, random_state=seed, ignore_index=True)
    return with_text_ids(frame) if text else frame


def text_id(number):
    """Ids whose order by bytes differs from their order in any language."""
    return f"{'aBéZ_'[number % 5]}{number}"


def with_text_ids(frame):
    return frame.assign(**{c: frame[c].map(text_id) for c in ("user_id", "item_id") if c in frame})


def assert_same(left, right):
    """The same rows in the same order, with numbers within 1e-9."""
    pd.testing.assert_frame_equal(
        left.reset_index(drop=True),
        right.reset_index(drop=True),
        check_dtype=False,
        check_exact=False,
        rtol=0,
        atol=1e-9,
    )


def ml_100k(data):
    names = ["user_id", "item_id", "rating", "timestamp"]
    return pd.read_csv(data / "ml-100k" / "u.data", sep="\t", names=names)


def fold(rows, k):
    """The publisher's training and test rows of ML-100K, for k from 1 to 5."""
    test = rows.iloc[20_000 * (k - 1) : 20_000 * k]
    return rows.drop(test.index), test


def split_80_20(rows):
    train = np.random.default_rng(0).random(len(rows)) < 0.8
    return rows[train], rows[~train]


def run_cli(*arguments, code=0, **options):
    """Run a command in this process. A traceback fails the test."""
    result = CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False, **options)
    assert result.exit_code == code, result.output
    return result


def table_contents(db):
    """The rows of every stored table in the database's own schema."""
    names = db.sql(
        "select table_name from information_schema.tables where table_type = 'BASE TABLE' "
        "and table_schema = current_schema() and table_catalog = current_database()"
    )["table_name"]
    return {n: sorted(map(str, db.sql(f'select * from "{n}"').to_numpy().tolist())) for n in names}
