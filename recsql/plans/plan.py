"""A plan says what each relation's name stands for, and renders any of them as one SELECT.

A name that a plan does not bind stands for the file of that name in sql/, and `name.part` for a
CTE in it. Everything that varies between calls (a fitted table, a visitor's history, a filter, a
block of a job) is a name bound to something else.
"""

import hashlib
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Any, Self

from recsql.plans import layout
from recsql.plans.dialects import Dialect
from recsql.plans.layout import Cte
from recsql.plans.nodes import (
    Computed,
    Node,
    Nodes,
    Source,
    Step,
    Workbench,
    blockwise,
    inline,
    literal_rows,
    step,
    swapped,
    union,
)
from recsql.plans.syntax import Input, Setting

__all__ = [
    "Computed",
    "Node",
    "Nodes",
    "Plan",
    "Source",
    "Step",
    "Workbench",
    "blockwise",
    "inline",
    "literal_rows",
    "step",
    "swapped",
    "union",
]


@cache
def _file(name: str) -> Step:
    """One step for each file, so that all plans share what it has worked out."""
    return Step(name)


@dataclass(frozen=True)
class Plan:
    """`not_text` names the id columns that are not text. A `readable` plan renders comments. A
    `nested` one renders subqueries in place of most CTEs, since DuckDB plans those sooner."""

    dialect: Dialect
    nodes: Mapping[str, Node] = field(default_factory=dict)
    values: Mapping[str, Any] = field(default_factory=dict)
    not_text: frozenset[str] = frozenset()
    readable: bool = False
    nested: bool = False

    def bind(self, nodes: Mapping[str, Node] | None = None, /, **more: Node) -> Self:
        return replace(self, nodes={**self.nodes, **(nodes or {}), **more})

    def set(self, **values: object) -> Self:
        return replace(self, values={**self.values, **values})

    def node(self, name: str) -> Node:
        if name in self.nodes:
            return self.nodes[name]
        owner, dot, part = name.rpartition(".")
        if not dot:
            return _file(name)
        whole = self.node(owner)
        if isinstance(whole, Step):
            return whole.ctes[part]
        assert not isinstance(whole, Source), name
        return f"{whole}.{part}" if isinstance(whole, str) else replace(whole, part=part)

    def resolve(self, name: str) -> str:
        while isinstance(node := self.node(name), str):
            name = node
        return name

    def target(self, name: str, node: Step, read: Input) -> str:
        """The relation that an input of the named step stands for."""
        target, is_cte = node.bound_inputs[read.name, read.alias]
        if is_cte:
            return f"{name.rpartition('.')[0] if node.part else name}.{target}"
        return target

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
        old = layout.unused(f"{name}_unfiltered", set(self.nodes))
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

    def with_input(self, name: str, alias: str, rows: Source) -> Self:
        """Let a step read other rows as one of its inputs. Other readers keep the old ones."""
        plan = self.rewired(name, alias, "select * from unfiltered")
        return plan.bind({f"{self.resolve(name)}_{alias}": rows})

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
            if isinstance(piece, str):
                pieces.append(piece)
            elif isinstance(piece, Input):
                read = self.resolve(self.target(name, node, piece))
                table = labels[read] if labels and read in labels else self.reference(read)
                pieces.append(table if table == piece.alias else f"{table} as {piece.alias}")
            elif isinstance(piece, Setting):
                values = node.values if piece.name in node.values else self.values
                pieces.append(self.dialect.literal(values[piece.name]))
            else:
                plain = piece.column.removeprefix("other_") in self.not_text
                pieces.append("" if plain else self.dialect.byte_order)
        return "".join(pieces)

    def render(self, target: str, columns: str = "*", order: str = "") -> str:
        """One SELECT for a relation."""
        ctes, table = self.ctes(target)
        select = f"select {columns} from {table} as result"
        if order:
            select += f" order by {order}"
        if not ctes:
            return select
        written = (layout.written(cte, self.dialect, readable=self.readable) for cte in ctes)
        return f"with {', '.join(written)}\n{select}"

    def ctes(self, target: str) -> tuple[list[Cte], str]:
        """The steps behind a relation, inputs first, and what to write after `from` to read it.
        Steps with the same SQL share one CTE."""
        nodes = {name: self.node(name) for name in self.closure(target)}
        taken = {n.sql.strip('"`') for n in nodes.values() if isinstance(n, Source)}
        labels: dict[str, str] = {}
        by_body: dict[str, Cte] = {}
        for name, node in nodes.items():
            if isinstance(node, Step):
                body = self.body(node, name, labels)
                if body not in by_body:
                    label = layout.unused(self._label(name), taken)
                    reads = [labels.get(self.resolve(read), "") for read in self.reads(name)]
                    by_body[body] = Cte(name, label, node, body, reads)
                labels[name] = by_body[body].label
        ctes = list(by_body.values())
        readers = Counter(label for cte in ctes for label in cte.reads)
        for cte in ctes:
            cte.is_reread = readers[cte.label] > 1
        if self.nested:
            ctes, labels = self._nested(ctes, labels)
        return ctes, labels.get(self.resolve(target)) or self.reference(target)

    def _nested(self, ctes: list[Cte], labels: dict[str, str]) -> tuple[list[Cte], dict[str, str]]:
        """Write each step that has one reader as a subquery of that reader."""
        names: dict[str, list[str]] = {cte.label: [] for cte in ctes}
        for name, label in labels.items():
            names[label].append(name)
        kept = []
        for cte in ctes:
            cte.body = self.body(cte.node, cte.name, labels)
            if cte.is_reread or cte.node.apart:
                kept.append(cte)
            else:
                labels |= dict.fromkeys(names[cte.label], f"({cte.body})")
        return kept, labels

    def _label(self, name: str) -> str:
        """A readable query names a CTE for its file. In any other, an underscore keeps a CTE from
        hiding a table that a user's `where` names."""
        name = name.rpartition("/")[2]
        if self.readable:
            return name.replace(".", "_")[-55:]
        return "_" + name.rpartition(".")[2][-55:]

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
