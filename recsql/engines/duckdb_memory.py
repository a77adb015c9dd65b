"""How much memory DuckDB may use when the user has set no limit."""

from functools import cache

import duckdb

_UNITS = {"bytes": 0, "KiB": 10, "MiB": 20, "GiB": 30, "TiB": 40, "PiB": 50}
_DUCKDB_SHARE = 0.8
_OUR_SHARE = 0.6
_PYTHON_BYTES = 400_000_000
_LEAST_BYTES = 64_000_000


def size_in_bytes(shown: str) -> int:
    """A size as DuckDB shows it, such as "1.5 GiB"."""
    amount, unit = shown.split()
    return int(float(amount) * 2 ** _UNITS[unit])


def _limit(connection: duckdb.DuckDBPyConnection) -> int:
    return size_in_bytes(connection.sql("select current_setting('memory_limit')").fetchall()[0][0])


@cache
def _duckdb_default() -> int:
    with duckdb.connect(config={"threads": 1}) as connection:
        return _limit(connection)


def default_limit(available: int) -> int:
    """The whole process may take the limit and half as much again, or 300 MB more if that is
    greater. This limit keeps that within the `available` bytes, with a margin."""
    return max(min(int(available * _OUR_SHARE), available - _PYTHON_BYTES), _LEAST_BYTES)


def leave_room_for_python(connection: duckdb.DuckDBPyConnection) -> None:
    """By default DuckDB takes 80% of the memory of the machine or container, as if it were alone
    there. Lower that, unless someone has set a limit on this database already."""
    if _limit(connection) == _duckdb_default():
        available = int(_duckdb_default() / _DUCKDB_SHARE)
        connection.execute(f"set memory_limit = '{default_limit(available)}B'")
