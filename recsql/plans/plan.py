"""A plan says what each relation's name stands for, and renders any of them as one SELECT.

A name that a plan does not bind stands for the file of that name in sql/, and `name.part` for a
CTE in it. Everything that varies between calls (a fitted table, a visitor's history, a filter, a
block of a job) is a name bound to something else.
"""

import hashlib
import textwrap
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol, Self

from recsql.plans import templates
from recsql.plans.dialects import DUCKDB, Dialect, Raw
from recsql.plans.syntax import Bytewise, Input, Select, Setting

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass(frozen=True)
class Step:
    """A file in sql/, or the CTE in it named `part`.

    `inputs` renames what it reads, by name or by alias, and `values` holds settings of its own.
    An `inline` step is planned anew for each reader, so that filters reach the tables under it.
    A `swapped` one has the words user and item exchanged. A `blockwise` one needs, for each
    first id of the sum over pairs under it, only that id's pairs, so a job never holds them all.
    A `costly` one is computed once by a job, before anything that reads it.
    """

    file: str
    inputs: Mapping[str, str] = field(default_factory=dict)
    values: Mapping[str, object] = field(default_factory=dict)
    inline: bool = False
    swapped: bool = False
    blockwise: bool = False
    costly: bool = False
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
    """A few rows, written out one to a line. `columns` maps their names to their types."""

    def cells(row: Sequence[object]) -> str:
        named = zip(row, columns.items(), strict=True)
        return ", ".join(f"{dialect.cast(cell, kind)} as {name}" for cell, (name, kind) in named)

    if not rows:
        return Step("select :row limit 0", values={"row": Raw(cells([None] * len(columns)))})
    return Step("select :rows", values={"rows": Raw("\nunion all\nselect ".join(map(cells, rows)))})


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


Node = Step | Source | Computed | str
"""A plain string is another relation's name."""
Nodes = dict[str, Node]


