"""A DuckDB in this process's memory, for jobs whose rows come from another engine."""

import os
import shutil
import tempfile
import weakref

import duckdb

from recsql.engines.duckdb import DuckDB


def open_embedded(memory_limit: int | None) -> DuckDB:
    """It spills to a folder that only this user can read, and that goes when it closes."""
    folder = tempfile.mkdtemp(prefix="recsql-")
    connection = duckdb.connect(config={"temp_directory": folder})
    connection.execute("set global TimeZone = 'UTC'")
    if memory_limit:
        connection.execute(f"set memory_limit = '{memory_limit}B'")
    engine = DuckDB(connection, lambda: release(), None, False, None)
    release = weakref.finalize(engine, _release, connection, folder, os.getpid())
    return engine


def _release(connection: duckdb.DuckDBPyConnection, folder: str, process: int) -> None:
    if process == os.getpid():  # not in a forked child
        connection.close()
        shutil.rmtree(folder, ignore_errors=True)
