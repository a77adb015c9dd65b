"""Keeping writers apart, and giving readers one state of the data."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext

from recsql.engines.interface.queries import Queries


class Transactions(Queries):
    #: Changes to several tables commit together.
    transactional = True
    #: Inside `snapshot`, every statement sees the same rows, so a job need not copy them.
    steady_reads = False
    #: No other process changes the catalog, so it need not be read until `last_change` does.
    sole_writer = True
    #: Is replaced whenever this process has changed a catalog.
    last_change = object()

    @abstractmethod
    def transaction(self) -> AbstractContextManager[None]:
        """The changes made inside commit together, or not at all."""

    def fit_transaction(self) -> AbstractContextManager[None]:
        """`transaction`, for tables that only a fit writes. Edits of the data go on beside it."""
        return self.transaction()

    @abstractmethod
    def exclusive(self) -> AbstractContextManager[None]:
        """Keep out other fits, loads and changes to the catalog. Reads and `rate` go on."""

    def snapshot(self) -> AbstractContextManager[None]:
        """Read one state of the database while writing only scratch tables."""
        return nullcontext()

    def session(self) -> AbstractContextManager[None]:
        """The time for which a job's scratch tables last. On a server it is one transaction, and
        the outermost of `session`, `snapshot` and `transaction` sets its isolation."""
        return nullcontext()

    def lock(self, tables: Iterable[Sequence[str]]) -> None:
        """Inside a transaction, wait until nobody reads tables that are about to be altered."""
