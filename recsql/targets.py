"""What a name or a query means for `connect`, before anything is opened."""

from pathlib import Path

from recsql.engines import is_url
from recsql.engines.duckdb_files import DATA_SUFFIXES, is_database
from recsql.engines.duckdb_statements import only_reads
from recsql.state.list_tables import is_file


def is_data_file(target: str) -> bool:
    """Whether it is something to load, rather than a database."""
    if is_url(target):
        return False
    path = Path(target).expanduser()
    if path.is_file():
        return path.suffix not in (".duckdb", ".db") and not is_database(path)
    return target == "-" or path.suffix.lower() in DATA_SUFFIXES


def new_file(target: str) -> Path | None:
    """The file that connecting would create, if any."""
    path = Path(target).expanduser()
    return None if is_url(target) or path.exists() else path


def query_may_write(target: str, query: str) -> bool:
    return is_url(target) or not only_reads(query)


def lists_are_stored(into: str | None, to: str | None) -> bool:
    """Whether writing lists there changes the database that makes them."""
    return bool(into) and not (to or is_file(into))
