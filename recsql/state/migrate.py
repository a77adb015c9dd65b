"""Bring the stored tables to this version's shape with Alembic."""

import io
import threading
from functools import cache

from recsql.engines.base import Engine
from recsql.plans.templates import resource

TABLES = ("ratings", "items", "recsql_events", "recsql_catalog", "recsql_version")
_ALEMBIC = threading.Lock()  # its `op` and `context` are globals


@cache
def revisions() -> list[str]:
    """Oldest first. Read from the file names, since importing Alembic takes half a second."""
    return sorted(path.name[:4] for path in (resource("migrations") / "versions").glob("0*.py"))


@cache
def script(start: str | None, engine: str) -> str:
    from alembic import command
    from alembic.config import Config

    written = io.StringIO()
    config = Config(output_buffer=written, attributes={"engine": engine})
    config.set_main_option("script_location", str(resource("migrations")).replace("%", "%%"))
    with _ALEMBIC:
        command.upgrade(config, f"{start}:head" if start else "head", sql=True)
    return written.getvalue()


def upgrade(engine: Engine, start: str | None) -> None:
    """Run inside a transaction. `start` is the stored revision, if any."""
    if not engine.stores_ratings:
        if start is None:
            state = engine.dialect.values({"state": "varchar"}, [])
            engine.create_table(engine.name(["recsql_catalog"]), f"select * from {state} as t")
        return
    engine.enter_schema()
    engine.run(script(start, engine.dialect.name))
