"""The views and table functions that recsql stores for SQL clients."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from recsql.engines.interface.queries import Queries


@dataclass(frozen=True)
class Parameter:
    """`type` is a SQL type, "id" for a number or text that names a user or item, or "uuid_id"
    for one that may also be a UUID. A SQL type may end in [] for an array. `default` is SQL.
    `usual_type` is the SQL type that most callers pass for an id."""

    name: str
    type: str = "id"
    default: str = ""
    usual_type: str = ""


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


class Functions(Queries):
    #: Models and classifiers can be called from SQL.
    stores_functions = True
    #: A stored function is planned once per session, and tries each of its `shortcuts`.
    #: Otherwise it is planned for each call, and only a shortcut that leaves out its last
    #: parameters can be used.
    plans_once = False
    #: An unfitted function refuses to join more rows than this, which take several seconds.
    most_unfitted_work = 1_000_000_000
    #: A function finds its tables on the caller's search path, so it must read through views.
    functions_need_views = False

    def create_function(self, function: Function) -> None:
        raise NotImplementedError

    def parameter(self, position: int, name: str) -> str:
        """How a function's body reads a parameter. Positions start at 1."""
        raise NotImplementedError

    def stored_name(self, parts: Sequence[str]) -> str:
        """A table's name for the body of a function."""
        return self.name(parts)

    def deferred(self, query: str) -> str:
        """The same query, in a form that is quicker to store and a little slower to run."""
        return query

    def copy_guard(self, marker: str) -> str | None:
        """A condition that raises an error if a function might be reading a copy of the database
        in place of its own. It is None on an engine where that cannot happen."""
        return None

    def create_view(self, name: str, select: str, *, foreign: bool) -> None:
        """A `foreign` view reads someone else's table."""
        self.run(f"create or replace view {self.name([name])} as {select}")

    def name_in_view(self, parts: Sequence[str]) -> str:
        """A table's name for the query of a view."""
        return self.stored_name(parts)

    def can_store_view_of(self, table: Sequence[str]) -> bool:
        return True

    def tolerant(self, table: str, needed: Iterable[str], optional: Iterable[str]) -> str:
        """Someone else's table, readable even after they have dropped an `optional` column."""
        return table
