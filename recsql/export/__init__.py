"""Write models as a SQL script or a dbt package, which then run without recsql."""

import os
from pathlib import Path
from typing import Any

from recsql.checks import checked
from recsql.export import packages, scripts
from recsql.export.options import Options, dialect_named
from recsql.plans.dialects import DIALECTS

__all__ = ["DIALECTS", "dbt", "script"]


@checked
def script(table: str, *, dialect: str = "duckdb", into: str | None = None, **options: Any) -> str:
    """A rerunnable script that fills `into` from `table`. `Options` lists the options."""
    chosen = Options.of(table, options)
    return scripts.script(chosen, dialect_named(dialect), chosen.result if into is None else into)


@checked
def dbt(
    folder: str | os.PathLike[str], table: str, *, dialect: str | None = None, **options: Any
) -> Path:
    """Write a dbt package and return its folder. Without a dialect, it suits both DuckDB and
    PostgreSQL. `table`, `items`, `allow` and `deny` may be `ref('name')` or
    `source('name', 'table')`."""
    dialects = [dialect_named(name) for name in ([dialect] if dialect else ["duckdb", "postgres"])]
    path = Path(folder).expanduser()
    packages.write(path, packages.files(Options.of(table, options), dialects))
    return path
