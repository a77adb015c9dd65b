"""The files in sql/, parsed for a dialect. sql/README.md says how they are written.

Importing the parser takes longer than making a list does, so what it finds is kept on disk,
beside Python's bytecode.
"""

import hashlib
import importlib.util
import os
import pickle
import re
import secrets
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TypeVar, cast

from recsql.errors import RecsqlError
from recsql.plans.dialects import DUCKDB, Dialect
from recsql.plans.syntax import PairSum, Select

T = TypeVar("T")
_HERE = Path(__file__).parent
_ALL_CACHED = threading.Event()
_OPPOSITES = {"user": "item", "item": "user"}


def resource(name: str) -> Path:
    """`sql` or `migrations`: inside the package once installed, beside it in a checkout."""
    package = _HERE.parent
    return package / name if (package / name).is_dir() else package.parent / name


@cache
def files() -> dict[str, Path]:
    walk = os.walk(resource("sql"))
    return {n[:-4]: Path(folder, n) for folder, _, names in walk for n in names if n[-4:] == ".sql"}


@cache
def _parser_stamp() -> list[int]:
    """When the files changed that a parse depends on, besides the SQL itself."""
    parser = importlib.util.find_spec("sqlglot")
    paths = [*_HERE.glob("*.py"), *(resource("sql") / "functions").iterdir()]
    return sorted(p.stat().st_mtime_ns for p in (*paths, Path(str(parser and parser.origin))))


def _cached(work: Callable[[], T], *key: object) -> T:
    """The result of some parsing: from the disk, or else computed and, if possible, saved."""
    name = hashlib.sha256(repr((key, _parser_stamp())).encode()).hexdigest()[:32]
    path = _HERE / "__pycache__" / f"{name}.parsed"
    with suppress(OSError, EOFError, pickle.UnpicklingError):
        return cast("T", pickle.loads(path.read_bytes()))
    result, draft = work(), path.with_suffix(f".{secrets.token_hex(4)}")
    with suppress(OSError):
        path.parent.mkdir(exist_ok=True)
        draft.write_bytes(pickle.dumps(result))
        draft.replace(path)
        if not _ALL_CACHED.is_set():
            # The parser is loaded now. Parse every file, so that no later process must load it.
            _ALL_CACHED.set()
            for file in filter(str.isidentifier, files()):
                selects(file, DUCKDB)
    return result


def _version(file: str, dialect: Dialect) -> tuple[str, str]:
    """The text to use for a dialect, and the dialect that it is written in."""
    if len(file.split()) > 1:  # It is no name but a SELECT, which is too small for a file.
        return file, DUCKDB.name
    if own := files().get(f"{file}.{dialect.family}"):
        return own.read_text(encoding="utf-8"), dialect.name
    text = files()[file].read_text(encoding="utf-8")
    if dialect is not DUCKDB and "-- DuckDB only" in text:
        raise RecsqlError(f"The {file} step has no {dialect.name} version.")
    return text, DUCKDB.name


@cache
def selects(file: str, dialect: Dialect, swapped: bool = False) -> dict[str, Select]:
    """A file's CTEs by name, and its final SELECT under "". `swapped` exchanges the words user
    and item."""
    text, written = _version(file, dialect)
    if swapped:
        text = re.sub("user|item", lambda word: _OPPOSITES[word[0]], text)

    def function(name: str) -> tuple[str, str] | None:
        found = name in files() and files()[name].parent.name == "functions"
        return _version(name, dialect) if found else None

    def parse() -> dict[str, Select]:
        from recsql.plans import parsing

        return parsing.selects(text, written, dialect.name, function)

    return _cached(parse, text, dialect.name)


@cache
def pair_sum(label: str, source: str, joining: str | None, nearest: str | None) -> PairSum:
    """See `shapes.pair_sum`. An error calls the SELECT by its `label`."""

    def parse() -> PairSum:
        from recsql.plans import shapes

        try:
            return shapes.pair_sum(source, joining, nearest)
        except shapes.ShapeError as error:
            raise RecsqlError(
                f"{label} is marked `-- Sum over pairs.`, so it must {error}. "
                "Rewrite it, or remove the mark to let SQL compute it, which is far slower."
            ) from None

    return _cached(parse, "pair_sum", source, joining, nearest)


@cache
def with_pairs(source: str) -> str | None:
    def parse() -> str | None:
        from recsql.plans import shapes

        return shapes.with_pairs(source)

    return _cached(parse, "with_pairs", source)
