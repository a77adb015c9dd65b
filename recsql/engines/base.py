"""What the rest of recsql needs from a database."""

import os
import secrets
import shutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from recsql.errors import DatabaseError, RecsqlError
from recsql.plans.dialects import Dialect, Raw, split_name

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa


@dataclass(frozen=True)
class Rows:
    columns: list[str]
    rows: list[tuple[Any, ...]]


@dataclass(frozen=True)
class Parameter:
    """`type` is a SQL type, "id" for a number or text that names a user or item, or "uuid_id"
    for one that may also be a UUID. A SQL type may end in [] for an array. `default` is SQL."""

    name: str
    type: str = "id"
    default: str = ""


@dataclass(frozen=True)
class Function:
    """A table function. `body` reads its parameters through `Engine.parameter`.

    A function that `shows_ratings` answers only roles that may read the ratings themselves.

    Each of the `shortcuts` is the names of some parameters, and a shorter body that gives the
    same answer when all of them are null. The first that applies is used, or else `body`.

    An `indexed` function reads only a few rows, each through an index. PostgreSQL is then told
    to prefer indexes, since it plans the function without knowing the arguments.
    """

    name: str
    parameters: Sequence[Parameter]
    columns: Mapping[str, str]
    body: str
    shows_ratings: bool = False
    shortcuts: Sequence[tuple[Sequence[str], str]] = ()
    indexed: bool = False


