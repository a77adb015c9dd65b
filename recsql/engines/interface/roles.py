"""Who may ask for recommendations, and what they may learn. Only PostgreSQL has roles."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass

from recsql.engines.interface.functions import Functions
from recsql.errors import RecsqlError


@dataclass(frozen=True)
class SourceQueries:
    """Queries on the tables of ratings and items, by which the engine tests what a role sees of
    them. In each, `$1` is an id as text."""

    #: Every column of the ratings that recsql reads.
    all_ratings: str
    #: The same, for the user `$1`.
    ratings_of_user: str
    #: The `item_id` and `title` of every item.
    titles: str
    #: The `item_id` of every item.
    item_ids: str
    #: The id of the item `$1`, as it is stored.
    item_id: str


@dataclass(frozen=True)
class Owned:
    """What recsql has made, and from what. A name of one part is in our schema."""

    #: The table that holds the ratings. What it hides from a role, recsql hides too.
    ratings: Sequence[str]
    #: The same for the items.
    items: Sequence[str]
    #: The names of all objects in our schema.
    objects: Sequence[str]
    #: The tables and views in our schema that a granted role may read.
    shared: Sequence[str]
    #: The tables of lists, in any schema.
    lists: Sequence[Sequence[str]]
    #: The tables that hold loaded rows.
    stores: Sequence[str]
    #: The other tables that hold copies of the sources' rows, or what was learned from them.
    derived: Sequence[str]


class Roles(Functions):
    #: The names and kinds of the objects that `create_guard` makes.
    guard: Mapping[str, str] = {}

    def create_guard(self, owned: Owned, queries: SourceQueries) -> None:
        """Store the checks that every function makes on its caller."""

    def drop_guard(self) -> None:
        """Remove those checks, once the functions and views that use them are gone."""

    def create_items_view(
        self, table: Sequence[str], columns: Mapping[str, str], select: Callable[[str], str]
    ) -> None:
        """Create the view `items`, which shows each reader what they may see of the user's
        `table`. `columns` names its "item" and "title". `select` makes the view's query from a
        spelling of the table."""
        self.create_view("items", select(self.name_in_view(table)), foreign=True)

    def grant(self, role: str, owned: Owned, *, trusted: bool) -> None:
        """Let a role call our functions, and read the shared tables and views."""
        raise RecsqlError("Roles are granted on PostgreSQL only.")

    def has_granted(self) -> bool:
        """Whether a role other than the owner may ask for recommendations."""
        return False

    def can_read(self, tables: Iterable[Sequence[str]]) -> bool:
        """Whether the connected role may read all of these tables, with nothing hidden."""
        return True

    def keeping_rights(self, owned: Callable[[], Owned]) -> AbstractContextManager[None]:
        """Use this inside a transaction that makes objects. Those that are made again keep their
        rights, and new ones are closed to all but granted roles."""
        return nullcontext()

    def close_unguarded(self, owned: Owned) -> list[str]:
        """For an installation from before version 0.3.0, take back the rights that its owner
        never chose to give. Returns the roles that were granted, to be granted again."""
        return []

    def refuse_publication(self) -> None:
        """Raise if our tables are sent to a logical replica."""
