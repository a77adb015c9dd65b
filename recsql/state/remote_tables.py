"""Write finished lists to a table of any other database, by the rules of `list_tables`."""

import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from typing import Any

import pyarrow as pa
import sqlalchemy as sa
from sqlalchemy.dialects import mysql

from recsql import ids
from recsql.engines import others
from recsql.engines.others import MYSQL
from recsql.errors import RecsqlError
from recsql.jobs.job import Job
from recsql.plans.dialects import Raw
from recsql.state import list_tables
from recsql.state.installation import Installation

# A table that recsql made says so in its comment. Where tables have no comments, the name of its
# primary key says so.
_COMMENT, _KEY = "Lists written by recsql", "recsql_key_"
_ON_MYSQL: dict[str, Any] = {
    f"{dialect}_{option}": value
    for dialect in MYSQL
    for option, value in {"engine": "InnoDB", "charset": "utf8mb4"}.items()
}
_NO_TRANSACTIONS = ("myisam", "aria", "memory", "csv")
# For each database, a collation under which only identical texts are equal.
_EXACT_COLLATIONS = {
    **dict.fromkeys(MYSQL, "utf8mb4_bin"),
    "mssql": "Latin1_General_BIN2",
    "postgresql": "C",
    "sqlite": "binary",
}
_TYPES: dict[str, sa.types.TypeEngine[Any]] = {
    "bigint": sa.BigInteger(),
    "integer": sa.Integer(),
    "double": sa.Double(),
    "timestamp": sa.DateTime().with_variant(mysql.DATETIME(fsp=6), *MYSQL),
}
_IDS_AT_ONCE = 450  # Each is sent twice, and some databases take only 999 parameters.


class RemoteDestination(list_tables.Destination):
    """The table `into` of the database at the URL, or SQLAlchemy engine, `to`."""

    def __init__(self, installation: Installation, into: object, to: Any, **options: Any) -> None:
        self._to = to
        super().__init__(installation, into, **options)

    def _check(self, into: object) -> None:
        if not isinstance(into, str) or list_tables.is_file(into) or "://" in into:
            raise RecsqlError("With to= (--to), into= (--into) names a table of that database.")
        with others.connected(self._to, create=True) as connection:
            self._existing(connection, is_history=False)
            if self._history:
                self._existing(connection, is_history=True)

    def _store(self, job: Job, new: str, types: Mapping[str, str], now: datetime) -> int:
        kept = self._not_forgotten(self._installation.state().catalog)
        cast = job.engine.dialect.cast
        listed = ", ".join(
            f"{cast(Raw(c), 'varchar')} as {c}" if kind == "uuid" else c
            for c, kind in types.items()
        )
        rows = job.engine.arrow(
            f"select {listed} from {new} as t where {kept} order by {self._key}, rank"
        )
        # On MySQL a change to a table's shape commits, so it comes before the rows are touched.
        with others.connected(self._to, create=True) as connection:
            table = self._shaped(connection, rows, types, is_history=False)
            if self._history:
                history = self._shaped(connection, rows, types, is_history=True)
        with others.connected(self._to) as connection:
            self._delete(connection, table)
            _insert(connection, table, rows)
            if self._history:
                if oldest := self._history.oldest_kept(now):
                    generated_at = _columns(history)["generated_at"]
                    connection.execute(history.delete().where(generated_at < oldest))
                _insert(connection, history, rows)
        return len(rows)

    def _name(self, connection: sa.Connection, *, is_history: bool) -> tuple[str, str | None]:
        """The name and schema of the table of lists, or of its history."""
        name, schema, _ = others.locate(connection, self._into)
        return list_tables.history_name(name) if is_history else name, schema

    def _existing(self, connection: sa.Connection, *, is_history: bool) -> sa.Table | None:
        """The table, if it exists. One that must not be written to is an error."""
        name, schema = self._name(connection, is_history=is_history)
        if not sa.inspect(connection).has_table(name, schema):
            return None
        table = sa.Table(
            name, sa.MetaData(), schema=schema, autoload_with=connection, resolve_fks=False
        )
        self._require_lists(name, _columns(table))
        if _is_ours(table) and ("generated_at" in table.primary_key.columns) != is_history:
            raise list_tables.other_use(name, is_history=not is_history)
        storage = str(table.kwargs.get("mysql_engine") or table.kwargs.get("mariadb_engine"))
        if storage.lower() in _NO_TRANSACTIONS:
            raise RecsqlError(
                f"{name} is stored by {storage}, which has no transactions, so a failed run "
                f"would lose its lists. Run: alter table {table.fullname} engine = InnoDB"
            )
        return table

    def _shaped(
        self,
        connection: sa.Connection,
        rows: pa.Table,
        types: Mapping[str, str],
        *,
        is_history: bool,
    ) -> sa.Table:
        """The table, created or widened to hold the rows."""
        wanted = {name: _type(name, kind, rows[name]) for name, kind in types.items()}
        if (table := self._existing(connection, is_history=is_history)) is None:
            name, schema = self._name(connection, is_history=is_history)
            key = [self._key, "generated_at", "rank"] if is_history else [self._key, "rank"]
            # Key names are cut short, and those of a table and its history must differ.
            key_name = f"{_KEY}runs_{name}" if is_history else f"{_KEY}{name}"
            table = sa.Table(
                name,
                sa.MetaData(),
                *(sa.Column(column, kind, autoincrement=False) for column, kind in wanted.items()),
                sa.PrimaryKeyConstraint(*key, name=key_name[:60]),
                schema=schema,
                comment=_COMMENT,
                **_ON_MYSQL,
            )
            table.create(connection)
            return table
        has = _columns(table)
        missing = [c for c in list_tables.REASONS if c in wanted and c not in has]
        narrow = [
            c for c in wanted if c in has and c.endswith("_id") and not _holds(has[c], rows[c])
        ]
        if not (missing or narrow):
            return table
        if not _is_ours(table):
            column = (missing + narrow)[0]
            raise RecsqlError(
                f"{table.name} needs {column} as {wanted[column].compile(connection.dialect)}, and "
                "recsql alters only its own tables. Change it, or choose another name."
            )
        with _altering(connection, table) as change:
            for column in missing:
                change.add_column(sa.Column(column, wanted[column]))
            for column in narrow:
                change.alter_column(
                    column, type_=wanted[column], existing_nullable=has[column].nullable
                )
        return self._shaped(connection, rows, types, is_history=is_history)

    def _delete(self, connection: sa.Connection, table: sa.Table) -> None:
        """Delete the rows that this run replaces."""
        if self._only is None:
            connection.execute(table.delete())
            return
        key = _columns(table)[self._key]
        stored = self._installation.state().catalog.ids[self._key]
        asked = [ids.convert(value, stored) for value in self._only]
        values = [value for value in _stored(key, asked) if value is not None]
        for start in range(0, len(values), _IDS_AT_ONCE):
            some = values[start : start + _IDS_AT_ONCE]
            connection.execute(table.delete().where(_is_among(connection.dialect, key, some)))


