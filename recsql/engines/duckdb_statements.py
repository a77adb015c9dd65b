"""What DuckDB makes of a statement: whether it only reads, and why it failed."""

import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import duckdb

from recsql.errors import DatabaseError, RetryError

_RETRIED = (duckdb.OutOfMemoryException, duckdb.OutOfRangeException, duckdb.ConversionException)
_EXPLAIN = re.compile(r"(?i)\s*explain\s+(analy[sz]e\s+|\((?:analy|format)[^)]*\))?")
_PARSING = threading.Lock()
_parser = cache(duckdb.connect)


def only_reads(sql: str) -> bool:
    """`explain` counts as the statement in it, which `analyze` would run."""
    with translated_errors(), _PARSING:
        statements = [(s.type.name, s.query) for s in _parser().extract_statements(sql)]
    return all(
        only_reads(query[prefix.end() :])
        if kind == "EXPLAIN" and (prefix := _EXPLAIN.match(query))
        else kind == "SELECT"
        for kind, query in statements
    )


@contextmanager
def translated_errors() -> Iterator[None]:
    try:
        yield
    except _RETRIED as error:
        raise RetryError.of(error) from error
    except (duckdb.Error, RuntimeError) as error:
        if isinstance(error.__cause__, KeyboardInterrupt):
            raise error.__cause__ from None
        raise DatabaseError.of(error) from error
