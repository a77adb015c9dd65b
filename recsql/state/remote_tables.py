"""Write finished lists to a table of any other database, by the rules of list_tables."""

import uuid
from collections.abc import Mapping
from typing import Any

import pyarrow as pa
import sqlalchemy as sa
from sqlalchemy.dialects import mysql

from recsql import ids
from recsql.engines import others
from recsql.errors import RecsqlError
from recsql.jobs.job import Job
from recsql.plans.dialects import Raw
from recsql.state import list_tables
from recsql.state.installation import Installation

# A table that recsql made says so in its comment or, where there are none, in its key's name.
_COMMENT, _KEY = "Lists written by recsql", "recsql_key_"
_MYSQL = ("mysql", "mariadb")
_ON_MYSQL: dict[str, Any] = {
    f"{dialect}_{option}": value
    for dialect in _MYSQL
    for option, value in {"engine": "InnoDB", "charset": "utf8mb4"}.items()
}
_NO_TRANSACTIONS = ("myisam", "aria", "memory", "csv")
_TYPES: dict[str, sa.types.TypeEngine[Any]] = {
    "bigint": sa.BigInteger(),
    "integer": sa.Integer(),
    "double": sa.Double(),
    "timestamp": sa.DateTime().with_variant(mysql.DATETIME(fsp=6), *_MYSQL),
}
_IDS_AT_ONCE = 900  # Some databases take no more than 1,000 values in a list.


class RemoteDestination(list_tables.Destination):
    """The table `into` of the database at the URL, or SQLAlchemy engine, `to`."""

    def __init__(self, installation: Installation, into: object, to: Any, **options: Any) -> None:
        self._to = to
        super().__init__(installation, into, **options)

    def _check(self, into: object) -> None:
        if not isinstance(into, str) or list_tables.is_file(into) or "://" in into:
            raise RecsqlError("With to= (--to), into= (--into) names a table of that database.")
        with others.connected(self._to, create=True) as connection:
            self._existing(connection)

    def _store(self, job: Job, new: str, types: Mapping[str, str]) -> int:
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
            table = self._shaped(connection, rows, types)
        with others.connected(self._to) as connection:
            self._delete(connection, table)
            columns = {c.name.lower(): c for c in table.columns if c.name.lower() in types}
            for batch in rows.to_batches(others.BATCH):
                cells = {c.key: _stored(c, batch[name].to_pylist()) for name, c in columns.items()}
                records = zip(*cells.values(), strict=True)
                connection.execute(
                    table.insert(), [dict(zip(cells, row, strict=True)) for row in records]
                )
        return len(rows)

    def _existing(self, connection: sa.Connection) -> sa.Table | None:
        name, schema, exists = others.locate(connection, self._into)
        if not exists:
            return None
        table = sa.Table(
            name, sa.MetaData(), schema=schema, autoload_with=connection, resolve_fks=False
        )
        self._require_lists(column.name for column in table.columns)
        storage = str(table.kwargs.get("mysql_engine") or table.kwargs.get("mariadb_engine"))
        if storage.lower() in _NO_TRANSACTIONS:
            raise RecsqlError(
                f"{self._into} is stored by {storage}, which has no transactions, so a failed run "
                f"would lose its lists. Run: alter table {self._into} engine = InnoDB"
            )
        return table

    def _shaped(
        self, connection: sa.Connection, rows: pa.Table, types: Mapping[str, str]
    ) -> sa.Table:
        """The table, made or widened to hold the rows."""
        wanted = {name: _type(name, kind, rows[name]) for name, kind in types.items()}
        if (table := self._existing(connection)) is None:
            name, schema, _ = others.locate(connection, self._into)
            table = sa.Table(
                name,
                sa.MetaData(),
                *(sa.Column(column, kind, autoincrement=False) for column, kind in wanted.items()),
                sa.PrimaryKeyConstraint(self._key, "rank", name=f"{_KEY}{name}"[:60]),
                schema=schema,
                comment=_COMMENT,
                **_ON_MYSQL,
            )
            table.create(connection)
            return table
        has = {column.name.lower(): column for column in table.columns}
        missing = [c for c in list_tables.REASONS if c in wanted and c not in has]
        narrow = [
            c for c in wanted if c in has and c.endswith("_id") and not _holds(has[c], rows[c])
        ]
        if not (missing or narrow):
            return table
        if table.comment != _COMMENT and not str(table.primary_key.name).startswith(_KEY):
            column = (missing + narrow)[0]
            raise RecsqlError(
                f"{self._into} needs {column} as {wanted[column].compile(connection.dialect)}, and "
                "recsql alters only its own tables. Change it, or choose another name."
            )
        from alembic.migration import MigrationContext
        from alembic.operations import Operations

        operations = Operations(MigrationContext.configure(connection))
        with operations.batch_alter_table(table.name, table.schema) as change:
            for column in missing:
                change.add_column(sa.Column(column, wanted[column]))
            for column in narrow:
                change.alter_column(
                    column, type_=wanted[column], existing_nullable=has[column].nullable
                )
        return self._shaped(connection, rows, types)

    def _delete(self, connection: sa.Connection, table: sa.Table) -> None:
        if self._only is None:
            connection.execute(table.delete())
            return
        key = next(column for column in table.columns if column.name.lower() == self._key)
        stored = self._installation.state().catalog.ids[self._key]
        asked = [ids.convert(value, stored) for value in self._only]
        values = [value for value in _stored(key, asked) if value is not None]
        for start in range(0, len(values), _IDS_AT_ONCE):
            connection.execute(table.delete().where(key.in_(values[start : start + _IDS_AT_ONCE])))


def _type(name: str, kind: str, values: pa.ChunkedArray) -> sa.types.TypeEngine[Any]:
    if kind in _TYPES:
        return _TYPES[kind]
    if not name.endswith("_id"):
        return sa.UnicodeText()
    length = max([255, *map(len, values.drop_null().unique().to_pylist())])
    # MySQL would otherwise take the ids ab, AB and áb for one.
    return sa.Unicode(length).with_variant(mysql.VARCHAR(length, collation="utf8mb4_bin"), *_MYSQL)


def _holds(column: sa.Column[Any], values: pa.ChunkedArray) -> bool:
    return None not in _stored(column, values.drop_null().unique().to_pylist())


def _stored(column: sa.Column[Any], values: list[Any]) -> list[Any]:
    """Values in the column's type. An id that it would change, as 007 to 7, becomes None."""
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
