"""Running statements, and spelling the names in them."""

import secrets
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from recsql.errors import DatabaseError
from recsql.plans.dialects import Dialect

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

Tracer = Callable[[str, float], object]
"""Is called with the text of a statement, and the seconds that it took."""


@dataclass(frozen=True)
class Rows:
    columns: list[str]
    rows: list[tuple[Any, ...]]


class Queries(ABC):
    """What every other job is built on."""

    dialect: Dialect
    #: The schema that recsql keeps its objects in.
    schema: str
    read_only: bool
    tracer: Tracer | None = None

    @abstractmethod
    def run(self, sql: str, params: Any = None) -> Rows:
        """Run one or more statements, and give the rows of the last."""

    def run_brief(self, sql: str) -> Rows:
        """`run`, for a statement that takes milliseconds and can safely be repeated."""
        return self.run(sql)

    def value(self, sql: str) -> Any:
        """The first value of the first row, or None without rows."""
        rows = self.run(sql).rows
        return rows[0][0] if rows else None

    @abstractmethod
    def arrow(self, sql: str) -> "pa.Table":
        """All the rows of a query, as an Arrow table."""

    @contextmanager
    def batches(self, sql: str) -> Iterator[Iterable["pa.Table"]]:
        """The rows of a query in parts that each take little memory. There is at least one
        part, though it may be empty. Run nothing else on this engine until the context ends."""
        yield [self.arrow(sql)]

    @abstractmethod
    def frame(self, sql: str, params: Any = None) -> "pd.DataFrame":
        """Run a user's query, with recsql's schema first on the search path."""

    def run_user(self, sql: str, params: Any = None) -> Rows:
        """`frame`, as plain rows."""
        return self.run(sql, params)

    @abstractmethod
    def columns(self, table: str) -> dict[str, str]:
        """The names and lower-case types of the columns of a table or parenthesized query."""

    def name(self, parts: Sequence[str]) -> str:
        """A table's name for a query. A name of one part is in our schema."""
        return self.dialect.quote(*([self.schema] if len(parts) == 1 else []), *parts)

    @abstractmethod
    def close(self) -> None: ...

    @contextmanager
    def traced(self, sql: str) -> Iterator[None]:
        """Tell the tracer of the statement that runs inside, even if it fails."""
        started = time.perf_counter()
        try:
            yield
        finally:
            if self.tracer is not None:
                self.tracer(sql, time.perf_counter() - started)


def unique(prefix: str) -> str:
    return f"{prefix}_{secrets.token_hex(6)}"


@contextmanager
def reported(*errors: type[BaseException]) -> Iterator[None]:
    """Turn a driver's error into ours, without the SQL that it quotes."""
    try:
        yield
    except errors as error:
        raise DatabaseError.of(error) from error
