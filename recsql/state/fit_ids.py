"""Convert the id columns of a fit's tables when integer ids become text."""

from collections.abc import Iterable

from recsql.engines.base import Engine
from recsql.engines.types import is_integer


def widen(engine: Engine, tables: Iterable[str], columns: Iterable[str]) -> None:
    """`columns` are user_id, item_id or both. Text ids sort differently, which changes how ties
    are broken, so the caller should mark the fit as stale."""
    endings = tuple(columns)
    for table in tables:
        for column, kind in engine.columns(table).items():
            if column.endswith(endings) and is_integer(kind):
                engine.retype(table, column, "varchar")