@dataclass(frozen=True)
class Plan:
    """`not_text` names the id columns that are not text. A `readable` plan renders comments."""

    dialect: Dialect
    nodes: Mapping[str, Node] = field(default_factory=dict)
    values: Mapping[str, Any] = field(default_factory=dict)
    not_text: frozenset[str] = frozenset()
    readable: bool = False

    def bind(self, nodes: Mapping[str, Node] | None = None, /, **more: Node) -> Self:
        return replace(self, nodes={**self.nodes, **(nodes or {}), **more})

    def set(self, **values: object) -> Self:
        return replace(self, values={**self.values, **values})

    def node(self, name: str) -> Node:
        if name in self.nodes:
            return self.nodes[name]
        owner, dot, part = name.rpartition(".")
        if not dot:
            return Step(name)
        whole = self.node(owner)
        if isinstance(whole, Step):
            return replace(whole, part=part, blockwise=False, costly=False)
        assert not isinstance(whole, Source), name
        return f"{whole}.{part}" if isinstance(whole, str) else replace(whole, part=part)

    def resolve(self, name: str) -> str:
        while isinstance(node := self.node(name), str):
            name = node
        return name

    def target(self, name: str, node: Step, read: Input) -> str:
        """The relation that an input of the named step stands for."""
        for key in (f"{read.name} as {read.alias}", read.alias, read.name):
            if key in node.inputs:
                return node.inputs[key]
        if read.name in node.parts:
            return f"{name.rpartition('.')[0] if node.part else name}.{read.name}"
        return read.name

    @cached_property
    def _reads(self) -> dict[str, list[str]]:
        return {}

    def reads(self, name: str) -> list[str]:
        if name not in self._reads:
            node = self.node(name)
            if isinstance(node, Step):
                self._reads[name] = [self.target(name, node, i) for i in node.select().inputs]
            elif isinstance(node, Computed):
                self._reads[name] = list(node.inputs.values())
            else:
                self._reads[name] = [node] if isinstance(node, str) else []
        return self._reads[name]

    def closure(self, *targets: str, stop: Iterable[str] = ()) -> list[str]:
        """The targets and all that they read, inputs first. Nothing under `stop` is listed."""
        order: dict[str, None] = {}
        leaves = frozenset(stop)

        def visit(name: str) -> None:
            if name not in order:
                for read in () if name in leaves else self.reads(name):
                    visit(read)
                order[name] = None

        for target in targets:
            visit(target)
        return list(order)

    def is_stored(self, name: str) -> bool:
        return isinstance(self.node(self.resolve(name)), Source)

    def needs_python(self, *targets: str) -> bool:
        return any(isinstance(self.node(name), Computed) for name in self.closure(*targets))

    def _movable(self, name: str) -> Node:
        """The node with every input spelled out, so that it means the same under any name."""
        node = self.node(name)
        if not isinstance(node, Step):
            return node
        inputs = node.select().inputs
        return replace(
            node, inputs={f"{i.name} as {i.alias}": self.target(name, node, i) for i in inputs}
        )

    def instead(self, nodes: Mapping[str, Node]) -> Self:
        """Like `bind`, but for every alias of these names too, and their CTEs stay readable."""
        changed: Nodes = {}
        for name in map(self.resolve, nodes):
            if isinstance(old := self.node(name), Step) and not old.part:
                changed |= {f"{name}.{p}": self.node(f"{name}.{p}") for p in old.parts if p}
        return self.bind(changed | {self.resolve(name): node for name, node in nodes.items()})

    def through(self, name: str, file: str, **inputs: str) -> Self:
        """Pass a relation through a file that reads it as `unfiltered`, for all its readers."""
        name = self.resolve(name)
        old = unused(f"{name}_unfiltered", set(self.nodes))
        plan = self.bind({old: self._movable(name)})
        return plan.instead({name: step(file, unfiltered=old, **inputs)})

    def rewired(self, name: str, alias: str, file: str, **inputs: str) -> Self:
        """Pass one input of a step through a file that reads it as `unfiltered`."""
        name = self.resolve(name)
        node = self._movable(name)
        assert isinstance(node, Step), name
        key, new = next(k for k in node.inputs if k.endswith(f" as {alias}")), f"{name}_{alias}"
        plan = self.instead({name: replace(node, inputs={**node.inputs, key: new})})
        return plan.bind({new: step(file, unfiltered=node.inputs[key], **inputs)})

    def nest(self, space: str, inner: "Plan", *targets: str, shared: Collection[str] = ()) -> Self:
        """Bind `space/name` for each relation behind another plan's targets, with its settings.
        For the `shared` names they read this plan's relations."""

        def moved(name: str) -> str:
            return name if name in shared else f"{space}/{name}"

        nodes: Nodes = {}
        for name in set(inner.closure(*targets, stop=shared)).difference(shared):
            node = inner._movable(name)
            if isinstance(node, Step | Computed):
                inputs = {key: moved(read) for key, read in node.inputs.items()}
                node = replace(node, inputs=inputs, values={**inner.values, **node.values})
            nodes[moved(name)] = moved(node) if isinstance(node, str) else node
        return self.bind(nodes)

    def reference(self, name: str) -> str:
        """How a statement names a stored relation."""
        node = self.node(self.resolve(name))
        assert isinstance(node, Source), name
        return node.sql

    def body(self, node: Step, name: str = "", labels: Mapping[str, str] | None = None) -> str:
        """One step's SQL with its settings filled in. An input without a label must be stored."""
        pieces = []
        for piece in node.select(self.dialect).pieces:
            if isinstance(piece, Input):
                read = self.resolve(self.target(name, node, piece))
                table = labels[read] if labels and read in labels else self.reference(read)
                pieces.append(table if table == piece.alias else f"{table} as {piece.alias}")
            elif isinstance(piece, Setting):
                values = node.values if piece.name in node.values else self.values
                pieces.append(self.dialect.literal(values[piece.name]))
            elif isinstance(piece, Bytewise):
                plain = piece.column.removeprefix("other_") in self.not_text
                pieces.append("" if plain else self.dialect.byte_order)
            else:
                pieces.append(piece)
        return "".join(pieces)

    def render(self, target: str, columns: str = "*", order: str = "") -> str:
        """One SELECT with a CTE per step. Steps with the same SQL share one."""
        nodes = {name: self.node(name) for name in self.closure(target)}
        taken = {n.sql.strip('"`') for n in nodes.values() if isinstance(n, Source)}
        labels: dict[str, str] = {}
        by_body: dict[str, str] = {}
        steps: list[tuple[str, Step, str]] = []
        readers: Counter[str] = Counter()
        for name, node in nodes.items():
            if not isinstance(node, Step):
                continue
            body = self.body(node, name, labels)
            if body not in by_body:
                label = by_body[body] = unused(self._label(name), taken)
                steps.append((label, node, body))
                readers.update(labels.get(self.resolve(read), "") for read in self.reads(name))
            labels[name] = by_body[body]
        table = labels.get(self.resolve(target)) or self.reference(target)
        select = f"select {columns} from {table} as result"
        ordered = f"{select} order by {order}" if order else select
        ctes = ", ".join(self._cte(*each, readers[each[0]] > 1) for each in steps)
        return f"with {ctes}\n{ordered}" if steps else ordered

    def _label(self, name: str) -> str:
        """An underscore keeps a CTE from hiding a table that a user's `where` names."""
        return "_" * (not self.readable) + name.rpartition("/")[2].rpartition(".")[2][-55:]

    def _cte(self, label: str, node: Step, body: str, reread: bool) -> str:
        select = node.select()
        hint = self.dialect.inline_hint if reread and (node.inline or select.plain) else ""
        if self.readable:
            body = textwrap.indent(comment(about(node)), "    ") + _indented(body)
        return f"{label} as {hint}(\n{body}\n)"

    def digest(self, *targets: str, stop: Collection[str]) -> str:
        """A hash of the formulas and settings behind the targets, down to the `stop` names."""
        names = self.closure(*targets, stop=stop)
        labels = {self.resolve(name): "" for name in names}
        bodies = [
            self.body(node, name, labels)
            for name in names
            if isinstance(node := self.node(name), Step) and name not in stop
        ]
        return hashlib.sha256("\n".join(bodies).encode()).hexdigest()[:16]


def about(node: Step) -> str:
    """A step's comment, less the declaration of its inputs, which are bound by now."""
    return node.select().comment.partition("Input")[0].strip()


def comment(text: str) -> str:
    """No semicolons, since some clients cut a script at each one."""
    return "".join(f"-- {line}".strip() + "\n" for line in text.replace(";", ",").splitlines())


def unused(label: str, taken: set[str]) -> str:
    numbered = (f"{label}_{number}" if number > 1 else label for number in range(1, 10_000))
    taken.add(found := next(name for name in numbered if name not in taken))
    return found


def _indented(sql: str) -> str:
    """A line that starts inside quotes is a user's text, and stays as it is."""
    lines, quotes = [], 0
    for line in sql.split("\n"):
        lines.append(line if quotes % 2 else f"    {line}")
        quotes += line.count("'") + line.count('"') + line.count("`")
    return "\n".join(lines)
