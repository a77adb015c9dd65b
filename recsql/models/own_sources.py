"""Settings that hold a source of the caller's, and the steps that read one.

A checked source is a mapping, which the catalog can store:

- `as given`: the table's name or the SELECT. For a DataFrame or a file, it describes the rows.
- `columns`: the SQL type of each column that is read, or None until it has been looked up.
- `rows`: the rows of a DataFrame or a file. Once stored, `held` names our table of them instead.
- `relation`: what to write after `from`, for a source that does not read `ratings`.
- `query` and `inputs`, for a SELECT that does. It is split up so that a plan can bind `ratings`
  to training rows: `query` has its text by dialect, and calls the nth input `recsql_read_<n>`.
- `unsplit`: a table that it reads, which has the users' rows and which no split can cut.
"""

import hashlib
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from recsql.checks import checked_text
from recsql.engines.base import Engine
from recsql.errors import DatabaseError, RecsqlError, SourceError
from recsql.ids import SQL_TYPES
from recsql.models import sources
from recsql.models.declaration import Data, Setting, Settings, as_text
from recsql.plans.dialects import DUCKDB, POSTGRES, ByDialect, Dialect, Raw
from recsql.plans.plan import Computed, Nodes, Source, Step, step, union

if TYPE_CHECKING:
    import pyarrow as pa
    from sqlglot import exp

Given = Mapping[str, Any]
SCORES = ("user_id", "item_id", "score")
LINKS = ("item_id", "other_item_id", "weight")


@dataclass(frozen=True)
class SourceSetting(Setting):
    columns: Sequence[str] = LINKS

    def check(self, name: str, value: Any) -> Any:
        if value is None or (isinstance(value, Mapping) and "as given" in value):
            return value
        if sources.is_in_database(value):
            return {"as given": checked_text(name, value), "columns": dict.fromkeys(self.columns)}
        if not (isinstance(value, str | os.PathLike) or hasattr(value, "columns")):
            raise RecsqlError(
                f"{name} is a table's name, a SELECT, a file or a DataFrame, with the columns "
                f"{', '.join(self.columns)}."
            )
        return _read(name, value, self.columns)


def present(name: str, wanted: Sequence[str], have: Sequence[str]) -> dict[str, str]:
    """How a source spells each wanted column. Links need no weight."""
    spelled = {column.lower(): column for column in have}
    if missing := [c for c in wanted if c not in spelled and c != "weight"]:
        raise RecsqlError(
            f"{name} has no column {missing[0]} (found: {', '.join(have)}). "
            f"Name its columns {', '.join(wanted)}."
        )
    return {column: spelled[column] for column in wanted if column in spelled}


def _read(name: str, source: Any, wanted: Sequence[str]) -> Given:
    import pyarrow as pa

    from recsql.reading import read_table

    table, columns = read_table(source), {}
    for column, spelled in present(name, wanted, table.column_names).items():
        cells, kind = table[spelled], pa.float64()
        if column.endswith("_id"):
            is_number = pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type)
            kind = pa.int64() if is_number else pa.string()
        try:
            columns[column] = cells.cast(kind)
        except pa.ArrowException as error:
            raise RecsqlError(f"{name} has an unusable {column}: {error}.") from error
    rows = pa.table(columns)
    types = {"double": "double", "int64": "bigint", "string": "varchar"}
    return {
        "as given": f"{len(rows)}_rows_{_digest(rows)}",
        "columns": {field.name: types[str(field.type)] for field in rows.schema},
        "rows": rows,
    }


def _digest(rows: "pa.Table") -> str:
    """The same rows get the same name, so that storing them again keeps the fit."""
    from pandas.util import hash_pandas_object

    hashes = hash_pandas_object(rows.to_pandas(integer_object_nulls=True), index=False)
    content = str(rows.column_names).encode() + hashes.to_numpy().tobytes()
    return hashlib.sha256(content).hexdigest()[:12]


def mapped(settings: Settings, change: Callable[[Given], Given]) -> dict[str, Any]:
    """The settings with each of their sources changed, those of a blend's models too."""
    changed = dict(settings)
    if settings.get("source"):
        changed["source"] = change(settings["source"])
    if settings.get("signals"):
        changed["signals"] = {name: change(each) for name, each in settings["signals"].items()}
    if settings.get("models"):
        changed["models"] = [
            each if isinstance(each, str) else each | {"settings": mapped(each["settings"], change)}
            for each in settings["models"]
        ]
    return changed


def sources_in(settings: Settings) -> list[Given]:
    found = []

    def note(source: Given) -> Given:
        found.append(source)
        return source

    mapped(settings, note)
    return found


def has_rows(settings: Settings) -> bool:
    return any("rows" in source for source in sources_in(settings))


def require_readable(engine: Engine, settings: Settings) -> None:
    """Name the source whose table or column has gone, if there is one."""
    for source in sources_in(settings):
        for table in (source, *source.get("inputs", ())):
            if table.get("relation"):
                try:
                    engine.columns(f"({_projected(table['relation'], table['columns'])})")
                except DatabaseError as error:
                    raise SourceError(
                        f"The source {as_text(source)} cannot be read: {error} Restore it, give "
                        "the model another source, or drop the model."
                    ) from error


def _projected(relation: str, columns: Sequence[str]) -> str:
    return f"select {', '.join(columns) or '1'} from {relation} as given"


