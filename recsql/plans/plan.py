"""A plan says what each relation's name stands for, and renders any of them as one SELECT.

A name that a plan does not bind stands for the file of that name in sql/. Everything that
varies between calls (a fitted table, a visitor's history, a filter, a block of a job) is a
name bound to something else.
"""

import hashlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from recsql.plans import templates
from recsql.plans.dialects import Dialect

if TYPE_CHECKING:
    import pyarrow as pa

    from recsql.jobs.job import Job


@dataclass(frozen=True)
class Step:
    """A file in sql/, with some inputs renamed and some settings of its own.

    An `inline` step is cheap and read in several places; each reader gets its own copy, so
    that filters reach the tables under it.
    """

    file: str
    inputs: Mapping[str, str] = field(default_factory=dict)
    values: Mapping[str, object] = field(default_factory=dict)
    inline: bool = False

    def reads(self) -> list[str]:
        return [self.inputs.get(name, name) for name in templates.inputs(self.file)]


def step(file: str, /, **inputs: str) -> Step:
    return Step(file, inputs)


def inline(file: str, /, **inputs: str) -> Step:
    return Step(file, inputs, inline=True)


def ordered(name: str, column: str) -> Step:
    """A relation in the order of what it will be grouped by, so that the groups stay in cache."""
    return step(f"select * from unordered order by {column}", unordered=name)


@dataclass(frozen=True)
class Source:
    """A table's name or a subquery in parentheses, ready for the engine. It is never edited."""

    sql: str


@dataclass(frozen=True)
class Computed:
    """A relation that SQL cannot compute. A model with one needs `fit`."""

    reads: tuple[str, ...]
    compute: Callable[["Job", "Plan"], "pa.Table"]


Node = Step | Source | Computed | str
"""A plain string is another relation's name."""


@dataclass(frozen=True)
class Plan:
    dialect: Dialect
    nodes: Mapping[str, Node] = field(default_factory=dict)
    values: Mapping[str, Any] = field(default_factory=dict)
    not_text: frozenset[str] = frozenset()
    packed: bool = False

    def bind(self, nodes: Mapping[str, Node] | None = None, /, **more: Node) -> "Plan":
        return replace(self, nodes={**self.nodes, **(nodes or {}), **more})

    def set(self, **values: object) -> "Plan":
        return replace(self, values={**self.values, **values})

    def node(self, name: str) -> Node:
        return self.nodes.get(name) or Step(name)

    def resolve(self, name: str) -> str:
        while isinstance(node := self.nodes.get(name), str):
            name = node
        return name

    def reads(self, name: str) -> list[str]:
        node = self.node(name)
        if isinstance(node, Step):
            return node.reads()
        if isinstance(node, Computed):
            return list(node.reads)
        return [node] if isinstance(node, str) else []

    def is_stored(self, name: str) -> bool:
        """Whether it is a table, or only mirrors the table of its upper half."""
        name = self.resolve(name)
        return isinstance(self.node(name), Source) or "upper_half" in self.reads(name)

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

    def needs_python(self, *targets: str) -> bool:
        return any(isinstance(self.node(name), Computed) for name in self.closure(*targets))

    def reference(self, name: str) -> str:
        name = self.resolve(name)
        node = self.node(name)
        return node.sql if isinstance(node, Source) else f"_{name}"

    def body(self, node: Step) -> str:
        """One step's SELECT, with its inputs and settings filled in."""
        pieces = []
        for part in templates.parts(node.file, self.dialect, self.not_text, self.packed):
            if isinstance(part, templates.Input):
                pieces.append(self.reference(node.inputs.get(part.name, part.name)) + part.alias)
            elif isinstance(part, templates.Setting):
                values = node.values if part.name in node.values else self.values
                pieces.append(self.dialect.literal(values[part.name]))
            else:
                pieces.append(part)
        return "".join(pieces)

    def render(self, target: str, columns: str = "*", order: str = "") -> str:
        steps = [
            f"_{name} as {self.dialect.inline_hint if node.inline else ''}(\n{self.body(node)}\n)"
            for name in self.closure(target)
            if isinstance(node := self.node(name), Step)
        ]
        select = f"select {columns} from {self.reference(target)} as result"
        ordered = f"{select} order by {order}" if order else select
        return "with " + ",\n".join(steps) + "\n" + ordered if steps else ordered

    def digest(self, *targets: str) -> str:
        """A hash of the formulas and settings behind the targets, whatever tables they read."""
        nodes = {
            name: self.node(name) for name in self.closure(*targets, stop=("ratings", "events"))
        }
        bare = self.bind({n: Source(n) for n, node in nodes.items() if not isinstance(node, str)})
        bodies = [bare.body(node) for node in nodes.values() if isinstance(node, Step)]
        return hashlib.sha256("\n".join(bodies).encode()).hexdigest()[:16]
