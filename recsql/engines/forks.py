"""Keep a forked child away from the DuckDB files that its parent writes.

The child has a copy of the parent's open database, but neither its lock nor its later changes.
What the child wrote would be lost, and what it read would be stale.
"""

import ctypes
import os
import weakref
from pathlib import Path

from recsql.errors import RecsqlError

REFUSAL = (
    "This DuckDB database was opened before the process forked, and only one process can write "
    "it. Use threads, or PostgreSQL; or connect with read_only=True in every process."
)
_open: weakref.WeakKeyDictionary[object, Path] = weakref.WeakKeyDictionary()
_inherited: set[Path] = set()


def keep_to_this_process(engine: object, path: str) -> None:
    refuse_inherited(path)
    _open[engine] = Path(path).resolve()


def release(engine: object) -> None:
    _open.pop(engine, None)


def refuse_inherited(path: str) -> None:
    if path and Path(path).resolve() in _inherited:
        raise RecsqlError(REFUSAL)


def _after_fork() -> None:
    for engine, path in _open.items():
        _inherited.add(path)
        # Freeing it, even at exit, would write the child's old state over the parent's file.
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(engine))


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