def divided(
    text: str, dialect: Dialect, items: str, engine: Engine | None = None
) -> dict[str, Any]:
    """The `relation` of a table or SELECT, or else its `query` and `inputs`. An `engine` looks
    the tables up, and `tables` then has the full names of those that are not recsql's two."""
    from sqlglot import exp

    if not sources.is_select(text):
        relation = sources.relation("source", text, dialect, engine)
        return {"relation": relation, "tables": [engine.find(text)] if engine else []}
    text = text.strip().removesuffix(";")
    tree = sources.parsed("source", text, dialect, select=True)
    mentioned = {word.name.lower() for word in tree.find_all(exp.Identifier)} | {*SCORES, *LINKS}
    inputs: list[dict[str, Any]] = []
    tables = []

    def as_input(table: "exp.Table") -> str | None:
        parts, name = [part.name for part in table.parts], table.name.lower()
        found = engine.locate(parts) if engine else None
        is_ours = len(parts) == 1 or (
            engine and found and found == engine.locate([engine.schema, name])
        )
        if is_ours and name in ("ratings", "items"):
            read: dict[str, Any] = {"name": name}
        elif engine and found:
            read = {"relation": engine.stored_name(found)}
            tables.append(found)
        else:
            return None
        if engine and read != {"name": "ratings"}:
            have = engine.columns(read.get("relation", items))
            read["columns"] = [dialect.quote(c) for c in have if c.lower() in mentioned]
        if read not in inputs:
            inputs.append(read)
        alias = "" if table.alias else f" as {table.this.sql(dialect.name)}"
        return f"recsql_read_{inputs.index(read) + 1}{alias}"

    query = sources.renamed(text, tree, as_input)
    if {"name": "ratings"} not in inputs:
        return {"relation": sources.relation("source", text, dialect, engine), "tables": tables}
    spellings = {dialect.name: f"(\n{query}\n)"}
    if dialect is POSTGRES:
        spellings[DUCKDB.name] = f"({_for_duckdb(query)})"
    return {"query": spellings, "inputs": inputs, "tables": tables}


def _for_duckdb(query: str) -> str:
    """A SELECT of PostgreSQL's for a job's embedded DuckDB, whose `//` is PostgreSQL's `/`."""
    from sqlglot import exp

    tree = sources.parsed("source", query, POSTGRES, select=True)
    for division in list(tree.find_all(exp.Div)):
        division.replace(exp.IntDiv(this=division.left, expression=division.right))
    return tree.sql(DUCKDB.name)


def raw_steps(name: str, source: Given, items: str) -> Nodes:
    """Binds the name to a source's rows as they are. `items` is that table for the engine."""
    if "rows" in source:
        # A job would take text in a column with an id's name for UUIDs, if ids are not text.
        rows = source["rows"].rename_columns([f"given_{c}" for c in source["columns"]])
        cells = ", ".join(f"given_{column} as {column}" for column in source["columns"])
        named = step(f"select {cells} from staged", staged=f"{name}_staged")
        return {f"{name}_staged": Computed(lambda _: rows, {}), name: named}
    if "relation" in source:
        return {name: Source(f"({_projected(source['relation'], source['columns'])})")}
    nodes: Nodes = {}
    reads, ctes = {}, []
    for number, read in enumerate(source["inputs"], 1):
        ctes.append(f"recsql_read_{number} as (select * from input_{number})")
        reads[f"input_{number}"] = "ratings"
        if read.get("name") != "ratings":
            reads[f"input_{number}"] = f"{name}_{number}"
            nodes[f"{name}_{number}"] = Source(read.get("relation", items))
    text = f"select * from (with {', '.join(ctes)} select * from :query as found) as given"
    values = {"query": ByDialect(source["query"])}
    return nodes | {name: Step(text, reads, values, costly=True, apart=True)}


def steps(name: str, source: Given, data: Data) -> Nodes:
    """Binds the name to a source's rows, with ids of the stored kinds, and `<name>_hash` to
    hashes that change when the source does. A fit watches `ratings` anyway."""
    if not source.keys() & {"rows", "relation", "query"}:  # An export has no engine to ask.
        source = {**source, **divided(source["as given"], data.dialect, data.items)}
    cells = []
    for column, have in source["columns"].items():
        cell = column
        if have and column.endswith("_id"):
            kind = data.ids[column.removeprefix("other_")]
            cell = f"cast({sources.as_id(column, have, kind)} as {SQL_TYPES[kind]})"
        elif not column.endswith("_id"):
            cell = f"cast({column} as double)"
        cells.append(f"{cell} as {column}")
    if len(cells) == 2:
        cells.append("cast(1 as double) as weight")
    nodes = raw_steps(f"{name}_raw", source, data.items)
    nodes[name] = Step(f"select {', '.join(cells)} from raw", {"raw": f"{name}_raw"}, inline=True)
    hashes: Nodes = {f"{name}_hash_0": step("select cast(0 as bigint) as hashed")}
    if "relation" in source and "held" not in source:
        # A sum's last digits may differ from one run to the next.
        columns = [c if c.endswith("_id") else f"grade({c})" for c in source["columns"]]
        hashes[f"{name}_hash_0"] = _hashed(name, columns)
    for number, read in enumerate(source.get("inputs", ()), 1):
        if read.get("columns"):
            texts = ", ".join(data.dialect.cast(Raw(c), "varchar") for c in read["columns"])
            hashes[f"{name}_hash_{number}"] = _hashed(f"{name}_raw_{number}", [":texts"], texts)
    return nodes | hashes | {f"{name}_hash": union(list(hashes))}


def _hashed(rows: str, columns: Sequence[str], texts: str = "") -> Step:
    select = f"select row_hash({', '.join(columns)}) as hashed from given"
    return Step(select, {"given": rows}, {"texts": Raw(texts)})
