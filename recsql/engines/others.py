"""Any other database that SQLAlchemy has a driver for. recsql copies tables from and to it."""

import importlib.util
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import pyarrow as pa
import sqlalchemy as sa

from recsql.engines import connections
from recsql.errors import DatabaseError, RecsqlError
from recsql.plans.dialects import split_name

BATCH = 20_000
MYSQL = ("mysql", "mariadb")
_DEFAULT_SCHEMA = "recsql_default_schema"  # An execution option: the URL's ?schema=.
# The package to install, by the module or the dialect that is missing.
_PACKAGES = {
    "MySQLdb": "mysqlclient",
    "mysql": "mysql-connector-python",
    "psycopg": '"psycopg[binary]"',
    "psycopg2": "psycopg2-binary",
    "duckdb": "duckdb-sqlalchemy",
    "snowflake": "snowflake-sqlalchemy",
    "databricks": "databricks-sqlalchemy",
    "clickhouse": "clickhouse-sqlalchemy",
    "bigquery": "sqlalchemy-bigquery",
    "redshift": "sqlalchemy-redshift",
    "cockroachdb": "sqlalchemy-cockroachdb",
}


@contextmanager
def connected(target: Any, *, create: bool = False) -> Iterator[sa.Connection]:
    """A transaction on a URL or a SQLAlchemy engine. With `create`, an SQLite file may be new."""
    url = connections.parsed_url(target)
    engine = target if isinstance(target, sa.Engine) else _engine(url, create)
    try:
        with engine.begin() as connection, _in_utc(connection), _atomic(connection):
            yield connection
    except sa.exc.SQLAlchemyError as error:
        raise _without_passwords(getattr(error, "orig", None) or error, url) from None
    finally:
        if engine is not target:
            engine.dispose()


@contextmanager
def _in_utc(connection: sa.Connection) -> Iterator[None]:
    """MySQL reads and writes a TIMESTAMP in the session's zone, and does not say which that is."""
    if connection.dialect.name not in MYSQL:
        yield
        return
    set_zone = sa.text("set time_zone = :zone")
    own_zone = connection.scalar(sa.text("select @@session.time_zone"))
    connection.execute(set_zone, {"zone": "+00:00"})
    try:
        yield
    finally:
        if not connection.invalidated:  # It may go back into the caller's pool.
            connection.execute(set_zone, {"zone": own_zone})


@contextmanager
def _atomic(connection: sa.Connection) -> Iterator[None]:
    """Begin and end the transaction in SQL where the driver would not.

    That leaves the connection's autocommit setting as its owner chose it.
    """
    if not _commits_each_statement(connection):
        yield
        return
    connection.exec_driver_sql("begin" if connection.dialect.name in MYSQL else "begin transaction")
    try:
        yield
        connection.exec_driver_sql("commit")
    except BaseException:
        with suppress(sa.exc.SQLAlchemyError):  # The failure may have ended the transaction.
            connection.exec_driver_sql("rollback")
        raise


def _commits_each_statement(connection: sa.Connection) -> bool:
    driver: Any = connection.connection.dbapi_connection
    if connection.dialect.name == "sqlite":
        # Even without autocommit, sqlite3 begins no transaction before `create` or `alter`.
        return not getattr(driver, "in_transaction", False)
    try:
        return connection.dialect.detect_autocommit_setting(driver)
    except NotImplementedError:
        return False


def _engine(url: sa.URL, create: bool) -> sa.Engine:
    scheme, other = url.drivername, ""
    if scheme in MYSQL and not importlib.util.find_spec("MySQLdb"):
        url, other = url.set(drivername="mysql+pymysql"), " (or mysqlclient)"
    elif url.get_backend_name() == "sqlite" and "uri" not in url.query:
        path = Path(url.database or "").expanduser()
        if path.is_dir() or url.database == ":memory:" or not (create or path.exists()):
            raise RecsqlError(
                f"There is no SQLite file {path}. Write sqlite:///shop.db, or "
                "sqlite:////data/shop.db for an absolute path."
            )
        url = url.set(database=str(path))
    try:
        engine = connections.create_pool(url)
    except ImportError as error:
        module = (error.name or url.get_driver_name()).partition(".")[0]
        remedy = f"pip install {_PACKAGES.get(module, module)}{other}"
    except sa.exc.NoSuchModuleError:
        package = _PACKAGES.get(scheme) if scheme != "mysql" else None
        remedy = f"pip install {package}" if package else "check it, or install its dialect"
    except (sa.exc.ArgumentError, ValueError, TypeError) as error:
        raise _without_passwords(error, url) from None
    else:
        sa.event.listen(engine, "do_connect", _connect)
        engine.update_execution_options(**{_DEFAULT_SCHEMA: connections.schema_in(url)})
        return engine
    raise RecsqlError(f"SQLAlchemy has no driver for {scheme}:// here: {remedy}.")


