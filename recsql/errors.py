"""Errors and warnings that users see."""

import inspect
import re
import warnings
from pathlib import Path
from types import FrameType


class RecsqlError(Exception):
    """The base of every error that a user can cause."""


class DatabaseError(RecsqlError):
    """The database refused a statement. The driver's error is the `__cause__`."""

    @classmethod
    def of(cls, error: BaseException) -> "DatabaseError":
        message = re.split(r"\n\s*\n|\nLINE |; line \d| SQLSTATE", str(error).strip())[0]
        return cls(" ".join(message.splitlines()[:2])[:600])


class RetryError(DatabaseError):
    """A statement ran out of memory or overflowed. A smaller or plainer one may succeed."""


class SourceError(RecsqlError):
    """A table or column that a model's source reads has gone."""


class NeedsUpgradeError(RecsqlError):
    """A database from an older recsql was opened read-only."""


class RecsqlWarning(UserWarning):
    """Advice about a call that succeeded."""


def advise(message: str) -> None:
    """Warn at the line of the user's program that called recsql."""
    package, level = str(Path(__file__).parent), 1
    frame: FrameType | None = inspect.currentframe()
    while frame and frame.f_code.co_filename.startswith(package):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, RecsqlWarning, stacklevel=level)
