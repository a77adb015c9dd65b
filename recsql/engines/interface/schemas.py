"""Finding what a database holds, and making and removing recsql's schema."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence

from recsql.engines.interface.queries import Queries
from recsql.plans.dialects import split_name


class Schemas(Queries):
    #: The user named the schema. Otherwise it is the connection's current one.
    named_schema: bool

    @abstractmethod
    def objects(self, *, functions: bool = True) -> set[str] | None:
        """The names of the tables, views and functions in our schema, or None without a schema.
        An engine on which listing `functions` is slow leaves them out if they are not needed."""

    @abstractmethod
    def installations(self) -> list[str]:
        """The schemas that hold recsql."""

    @abstractmethod
    def locate(self, parts: Sequence[str]) -> list[str] | None:
        """The full name of a user's table or view, if it exists."""

    def find(self, name: str) -> list[str] | None:
        """`locate` a name as a user typed it. A dot in it may be part of the name."""
        return self.locate([name]) or self.locate(split_name(name))

    def is_ours(self, schemas: Sequence[str]) -> bool:
        """Whether our schema is among these."""
        return self.schema in schemas

    def create_schema(self) -> None:
        self.run(f"create schema {self.dialect.quote(self.schema)}")

    def drop_schema(self) -> None:
        """This fails unless the schema is empty."""
        self.run(f"drop schema {self.dialect.quote(self.schema)}")

    def enter_schema(self) -> None:
        """Look for unqualified names in our schema first, for this transaction at least."""

    def drop(self, name: str, kind: str) -> None:
        """Drop a table, view, function or sequence of our schema."""
        self.run(f"drop {kind} if exists {self.name([name])}")

    def missing_indexes(self, table: Sequence[str], columns: Iterable[str]) -> list[str]:
        """For each of a user's columns that lookups need an index on and that lacks one, the
        statement that makes it."""
        return []