def _connect(dialect: sa.Dialect, _: Any, arguments: Any, options: Any) -> Any:
    """Connect as SQLAlchemy would. A driver raises TypeError for an unknown option of the URL."""
    try:
        return dialect.connect(*arguments, **options)
    except TypeError as error:
        raise sa.exc.ArgumentError(f"The driver refused an option of the URL: {error}") from None


def _without_passwords(error: BaseException, url: sa.URL) -> DatabaseError:
    text = str(error)
    hidden = [
        value
        for name, values in url.normalized_query.items()
        if any(word in name.lower() for word in ("pass", "pwd", "secret", "token", "odbc_connect"))
        for value in values
    ]
    for secret in filter(None, [*hidden, url.password]):
        text = text.replace(secret, "***")
    return DatabaseError.of(Exception(text))


def locate(connection: sa.Connection, table: object) -> tuple[str, str | None, bool]:
    """A table's name and schema, and whether it exists. A dot may be part of the name."""
    if not isinstance(table, str):
        raise RecsqlError(f"A table's name is text, not a {type(table).__name__}.")
    *schemas, name = split_name(table)
    inspector, default = (
        sa.inspect(connection),
        connection.get_execution_options().get(_DEFAULT_SCHEMA),
    )
    if schemas and table in inspector.get_table_names(default):
        return table, default, True
    schema = ".".join(schemas) or default
    return name, schema, inspector.has_table(name, schema)


def read(target: Any, table: object) -> pa.Table:
    """Every row of a table or view, fetched in batches."""
    with connected(target) as connection:
        name, schema, exists = locate(connection, table)
        inspector = sa.inspect(connection)
        if not exists:
            names = sorted(inspector.get_table_names(schema) + inspector.get_view_names(schema))
            raise RecsqlError(
                f"That database has no table {table} (found: {', '.join(names[:30]) or 'none'})."
            )
        # Columns are read without their declared types, since SQLite's values need not have them.
        # The exception is MySQL's BIT, which would arrive as bytes.
        columns = [
            sa.column(c["name"], c["type"] if type(c["type"]).__name__ == "BIT" else None)
            for c in inspector.get_columns(name, schema)
        ]
        query = sa.table(name, *columns, schema=schema).select()
        result = connection.execute(query, execution_options={"stream_results": True})
        batches = [[*map(_array, zip(*rows, strict=True))] for rows in result.partitions(BATCH)]
    if not batches:
        raise RecsqlError(f"The table {table} has no rows to load, so nothing was changed.")
    return pa.table([*map(_joined, zip(*batches, strict=True))], [c.name for c in columns])


def _array(values: Sequence[Any]) -> pa.Array:
    try:
        array = pa.array(values)
    except (pa.ArrowException, OverflowError):
        return _as_text(values)
    return _as_text(values) if pa.types.is_binary(array.type) else array


def _as_text(values: Sequence[Any]) -> pa.Array:
    """Values of mixed types as text, which the loader reads as it would a file's. Binary ids
    become hexadecimal."""
    texts = (v.hex() if isinstance(v, bytes) else v if v is None else str(v) for v in values)
    return pa.array(texts, pa.string())


def _joined(parts: Sequence[pa.Array]) -> pa.ChunkedArray:
    """One column from its batches. It is text if they have no type in common."""
    try:
        tables = [pa.table({"values": part}) for part in parts]
        return pa.concat_tables(tables, promote_options="permissive")["values"]
    except pa.ArrowException:
        return pa.chunked_array([_as_text(part.to_pylist()) for part in parts])
