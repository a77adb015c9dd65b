"""Rows that a caller supplies: a table's name, a SELECT, a DataFrame or a file."""

import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from recsql.engines.base import Engine
from recsql.engines.types import is_integer, is_text
from recsql.errors import DatabaseError, RecsqlError
from recsql.ids import SQL_TYPES, Kind
from recsql.plans.dialects import Dialect, split_name

if TYPE_CHECKING:
    from sqlglot import exp

_SELECT = re.compile(r"(?is)(\s|\(|--[^\n]*\n|/\*.*?\*/)*(select|with|from|values)[\s(*]")


def is_select(source: str) -> bool:
    return bool(_SELECT.match(source))


def is_in_database(source: object) -> bool:
    """Whether a source is a table or a SELECT, and not a DataFrame or a file."""
    return isinstance(source, str) and (is_select(source) or not Path(source).is_file())


def is_file(source: object) -> bool:
    return isinstance(source, str | os.PathLike) and not is_in_database(source)


def parsed(name: str, text: str, dialect: Dialect, *, select: bool) -> "exp.Expr":
    """One SELECT or one expression, with nothing after it. `name` is the option that gave it."""
    import sqlglot
    from sqlglot import exp

    try:
        trees = sqlglot.parse(text, read=dialect.name)
        tokens = sqlglot.tokenize(text, read=dialect.name)
    except sqlglot.errors.SqlglotError:
        trees, tokens = [], []
    ends = any(token.token_type is sqlglot.TokenType.SEMICOLON for token in tokens)
    tree = trees[0] if len(trees) == 1 and not ends else None
    if isinstance(tree, exp.Query if select else exp.Condition) and not tree.find(exp.DML):
        return tree
    if select:
        raise RecsqlError(f"{name} must be a table's name or one SELECT, not {text!r}.")
    raise RecsqlError(
        f"{name} must be one SQL expression over the items' columns, such as "
        f'"{"1 + margin" if name == "boost" else "price < 20"}", not {text!r}.'
    )


def renamed(text: str, tree: "exp.Expr", rename: Callable[["exp.Table"], str | None]) -> str:
    """The same SQL with other names for its tables. A table stays if `rename` gives None."""
    from sqlglot import exp

    edits = []
    for table in tree.find_all(exp.Table):
        is_named = table.parts and all(isinstance(part, exp.Identifier) for part in table.parts)
        if is_named and not _is_cte(table) and (spelled := rename(table)):
            edits.append((table.parts[0].meta["start"], table.parts[-1].meta["end"], spelled))
    for first, last, spelled in sorted(edits, reverse=True):
        text = text[:first] + spelled + text[last + 1 :]
    return text


def _is_cte(table: "exp.Table") -> bool:
    """A CTE hides a table of its name from the CTEs after it and from the query that has it."""
    from sqlglot import exp

    if len(table.parts) > 1:
        return False
    node: exp.Expr = table
    while parent := node.parent:
        visible = []
        if isinstance(parent, exp.With):
            visible = parent.expressions[: None if parent.recursive else node.index]
        elif isinstance(parent, exp.Query) and not isinstance(node, exp.With):
            visible = parent.ctes
        if table.name.lower() in (cte.alias.lower() for cte in visible):
            return True
        node = parent
    return False


def qualified(name: str, text: str, engine: Engine, *, select: bool) -> str:
    """The same SQL with each table's schema spelled out, so that it means the same anywhere."""

    def spelled(table: "exp.Table") -> str | None:
        found = engine.locate([part.name for part in table.parts])
        return engine.stored_name(found) if found else None

    return renamed(text, parsed(name, text, engine.dialect, select=select), spelled)


def relation(name: str, source: str, dialect: Dialect, engine: Engine | None = None) -> str:
    """What to write after `from` for a table or a SELECT. An `engine` also looks it up."""
    if is_select(source):
        source = source.strip().removesuffix(";")
        parsed(name, source, dialect, select=True)
        return f"(\n{qualified(name, source, engine, select=True) if engine else source}\n)"
    if not engine:
        return dialect.quote(*split_name(source))
    if not (found := engine.find(source)):
        raise RecsqlError(f"{name}: there is no table or file {source}.")
    return engine.stored_name(found)


def column_types(name: str, table: str, wanted: Sequence[str], engine: Engine) -> dict[str, str]:
    """The types of the columns that a source must have."""
    try:
        have = {column.lower(): kind for column, kind in engine.columns(table).items()}
    except DatabaseError as error:
        raise RecsqlError(f"{name} cannot be read: {error}") from error
    if missing := [column for column in wanted if column not in have]:
        raise RecsqlError(
            f"{name} has no column {missing[0]} (found: {', '.join(have)}). "
            f"Give a SELECT that names its columns {', '.join(wanted)}."
        )
    return {column: have[column] for column in wanted}


def as_id(column: str, have: str, kind: Kind) -> str:
    """An expression for a source's column as an id of the stored kind. A column that is of that
    kind already is left alone, so that its index can be used."""
    stored = SQL_TYPES[kind]
    if {"bigint": is_integer(have), "varchar": is_text(have)}.get(stored, have == stored):
        return column
    return f"{kind}_id(cast({column} as varchar))"


def pair_frame(name: str, source: Any) -> Any:
    """The columns user_id and item_id of a DataFrame, an Arrow table or a file."""
    if is_file(source):
        from recsql.reading import read_pairs

        source = read_pairs(source)
    if hasattr(source, "to_pandas"):
        source = source.to_pandas()
    if not {"user_id", "item_id"} <= set(getattr(source, "columns", ())):
        raise RecsqlError(
            f"{name} is a table's name, a SELECT, a file or a DataFrame, with the columns "
            "user_id and item_id."
        )
    return source[["user_id", "item_id"]].dropna()
