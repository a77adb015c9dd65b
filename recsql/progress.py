"""Report how far a long job has come."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.console import Console

Progress = Callable[[str, int | None], AbstractContextManager[Callable[[], None]]]
"""Given a label and a number of steps (None if unknown), yields a function to call after each."""


@contextmanager
def silent(label: str, total: int | None) -> Iterator[Callable[[], None]]:
    yield lambda: None


@cache
def _console() -> "Console":
    """Bars that share a console stand one under the other."""
    from rich.console import Console

    return Console(stderr=True)


@contextmanager
def bar(label: str, total: int | None) -> Iterator[Callable[[], None]]:
    """A bar on standard error, which disappears when the work ends."""
    from rich.progress import Progress as Bars

    with Bars(console=_console(), transient=True, redirect_stdout=False) as bars:
        task = bars.add_task(label, total=total)
        yield lambda: bars.advance(task)
