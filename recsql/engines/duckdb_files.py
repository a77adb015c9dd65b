"""Open a DuckDB file, or say why not."""

import os
from contextlib import suppress
from pathlib import Path

import duckdb

from recsql.engines import forks
from recsql.engines.base import reported, unique
from recsql.errors import RecsqlError

DATA_SUFFIXES = {".csv", ".tsv", ".txt", ".dat", ".parquet", ".json", ".jsonl", ".xlsx", ".gz"}
# Analysts' SQL clients often lag behind, and 1.5 cannot open DuckDB 2's own format.
_STORAGE_VERSION = "v1.5.0"
# From this size a commit, such as a fit's, is written once: to the file, and not to the log first.
_LARGE_COMMIT = "2MB"


def is_database(path: Path) -> bool:
    """Only for a file that this process does not have open."""
    if not path.is_file():
        return False
    with reported(OSError), path.open("rb") as file:
        return file.read(12)[8:] == b"DUCK"


def open_file(path: Path, *, read_only: bool, create: bool) -> duckdb.DuckDBPyConnection:
    path = path.expanduser().absolute()
    forks.refuse_inherited(str(path))
    if not path.exists():
        if read_only or not create:
            raise RecsqlError(f"There is no database at {path}. `recsql load` creates one.")
        _create(path)
    try:
        if path.suffix != ".duckdb":
            # DuckDB would open a CSV or SQLite file too. Reading the header here instead would
            # drop the lock if this process has the file open.
            with suppress(duckdb.ResourceInUseException):
                duckdb.connect(f"duckdb:{path}", read_only=True).close()
        connection = duckdb.connect(path, read_only=read_only)
        connection.execute(f"set checkpoint_threshold = '{_LARGE_COMMIT}'")
        return connection
    except duckdb.Error as error:
        raise _explained(path, str(error)) from error


def _explained(path: Path, message: str) -> RecsqlError:
    if "lock" in message.lower() and "valid DuckDB" not in message:
        return RecsqlError(
            f"Another process has {path} open, and a DuckDB file allows one writer or several "
            "readers.\nClose it there, use PostgreSQL for several writers, or give a BI tool a "
            "Parquet file with rank_all(into=...)."
        )
    if "different configuration" in message:
        return RecsqlError(
            f"This program already has {path} open in another mode. Pass that connection to "
            "recsql.connect, or use the same read_only."
        )
    if "valid DuckDB" in message or path.is_dir():
        return RecsqlError(
            f"{path} is not a DuckDB database, and was left as it is. To read ratings from it, "
            "name a database first: recsql load shop.duckdb FILE."
        )
    return RecsqlError(f"Cannot open {path}: {message.splitlines()[0]}")


def _create(path: Path) -> None:
    """Create the file under another name first, so that a crash leaves no half-written header."""
    if path.suffix.lower() in DATA_SUFFIXES:
        raise RecsqlError(f"{path} does not exist, and is no name for a database. Try shop.duckdb.")
    if not path.parent.is_dir():
        raise RecsqlError(f"Cannot create {path}: the folder {path.parent} does not exist.")
    draft = path.with_name(unique(".recsql"))
    try:
        with reported(duckdb.Error, OSError):
            duckdb.connect(
                draft, config={"storage_compatibility_version": _STORAGE_VERSION}
            ).close()
            if not path.exists():
                os.rename(draft, path)  # noqa: PTH104
    finally:
        draft.unlink(missing_ok=True)
