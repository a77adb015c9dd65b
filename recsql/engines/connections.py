"""Read a database's URL and open connections to it. Every URL that recsql opens comes here."""

from typing import Any

import sqlalchemy as sa

from recsql.errors import RecsqlError

# Hosts print URLs with options that only their own clients read, and that libpq refuses.
_NOT_FOR_LIBPQ = (
    *("schema", "pgbouncer", "connection_limit", "pool_timeout", "socket_timeout"),
    *("statement_cache_size", "supa"),
)


def parsed_url(target: Any) -> sa.URL:
    """The URL in a text or of a SQLAlchemy engine."""
    if isinstance(target, sa.Engine):
        return target.url
    try:
        url = sa.make_url(target)
    except (sa.exc.ArgumentError, ValueError):
        url = None
    if url is None or _has_split_password(url):
        # The text is not shown, since part of a password may stand where a host would.
        raise RecsqlError(
            "That is not a URL like postgresql://user:password@host/database or a SQLAlchemy "
            "engine. In a password, write @ as %40."
        )
    return url


def _has_split_password(url: sa.URL) -> bool:
    """A bare @ in a password leaves the rest of it in the name of the host or the database."""
    return "@" in (url.host or "") or bool(url.password and "@" in (url.database or ""))


def is_postgres(url: sa.URL) -> bool:
    return url.get_backend_name() in ("postgresql", "postgres")


def schema_in(url: sa.URL) -> str | None:
    """The schema that a PostgreSQL URL names with `?schema=`."""
    named = url.normalized_query.get("schema") if is_postgres(url) else None
    return named[-1] if named else None


def create_pool(url: sa.URL) -> sa.Engine:
    """A pool of connections, which the caller disposes of. It is safe behind a pooler."""
    if not is_postgres(url):
        return sa.create_engine(url)
    driver = url.drivername.partition("+")[2] or "psycopg"
    url = url.difference_update_query(_NOT_FOR_LIBPQ).set(drivername=f"postgresql+{driver}")
    options: dict[str, Any] = {}
    if driver == "psycopg":
        # A pooler would hand a prepared statement's name to another client.
        options = {"prepare_threshold": None, "client_encoding": "utf8"}
    return sa.create_engine(url, max_overflow=-1, connect_args=options)
