"""Lay out the steps of a query as text."""

import textwrap
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from recsql.plans import templates
from recsql.plans.dialects import Dialect
from recsql.plans.nodes import Step

_RULE = "-- " + "=" * 96 + "\n"
_FIT = "THE FIT: steps that are the same for every request. A fit stores their results."
_REQUEST = "THE REQUEST: steps that run for each answer."


@dataclass
class Cte:
    """One step of a query. `name` is the plan's name for it and `label` the query's. `reads` has
    the labels of its inputs."""

    name: str
    label: str
    node: Step
    body: str
    reads: list[str]
    is_reread: bool = False

    @property
    def whole(self) -> str:
        """The plan's name for the file that it is a part of."""
        return self.name.rpartition(".")[0] if self.node.part else self.name


def written(cte: Cte, dialect: Dialect, *, readable: bool) -> str:
    is_light = cte.node.inline or (cte.node.select().plain and not cte.node.costly)
    hint = dialect.inline_hint if cte.is_reread and is_light else ""
    body = cte.body
    if readable:
        body = textwrap.indent(comment(about(cte.node)), "    ") + _indented(body)
    return f"{cte.label} as {hint}(\n{body}\n)"


def in_sections(ctes: Sequence[Cte], dialect: Dialect, asked: Collection[str]) -> str:
    """A `with` clause for people to read. First come the steps that a fit computes, and then
    those that depend on one of the `asked` names. A banner names the file of each run of steps."""
    ordered, of_request = _by_file(ctes), set[str]()
    for cte in ordered:
        if cte.name in asked or of_request.intersection(cte.reads):
            of_request.add(cte.label)
    entries = []
    for title, is_request in ((_FIT, False), (_REQUEST, True)):
        heading, file = f"\n{_RULE}{comment(title)}{_RULE}", ""
        for cte in (cte for cte in ordered if (cte.label in of_request) == is_request):
            if not cte.node.is_text and cte.node.file != file:
                file = cte.node.file
                path = templates.files()[file].relative_to(templates.resource("sql"))
                heading += f"\n-- ---- sql/{path.as_posix()} ----\n"
            entries.append(heading + written(cte, dialect, readable=True))
            heading = ""
    return "with\n" + ",\n".join(entries)


def _by_file(ctes: Sequence[Cte]) -> list[Cte]:
    """The same steps, still inputs first, with the parts of a file next to each other."""
    by_label = {cte.label: cte for cte in ctes}
    ordered: dict[str, Cte] = {}

    def inputs(cte: Cte) -> list[Cte]:
        return [by_label[label] for label in cte.reads if label in by_label]

    def visit_other_files(cte: Cte) -> None:
        for read in inputs(cte):
            if read.whole == cte.whole:
                visit_other_files(read)
            else:
                visit(read)

    def visit(cte: Cte) -> None:
        if cte.label not in ordered:
            visit_other_files(cte)
            for read in inputs(cte):
                visit(read)
            ordered[cte.label] = cte

    for cte in reversed(ctes):
        visit(cte)
    return list(ordered.values())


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