def _columns(table: sa.Table) -> dict[str, sa.Column[Any]]:
    return {column.name.lower(): column for column in table.columns}


def _is_ours(table: sa.Table) -> bool:
    return table.comment == _COMMENT or str(table.primary_key.name).startswith(_KEY)


def _insert(connection: sa.Connection, table: sa.Table, rows: pa.Table) -> None:
    """Fill those columns that both the table and the rows have."""
    columns = {name: c for name, c in _columns(table).items() if name in rows.column_names}
    for batch in rows.to_batches(others.BATCH):
        cells = {c.key: _stored(c, batch[name].to_pylist()) for name, c in columns.items()}
        records = [dict(zip(cells, row, strict=True)) for row in zip(*cells.values(), strict=True)]
        if records:
            connection.execute(table.insert(), records)


def _is_among(
    dialect: sa.Dialect, key: sa.Column[Any], values: list[Any]
) -> sa.ColumnElement[bool]:
    """A test that the key is exactly one of the values.

    The column's own collation may take `ana`, `Ana` and `aná` for one id. The test under that
    collation is still made, since only it can use the column's index.
    """
    if not isinstance(key.type, sa.String) or dialect.name not in _EXACT_COLLATIONS:
        return key.in_(values)
    text = sa.Unicode(4000).with_variant(mysql.CHAR(charset="utf8mb4"), *MYSQL)
    exact = sa.cast(key, text).collate(_EXACT_COLLATIONS[dialect.name])
    return key.in_(values) & exact.in_(values)


@contextmanager
def _altering(connection: sa.Connection, table: sa.Table) -> Iterator[Any]:
    """Alembic's operations on a table, which are carried out when the context ends."""
    from alembic.migration import MigrationContext
    from alembic.operations import Operations

    operations = Operations(MigrationContext.configure(connection))
    with (
        _keeping_sqlite_dependents(connection),
        operations.batch_alter_table(table.name, table.schema) as change,
    ):
        yield change


@contextmanager
def _keeping_sqlite_dependents(connection: sa.Connection) -> Iterator[None]:
    """Keep the views and triggers of an SQLite table while its columns change.

    SQLite cannot change a column's type, so Alembic copies the table, drops it and renames the
    copy. The drop takes the triggers with it. The rename fails if a view names the dropped table,
    unless `legacy_alter_table` is on.
    """
    if connection.dialect.name != "sqlite":
        yield
        return
    run = connection.exec_driver_sql
    query = "select name, sql from sqlite_master where type = 'trigger'"
    triggers, was_on = run(query).all(), run("pragma legacy_alter_table").scalar()
    run("pragma legacy_alter_table = on")
    try:
        yield
    finally:
        run(f"pragma legacy_alter_table = {was_on}")
    remaining = set(run(query).scalars())
    for name, definition in triggers:
        if name not in remaining:
            run(definition)


def _type(name: str, kind: str, values: pa.ChunkedArray) -> sa.types.TypeEngine[Any]:
    if kind in _TYPES:
        return _TYPES[kind]
    if not name.endswith("_id"):
        return sa.UnicodeText()
    length = max([255, *map(len, values.drop_null().unique().to_pylist())])
    # MySQL would otherwise take the ids ab, AB and áb for one.
    return sa.Unicode(length).with_variant(mysql.VARCHAR(length, collation="utf8mb4_bin"), *MYSQL)


def _holds(column: sa.Column[Any], values: pa.ChunkedArray) -> bool:
    return None not in _stored(column, values.drop_null().unique().to_pylist())


def _stored(column: sa.Column[Any], values: list[Any]) -> list[Any]:
    """The values in the column's type. An id that this type would change, as an integer column
    would change 007 to 7, becomes None."""
    if not column.name.lower().endswith("_id"):
        return values
    stored = {value: _id(column.type, value) for value in set(values) - {None}}
    return [stored.get(value) for value in values]


def _id(kind: sa.types.TypeEngine[Any], value: ids.Id) -> object:
    text = str(value)
    if isinstance(kind, sa.Integer | sa.Numeric):
        number = ids.convert(text, "integer")
        return number if str(number) == text else None
    if isinstance(kind, sa.Uuid):
        found = ids.convert(text, "uuid")
        return found and uuid.UUID(str(found))
    if isinstance(kind, sa.String):
        return text if len(text) <= (kind.length or len(text)) else None
    return value if isinstance(kind, sa.types.NullType) else None
