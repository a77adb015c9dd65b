"""Tell a database's URL from a file, and fetch the table that a load names."""

import re
from pathlib import Path
from typing import Any

from recsql.errors import RecsqlError

_DATABASE = re.compile(r"(?!(https?|s?ftp|s3a?|gs|az|hdfs|file)://)[\w+]+://")


def fetched(source: Any, table: str | None) -> Any:
    """The rows of `table` if `source` is a database, and otherwise `source` itself."""
    parts = source if isinstance(source, list | tuple) else [source]
    if not any(map(_is_database, parts)):
        if table is not None:
            raise RecsqlError(
                "table= (--table) goes with a database's URL, such as sqlite:///shop.db or "
                "mysql://user@host/shop."
            )
        return source
    if table is None or len(parts) > 1:
        raise RecsqlError("Give one database's URL, and the table to read with table= (--table).")
    from recsql.engines import others

    return others.read(parts[0], table)


def fetched_items(items: Any, database: Any) -> Any:
    """The source of items. In a load from a `database`, `items` may name a table there."""
    if database is None or not isinstance(items, str) or _is_database(items):
        return fetched(items, None)
    return items if Path(items).expanduser().exists() else fetched(database, items)


def _is_database(source: Any) -> bool:
    if isinstance(source, str):
        return bool(_DATABASE.match(source))
    return type(source).__module__.startswith("sqlalchemy.")
