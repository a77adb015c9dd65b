"""Find the texts, and their labels, in a table, file or DataFrame."""

from pathlib import Path
from typing import Any

from recsql.engines.duckdb_files import DATA_SUFFIXES
from recsql.errors import RecsqlError
from recsql.jobs.job import Job
from recsql.models.text import joined_text
from recsql.plans.plan import Source

_USUAL = {
    "text": ("text", "message", "body", "review", "comment", "content"),
    "label": ("label", "class", "category", "spam", "is_spam"),
}


def column(names: list[str], role: str, wanted: str | None, where: str) -> str:
    from recsql.reading.columns import find_column, listed

    if wanted is not None:
        return find_column(names, wanted, label=where, option=role)
    usual = [name for name in names if name.lower() in _USUAL[role]] if len(names) > 1 else names
    if len(usual) != 1:
        raise RecsqlError(
            f"Which column of {where} is the {role} ({listed(names)})? Pass --{role}."
        )
    return usual[0]


def texts_in(path: str, text: str | None, encoding: str) -> list[Any]:
    from recsql.reading import read_table

    rows = read_table(path, encoding=encoding)
    return list(rows[column(rows.column_names, "text", text, path)].to_pylist())


def documents(job: Job, source: Any, text: str | None, label: str | None, encoding: str) -> Source:
    """A scratch table of id, text and label. Rows without a label are left out."""
    from recsql.reading import read_table

    engine, quote = job.engine, job.engine.dialect.quote
    is_table = isinstance(source, str) and source != "-" and not Path(source).exists()
    is_table = is_table and Path(source).suffix.lower() not in DATA_SUFFIXES
    where = str(source) if isinstance(source, str | Path) else "the data"
    if not is_table:
        rows = read_table(source, encoding=encoding)
        names = rows.column_names
    elif found := engine.find(source):
        table = engine.name(found)
        names = list(engine.columns(table))
    else:
        raise RecsqlError(f"There is no table, view or file {source}.")
    chosen = [column(names, "text", text, where), column(names, "label", label, where)]
    if not is_table:
        table = job.stage(rows.select(chosen).rename_columns(["text", "label"])).sql
        chosen = ["text", "label"]
    words = joined_text(engine.dialect, chosen[:1])
    return job.table(
        f"select row_number() over () as id, {words} as text, {quote(chosen[1])} as label "
        f"from {table} as t where {quote(chosen[1])} is not null"
    )
