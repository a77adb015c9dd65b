"""`Engine`, which is all that the rest of recsql knows about a database."""

from recsql.engines.interface.files import ParquetFiles
from recsql.engines.interface.functions import Function, Parameter
from recsql.engines.interface.queries import Rows, Tracer, reported, unique
from recsql.engines.interface.roles import Owned, Roles, SourceQueries
from recsql.engines.interface.schemas import Schemas
from recsql.engines.interface.tables import StoredTables
from recsql.engines.interface.transactions import Transactions

__all__ = [
    "Engine",
    "Function",
    "Owned",
    "Parameter",
    "Rows",
    "SourceQueries",
    "Tracer",
    "reported",
    "unique",
]


class Engine(Schemas, Transactions, StoredTables, Roles, ParquetFiles):
    """One database and recsql's schema in it. It is safe to share between threads.

    Each base class, in interface/, declares the methods for one job. This class adds what a batch
    job must know in order to divide its work.
    """

    #: Jobs work on a range of ids at a time. Otherwise the engine splits the work.
    works_in_blocks = True
    #: A step that several others read is planned once. Otherwise the plan of a long chain of
    #: such steps grows exponentially.
    shares_steps = True

    def local(self, *, always: bool = False) -> "Engine | None":
        """A new embedded engine to run a job in, which the caller closes, or None if jobs run
        here. With `always`, a server gives one even under `compute="server"`."""
        return None

    def memory(self) -> int | None:
        """The bytes that queries may use, if recsql can know."""
        return None

    def free_disk(self) -> int | None:
        """The bytes that queries may spill to disk, if recsql can know."""
        return None

    def workers(self) -> int:
        """The number of threads that a job should use."""
        return 1
