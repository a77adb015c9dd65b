"""Write finished lists to a table or a Parquet file, replacing the last run's in one step."""

import os
import shutil
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path

from recsql.engines.base import Engine, reported, unique
from recsql.errors import RecsqlError
from recsql.models import scoring
from recsql.models.scoring import Scorer
from recsql.plans.dialects import Raw, split_name
from recsql.plans.plan import Plan
from recsql.state.catalog import Catalog
from recsql.state.installation import Installation

COLUMNS = ("user_id", *scoring.LIST, "title", "model", "generated_at")
_FILES = (".csv", ".tsv", ".json", ".jsonl", ".xlsx", ".txt", ".gz")


def select(
    plan: Plan, scorer: Scorer, generated_at: str, columns: tuple[str, ...] = COLUMNS
) -> str:
    """The rows of an output, from a plan that binds `titled`."""
    types = scoring.column_types(scorer)
    cast = plan.dialect.cast
    values = {"model": cast(scorer.name, "varchar"), "generated_at": generated_at}
    listed = [f"{values.get(c) or cast(Raw(c), types[c])} as {c}" for c in columns]
    return plan.render("titled", ", ".join(listed))


def is_file(into: object) -> bool:
    return str(into).lower().endswith(".parquet")


def check(installation: Installation, into: object) -> None:
    """Refuse a destination before the work is done."""
    if is_file(into):
        _check_file(Path(str(into)).expanduser().absolute())
        return
    if not isinstance(into, str) or into.lower().endswith(_FILES):
        raise RecsqlError(f"into is a table's name or a .parquet file, not {str(into)!r}.")
    installation.require_writable()
    _destination(installation.engine, into)


def _check_file(path: Path) -> None:
    import pyarrow.dataset

    if not path.parent.is_dir():
        raise RecsqlError(f"Cannot write {path}: its folder does not exist.")
    if path.exists() and path.stat().st_size:
        try:
            names = pyarrow.dataset.dataset(path).schema.names
        except (OSError, ValueError):
            names = []
        _require_lists(str(path), names)


def _holds_lists(columns: Iterable[str]) -> bool:
    return set(map(str.lower, columns)) >= {"user_id", "rank", "item_id", "model", "generated_at"}


def _require_lists(name: str, columns: Iterable[str]) -> None:
    if not _holds_lists(columns):
        raise RecsqlError(
            f"{name} exists and does not hold recommendations, so it was left as it is. "
            "Choose another name."
        )


def _destination(engine: Engine, into: str) -> tuple[list[str], tuple[str, ...]]:
    """The table's name, and our columns that it has; none if it does not exist yet."""
    parts = split_name(into)
    parts = [engine.schema, *parts] if len(parts) == 1 else parts
    if (found := engine.locate(parts)) is None:
        return parts, ()
    has = [name.lower() for name in engine.columns(engine.name(found))]
    _require_lists(into, has)
    return found, tuple(column for column in COLUMNS if column in has)


def tables(engine: Engine, catalog: Catalog) -> list[list[str]]:
    """The tables that lists were written to. One that the user has since dropped, or replaced
    by a table of their own, is struck from the catalog."""
    for parts in list(catalog.outputs):
        if not (engine.locate(parts) and _holds_lists(engine.columns(engine.name(parts)))):
            catalog.outputs.remove(parts)
            catalog.borrowed = [other for other in catalog.borrowed if other != parts]
            if engine.is_ours(parts[:1]):
                catalog.objects.pop(parts[-1], None)
    return catalog.outputs


def write(engine: Engine, scorer: Scorer, plan: Plan, into: object) -> None:
    """`engine` is the one whose scratch table holds the lists."""
    now = engine.dialect.literal(datetime.now(UTC).replace(tzinfo=None))
    if is_file(into):
        ordered = f"select * from ({select(plan, scorer, now)}) as t order by user_id, rank"
        _write_file(engine, ordered, Path(str(into)).expanduser().absolute())
        return
    with Installation(engine).change() as catalog:
        parts, columns = _destination(engine, str(into))
        table = engine.name(parts)
        if columns:
            engine.replace_rows(table, ", ".join(columns), select(plan, scorer, now, columns))
        else:
            engine.create_output(table, select(plan, scorer, now))
            if engine.is_ours(parts[:1]):
                catalog.objects[parts[-1]] = "table"
        if parts not in catalog.outputs:
            catalog.outputs.append(parts)
            catalog.borrowed += [parts] if columns else []


def _write_file(engine: Engine, query: str, path: Path) -> None:
    draft = path.with_name(unique(".recsql") + ".parquet")
    with reported(OSError):
        try:
            engine.write_parquet(query, str(draft))
            if draft.is_dir() and (path / "_SUCCESS").exists():  # Spark writes a folder
                shutil.rmtree(path)
            os.replace(draft, path)  # noqa: PTH105
        finally:
            if draft.is_dir():
                shutil.rmtree(draft)
            draft.unlink(missing_ok=True)
