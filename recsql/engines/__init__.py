"""Choose the engine for what a user passed to `connect`."""

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from duckdb import DuckDBPyConnection, connect

from recsql.engines.base import Engine
from recsql.engines.duckdb import DuckDB
from recsql.engines.duckdb_files import open_file
from recsql.engines.duckdb_memory import leave_room_for_python
from recsql.engines.options import Options
from recsql.errors import RecsqlError

# As in md:shop or ducklake:shop. One letter would be a Windows drive.
_SERVICE = re.compile(r"[A-Za-z_]\w+:|:memory:")


def is_url(target: object) -> bool:
    return isinstance(target, str) and "://" in target


def open_engine(target: Any, how: Options, *, create: bool) -> Engine:
    schema, read_only = how.schema, how.read_only
    options = (schema, read_only, how.memory_limit, how.tracer)
    package = type(target).__module__.split(".")[0]
    if isinstance(target, DuckDBPyConnection):
        return DuckDB(target, lambda: None, *options)
    if package == "pyspark":
        from recsql.engines.spark import Spark

        return Spark(target, schema, read_only, how.tracer)
    if package == "sqlalchemy" or (is_url(target) and not re.match(r"\w+:[^/]", target)):
        url = parsed_url(target)
        if url.get_backend_name() != "duckdb":
            return _postgres(target, url, how)
        if hasattr(target, "raw_connection"):
            borrowed = target.raw_connection()
            return DuckDB(borrowed.driver_connection, borrowed.close, *options)
        target = url.database or None
    if target is None or (isinstance(target, str) and target == ":memory:"):
        connection = connect()
    elif isinstance(target, str | os.PathLike):
        if re.search(r"password\s*=", str(target)):
            raise RecsqlError("Give PostgreSQL as a URL: postgresql://user@host/database.")
        if (prefix := _SERVICE.match(str(target))) and isinstance(target, str):
            raise RecsqlError(
                f"recsql opens DuckDB files and PostgreSQL URLs, not {prefix[0]} databases. Give a "
                "path such as shop.duckdb (./ first, if the name has a colon), and load an export."
            )
        connection = open_file(Path(target), read_only=read_only, create=create)
    else:
        raise RecsqlError(
            f"Cannot connect to a {type(target).__name__}. Pass a path, a URL, a DuckDB "
            "connection, a SQLAlchemy engine or a SparkSession."
        )
    try:
        if how.memory_limit is None:
            leave_room_for_python(connection)
        return DuckDB(connection, connection.close, *options)
    except RecsqlError:
        connection.close()
        raise


def parsed_url(target: Any) -> Any:
    """SQLAlchemy takes a while to import, so that waits until a URL is given."""
    from recsql.engines import connections

    return connections.parsed_url(target)


def _postgres(target: Any, url: Any, how: Options) -> Engine:
    import sqlalchemy

    from recsql.engines import connections

    if not connections.is_postgres(url):
        raise RecsqlError(
            f"recsql runs on DuckDB, PostgreSQL and Spark, not {url.get_backend_name()}. "
            "To read its ratings: recsql load shop.duckdb URL --table NAME. `recsql export` "
            "writes SQL for other warehouses."
        )
    try:
        from recsql.engines.postgres import Postgres
    except ImportError:
        raise RecsqlError('PostgreSQL needs its extra: pip install ".[postgres]".') from None
    if isinstance(target, sqlalchemy.Engine):
        if target.driver != "psycopg":
            raise RecsqlError("The engine must use psycopg 3: postgresql+psycopg://...")
        return Postgres(target, False, how)
    pool = connections.create_pool(url.set(drivername="postgresql+psycopg"))
    return Postgres(pool, True, replace(how, schema=how.schema or connections.schema_in(url)))
