"""Carry a fit's tables over when integer ids become text."""

from collections.abc import Iterable

from recsql.engines.base import Engine
from recsql.engines.types import is_integer


def widen(engine: Engine, tables: Iterable[str], columns: Iterable[str]) -> None:
    """`columns` are user_id, item_id or both. Ties then fall in another order, so the fit
    should be marked for a rebuild."""
    endings = tuple(columns)
    for table in tables:
        for column, kind in engine.columns(table).items():
            if column.endswith(endings) and is_integer(kind):
                engine.retype(table, column, "varchar")
