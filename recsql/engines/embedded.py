"""A DuckDB in this process's memory, for jobs whose rows come from another engine."""

import os
import shutil
import subprocess
import tempfile
import weakref

import duckdb

from recsql.engines.base import Tracer
from recsql.engines.duckdb import DuckDB
from recsql.engines.duckdb_memory import leave_room_for_python

# Waits for its input to close, as it does when this process ends in any way, even by SIGKILL.
_REMOVE_AT_END = 'trap "" HUP INT TERM; read -r line; rm -rf -- "$0"'


def open_embedded(memory_limit: int | None, tracer: Tracer | None) -> DuckDB:
    """It spills to a folder that only this user can read. The folder is removed when the engine
    closes or, if this process is killed first, by a small process that outlives it."""
    folder = tempfile.mkdtemp(prefix="recsql-")
    remover = _start_remover(folder)
    connection = duckdb.connect(config={"temp_directory": folder})
    connection.execute("set global TimeZone = 'UTC'")
    if memory_limit:
        connection.execute(f"set memory_limit = '{memory_limit}B'")
    else:
        leave_room_for_python(connection)
    engine = DuckDB(connection, lambda: release(), None, False, None, tracer)
    release = weakref.finalize(engine, _release, connection, folder, remover, os.getpid())
    return engine


def _start_remover(folder: str) -> subprocess.Popen[bytes] | None:
    """None on a system without a shell."""
    if not (shell := shutil.which("sh", path=os.defpath)):
        return None
    return subprocess.Popen(
        [shell, "-c", _REMOVE_AT_END, folder],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env={"PATH": os.defpath},
        start_new_session=True,
    )


def _release(
    connection: duckdb.DuckDBPyConnection,
    folder: str,
    remover: subprocess.Popen[bytes] | None,
    process: int,
) -> None:
    if process != os.getpid():  # A forked child must leave these to its parent.
        return
    connection.close()
    shutil.rmtree(folder, ignore_errors=True)
    if remover:
        with remover:
            remover.kill()
