"""What a name in a plan can stand for: a step of SQL, a table, or rows that Python computes."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol

from recsql.plans import templates
from recsql.plans.dialects import DUCKDB, Dialect, Raw
from recsql.plans.syntax import Select

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass(frozen=True)
class Step:
    """A file in sql/, or one CTE in it."""

    file: str
    #: Other names for the relations that it reads, by their name or alias in the file.
    inputs: Mapping[str, str] = field(default_factory=dict)
    #: Settings of its own, which go before the plan's.
    values: Mapping[str, object] = field(default_factory=dict)
    #: It is planned anew for each reader, so that their filters reach the tables under it.
    inline: bool = False
    #: It is read with the words "user" and "item" exchanged.
    swapped: bool = False
    #: It can be computed for one range of ids at a time, so a job never holds all of its pairs.
    blockwise: bool = False
    #: It is computed once, before anything that reads it.
    costly: bool = False
    #: It holds a caller's SQL, which must never be nested where it could see a reader's columns.
    apart: bool = False
    #: The name of the CTE, or "" for the file's final SELECT.
    part: str = ""

    @property
    def is_text(self) -> bool:
        """Whether `file` is a SELECT itself. Such plumbing is too small for a file."""
        return self.file.startswith("select ")

    def select(self, dialect: Dialect = DUCKDB) -> Select:
        return templates.selects(self.file, dialect, self.swapped)[self.part]

    @property
    def parts(self) -> Collection[str]:
        return templates.selects(self.file, DUCKDB, self.swapped).keys()

    @cached_property
    def ctes(self) -> Mapping[str, "Step"]:
        """A step for each of the file's CTEs."""
        return {p: replace(self, part=p, blockwise=False, costly=False) for p in self.parts if p}

    @cached_property
    def bound_inputs(self) -> Mapping[tuple[str, str], tuple[str, bool]]:
        """By each input's name and alias: what it stands for, and whether that is a CTE of the
        same file. Many plans share a step, so this is worked out once."""
        found = {}
        for read in self.select().inputs:
            keys = (f"{read.name} as {read.alias}", read.alias, read.name)
            renamed = next((self.inputs[key] for key in keys if key in self.inputs), None)
            is_cte = renamed is None and read.name in self.parts
            found[read.name, read.alias] = (renamed or read.name, is_cte)
        return found


def step(file: str, /, **inputs: str) -> Step:
    return Step(file, inputs)


def inline(file: str, /, **inputs: str) -> Step:
    return Step(file, inputs, inline=True)


def swapped(file: str, /, **inputs: str) -> Step:
    return Step(file, inputs, swapped=True)


def blockwise(file: str, /, **inputs: str) -> Step:
    return Step(file, inputs, blockwise=True)


def literal_rows(
    columns: Mapping[str, str], rows: Sequence[Sequence[object]], dialect: Dialect
) -> Step:
    """A few rows, written out one to a line. `columns` maps their names to their types, which
    the first row sets for all."""

    def cells(row: Sequence[object]) -> str:
        named = zip(row, columns.items(), strict=True)
        return ", ".join(f"{dialect.cast(cell, kind)} as {name}" for cell, (name, kind) in named)

    if not rows:
        return Step("select :row limit 0", values={"row": Raw(cells([None] * len(columns)))})
    lines = [cells(rows[0]), *(", ".join(map(dialect.literal, row)) for row in rows[1:])]
    return Step("select :rows", values={"rows": Raw("\nunion all\nselect ".join(lines))})


def union(names: Sequence[str], columns: str = "*") -> Step:
    """The rows of several relations, one after another."""
    inputs = {f"part_{number}": name for number, name in enumerate(names, 1)}
    return step("\nunion all\n".join(f"select {columns} from {name}" for name in inputs), **inputs)


@dataclass(frozen=True)
class Source:
    """A table's name or a subquery in parentheses, ready for the engine. It is never edited.
    A `local` one is in a DuckDB embedded in this process, beside a server."""

    sql: str
    local: bool = False


class Workbench(Protocol):
    """What a `Computed` step works with."""

    @property
    def settings(self) -> Mapping[str, Any]: ...

    @property
    def memory(self) -> int | None:
        """Bytes that it may use."""

    @property
    def workers(self) -> int:
        """Threads that it may use."""

    def table(self, name: str, **cuts: float) -> "pa.Table":
        """The rows of one of its inputs. They may be computed for a range of users at a time, if
        `cuts` names the inputs of users that they start from, with the rows that a row causes."""


@dataclass(frozen=True)
class Computed:
    """Rows that SQL cannot compute, so a model with them needs `fit`. `compute` gives one table,
    or several that are read as `name.part`. `inputs` maps the names that it asks for to the plan's.
    """

    compute: Callable[[Workbench], "pa.Table | Mapping[str, pa.Table]"]
    inputs: Mapping[str, str]
    values: Mapping[str, object] = field(default_factory=dict)
    part: str = ""
    #: It learns a few numbers, for which a sample of the users will do.
    takes_sample: bool = False


Node = Step | Source | Computed | str
"""A plain string is another relation's name."""
Nodes = dict[str, Node]
