"""The indexes that single calls need on the table behind `use`. recsql never makes them itself."""

from recsql.engines.base import Engine
from recsql.state.catalog import Origin


def missing(engine: Engine, origin: Origin | None) -> list[str]:
    """The statement that makes each index which the table lacks."""
    if origin is None:
        return []
    columns = origin.ratings.columns
    looked_up = [columns[role] for role in ("user", "item", "time") if role in columns]
    return engine.missing_indexes(origin.ratings.name, looked_up)


def advice(statements: list[str]) -> list[str]:
    """Lines for a report."""
    if not statements:
        return []
    return ["Single calls read the whole table until it has these indexes:", *statements]
