"""The files behind a path, a glob, a folder or a list of them."""

import glob
import os
import re
from itertools import takewhile
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from recsql.errors import RecsqlError
from recsql.reading.columns import printable

# A path, a glob, "-", a list of those, a DataFrame, or anything that exports an Arrow stream.
Source = Any

_MARKER_FILE = re.compile(r"_(SUCCESS|(common_)?metadata|(started|committed)_\d+)|.*\.crc")
_NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def find_parts(source: Source) -> list[Source]:
    if isinstance(source, list | tuple):
        if not source or not all(isinstance(part, str | os.PathLike) for part in source):
            raise RecsqlError("A list to load must hold paths. Put rows in a DataFrame.")
        return _without_markers([path for part in source for path in find_parts(part)])
    if not isinstance(source, str | os.PathLike):
        return [source]
    path = os.path.expanduser(source)  # noqa: PTH111
    if path not in ("", "-") and Path(path).is_dir():
        return _folder_parts(Path(path))
    if path == "-" or os.path.lexists(path):
        return [path]
    if matches := sorted(glob.glob(path, recursive=True)):  # noqa: PTH207
        return find_parts(matches)
    remedy = "Download it first." if "://" in path else "Check the path."
    raise RecsqlError(f"No file matches {printable(path, 200)}. {remedy}")


def _without_markers(paths: list[str]) -> list[str]:
    """Leave out the files, such as `_SUCCESS`, that Spark writes beside its output."""
    return [path for path in paths if not _MARKER_FILE.fullmatch(Path(path).name)] or paths


def _folder_parts(folder: Path) -> list[str]:
    """The parts of one table, as Spark, DuckDB and Arrow write them."""
    label = printable(str(folder), 200)
    if (folder / "_delta_log").exists() or any(folder.glob("metadata/*.metadata.json")):
        raise RecsqlError(
            f"{label} is a Delta or Iceberg table, whose files include deleted rows. "
            "Export it as Parquet."
        )
    parts = [
        str(path)
        for path in sorted(folder.rglob("*"))
        if _is_part(path) and path.is_file()
        if path.stat().st_size
        and not any(name[0] in "._" for name in path.relative_to(folder).parts)
    ]
    if not parts:
        raise RecsqlError(f"{label} is a folder with no Parquet parts. Name a file, or use a *.")
    return parts


def partitions(part: Source, source: Source) -> list[tuple[str, str | None]]:
    """The columns that a table's parts keep in their folders' names, as in `day=2024-01-31`."""
    if not isinstance(part, str) or not _is_part(Path(part)) or part == str(source):
        return []
    folders = takewhile(lambda name: "=" in name, reversed(Path(part).parts[:-1]))
    pairs = (name.split("=", 1) for name in folders)
    return [(key, None if value == _NO_PARTITION else unquote(value)) for key, value in pairs]


def _is_part(path: Path) -> bool:
    return path.suffix == ".parquet" or path.name.startswith("part-")