class Engine(ABC):
    """One database and recsql's schema in it. Safe to share between threads."""

    dialect: Dialect
    schema: str
    named_schema: bool
    read_only: bool
    #: Changes to several tables commit together.
    transactional = True
    #: Single rows can be deleted and updated. Otherwise a table is only replaced whole.
    edits_rows = True
    #: recsql keeps tables of ratings, events and items. Otherwise it can only `use` some.
    stores_ratings = True
    #: Models and classifiers can be called from SQL.
    stores_functions = True
    #: Inside `snapshot`, every statement sees the same rows, so a job need not copy them.
    steady_reads = False
    #: Jobs work on a range of ids at a time. Otherwise the engine splits the work.
    works_in_blocks = True
    #: The engine runs in this process, so Arrow tables pass to and from it cheaply.
    shares_memory = False
    #: A lookup reads a table of this many rows whole, so sorting one gains nothing.
    scanned_rows = 0
    #: A step that several others read is planned once. Otherwise a long chain of them explodes.
    shares_steps = True
    #: No other process changes the catalog, so it need not be read until `last_change` moves.
    sole_writer = True
    last_change = object()
    retyping_cast = "cast"
    #: A stored function is planned once per session, and may have `shortcuts`.
    plans_once = False
    #: A function finds its tables on the caller's search path, so it reads through views.
    functions_need_views = False
    #: The function that the others call to check their caller's rights, where there are roles.
    guard: str | None = None

    @abstractmethod
    def run(self, sql: str, params: Any = None) -> Rows: ...

    @abstractmethod
    def arrow(self, sql: str) -> "pa.Table": ...

    @abstractmethod
    def frame(self, sql: str, params: Any = None) -> "pd.DataFrame":
        """Run a user's query, with recsql's schema first on the search path."""

    @abstractmethod
    def columns(self, table: str) -> dict[str, str]:
        """Names and lower-case types of a table or parenthesized query."""

    @abstractmethod
    def objects(self, functions: Iterable[str] | None = None) -> set[str] | None:
        """Names of the tables, views and functions in our schema; None if there is no schema.
        It may leave out any functions but the given ones, which is quicker."""

    @abstractmethod
    def installations(self) -> list[str]:
        """The schemas that hold recsql."""

    @abstractmethod
    def locate(self, parts: Sequence[str]) -> list[str] | None:
        """The full name of a user's table or view, if it exists."""

    @abstractmethod
    def scratch_name(self) -> str:
        """A new name for a table that is never stored."""

    @abstractmethod
    def stage(self, rows: "pa.Table") -> str:
        """Bring rows into a scratch table by the engine's fastest path."""

    @abstractmethod
    def transaction(self) -> AbstractContextManager[None]: ...

    @abstractmethod
    def exclusive(self) -> AbstractContextManager[None]:
        """Keep out other fits, loads and changes to the catalog. Reads and `rate` go on."""

    @abstractmethod
    def close(self) -> None: ...

    def run_user(self, sql: str, params: Any = None) -> Rows:
        """`frame`, as plain rows."""
        return self.run(sql, params)

    def run_brief(self, sql: str) -> Rows:
        """`run`, for a statement that takes milliseconds and can safely be repeated."""
        return self.run(sql)

    def find(self, name: str) -> list[str] | None:
        """`locate` a name as a user typed it. A dot in it may be part of the name."""
        return self.locate([name]) or self.locate(split_name(name))

    def value(self, sql: str) -> Any:
        rows = self.run(sql).rows
        return rows[0][0] if rows else None

    def name(self, parts: Sequence[str]) -> str:
        """A table's name for a query. A single part is in our schema."""
        return self.dialect.quote(*([self.schema] if len(parts) == 1 else []), *parts)

    def stored_name(self, parts: Sequence[str]) -> str:
        """A table's name for the body of a function."""
        return self.name(parts)

    def name_in_view(self, parts: Sequence[str]) -> str:
        return self.stored_name(parts)

    def is_ours(self, schemas: Sequence[str]) -> bool:
        return self.schema in schemas

    def create_schema(self) -> None:
        self.run(f"create schema {self.dialect.quote(self.schema)}")

    def drop_schema(self) -> None:
        """Fails unless it is empty."""
        self.run(f"drop schema {self.dialect.quote(self.schema)}")

    def enter_schema(self) -> None:  # noqa: B027
        """Make unqualified names mean our schema's, for this transaction at least."""

    def can_store_view_of(self, table: Sequence[str]) -> bool:
        return True

    def session(self) -> AbstractContextManager[None]:
        """The life of a job's scratch tables. On a server it is one transaction, and the
        outermost of `session`, `snapshot` and `transaction` sets its isolation."""
        return nullcontext()

    def fit_transaction(self) -> AbstractContextManager[None]:
        """`transaction`, for what only a fit writes. Edits of the data go on beside it."""
        return self.transaction()

    def snapshot(self) -> AbstractContextManager[None]:
        """Read one state of the database while writing only scratch tables."""
        return nullcontext()

    def local(self, *, always: bool = False) -> "Engine | None":
        """A new embedded engine to run a job in, which the caller closes; None if jobs run here.
        With `always`, a server gives one whatever its `compute`."""
        return None

    def private(self) -> "Engine":
        """An engine whose scratch tables last from call to call."""
        return self

    def discard(self, tables: Mapping[str, str]) -> None:
        """Drop the scratch tables of a private fit."""
        for table in tables.values():
            self.drop_scratch(table)

    def scratch(self, sql: str) -> str:
        name = self.scratch_name()
        self.run(f"create table {name} as {sql}")
        return name

    def typed(self, table: str, types: Mapping[str, str]) -> str:
        """A query for a staged table, with the named columns cast: Arrow holds a UUID as text."""
        cells = [
            f"{self.dialect.cast(Raw(name), types[c]) if c in types else name} as {name}"
            for c, name in ((c, self.dialect.quote(c)) for c in self.columns(table))
        ]
        return f"select {', '.join(cells)} from {table} as t"

    def drop_scratch(self, name: str) -> None:
        self.run_brief(f"drop table if exists {name}")

    def analyze(self, table: str) -> None:  # noqa: B027
        """Tell the planner what a table now holds."""

    def memory(self) -> int | None:
        """Bytes that queries may use, where recsql can know."""
        return None

    def free_disk(self) -> int | None:
        return None

    def workers(self) -> int:
        return 1

    def lent(self, rows: "pa.Table") -> AbstractContextManager[str]:
        """Where `shares_memory`: a name under which queries read the rows in place."""
        raise NotImplementedError

    @abstractmethod
    def publish(self, table: str, sql: str, *, exists: bool) -> None:
        """Make a fitted table hold the query's rows. Readers see all old rows or all new."""

    def publish_rows(
        self, table: str, rows: "pa.Table", types: Mapping[str, str], *, exists: bool
    ) -> None:
        """`publish` rows from elsewhere. `types` is as for `typed`."""
        self.publish(table, self.typed(self.stage(rows), types), exists=exists)

    def replace_rows(self, table: str, columns: str, sql: str) -> None:
        self.run(f"delete from {table}")
        self.run(f"insert into {table} ({columns}) {sql}")

    def create_table(self, table: str, sql: str) -> None:
        self.run(f"create table {table} as {sql}")

    def create_output(self, table: str, sql: str, key: str) -> None:
        """Create a table of lists, to be looked up by `key`."""
        self.create_table(table, f"select * from ({sql}) as t order by {key}, rank")

    def fold(self, column: str) -> str:
        """The name to store a column under, so that it can be written without quotes."""
        return column

    def retype(self, table: str, column: str, kind: str) -> None:
        """Change a column's type, keeping the table's rows and constraints."""
        quoted, kind = self.dialect.quote(column), self.dialect.type(kind)
        value = f"{self.retyping_cast}(cast({quoted} as {self.dialect.type('varchar')}) as {kind})"
        self.run(f"alter table {table} alter column {quoted} type {kind} using {value}")

    def parameter(self, position: int, name: str) -> str:
        raise NotImplementedError

    def deferred(self, query: str) -> str:
        """The same query, in a form that is quicker to store and a little slower to run."""
        return query

    def create_function(self, function: Function) -> None:
        raise NotImplementedError

    def create_guard(self) -> None:
        raise NotImplementedError

    def create_view(self, name: str, select: str, *, foreign: bool, shared: bool = False) -> None:
        """A `foreign` view reads someone else's table. A `shared` one is for granted roles too."""
        self.run(f"create or replace view {self.name([name])} as {select}")

    def tolerant(self, table: str, needed: Iterable[str], optional: Iterable[str]) -> str:
        """Someone else's table, readable even after they have dropped an optional column."""
        return table

    def can_read(self, tables: Iterable[Sequence[str]]) -> bool:
        return True

    def grant(self, role: str, ours: Collection[str], shared: Iterable[str]) -> None:
        """Let a role call our functions, and read the `shared` tables and views."""
        raise RecsqlError("Roles are granted on PostgreSQL only.")

    def has_granted(self) -> bool:
        """Whether a role other than the owner may ask for recommendations."""
        return False

    def keeping_rights(
        self, ours: Collection[str], shared: Callable[[], Collection[str]]
    ) -> AbstractContextManager[None]:
        """Inside a transaction: grants outlast the objects that are dropped and made again.
        `ours` and `shared` are read when it ends."""
        return nullcontext()

    def lock(self, tables: Iterable[Sequence[str]]) -> None:  # noqa: B027
        """Inside a transaction: wait until nobody reads these, which are about to be altered."""

    def allow_deletes(self, tables: Iterable[Sequence[str]]) -> None:  # noqa: B027
        """Make tables of ours fit to be changed in a database that is replicated."""

    def drop(self, name: str, kind: str) -> None:
        self.run(f"drop {kind} if exists {self.name([name])}")

    def copy_guard(self, marker: str) -> str | None:
        """A condition for functions that raises where they could read a copy of the database."""
        return None

    def write_parquet(self, sql: str, path: str) -> None:
        import pyarrow.parquet as pq

        pq.write_table(self.arrow(sql), path)

    def parquet_table(self, path: str) -> str:
        """What to write after `from` to read a Parquet file."""
        return f"parquet.{self.dialect.quote(str(_absolute(path)))}"

    def parquet_columns(self, path: str) -> list[str] | None:
        """None if there is nothing at the path yet, and no columns if it is not Parquet."""
        import pyarrow.dataset

        file = _absolute(path)
        if not file.parent.is_dir():
            raise RecsqlError(f"Cannot write {file}: its folder does not exist.")
        if not (file.exists() and file.stat().st_size):
            return None
        try:
            return list(pyarrow.dataset.dataset(file).schema.names)
        except (OSError, ValueError):
            return []

    def replace_parquet(self, sql: str, path: str) -> None:
        """Write under another name first, so that readers find the old rows or the new."""
        file = _absolute(path)
        draft = file.with_name(unique(".recsql") + ".parquet")
        with reported(OSError):
            try:
                self.write_parquet(sql, str(draft))
                if draft.is_dir() and (file / "_SUCCESS").exists():  # a cluster writes a folder
                    shutil.rmtree(file)
                os.replace(draft, file)  # noqa: PTH105
            finally:
                if draft.is_dir():
                    shutil.rmtree(draft)
                draft.unlink(missing_ok=True)


def _absolute(path: str) -> Path:
    return Path(path).expanduser().absolute()


def unique(prefix: str) -> str:
    return f"{prefix}_{secrets.token_hex(6)}"


@contextmanager
def reported(*errors: type[BaseException]) -> Iterator[None]:
    """Turn a driver's error into ours, without the SQL that it quotes."""
    try:
        yield
    except errors as error:
        raise DatabaseError.of(error) from error
