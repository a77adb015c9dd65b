"""Divide a plan into tables, so that no step's SQL is written twice."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from recsql.export import comments, pair_sums
from recsql.export.formatting import INDENT, WIDTH, formatted
from recsql.jobs import shortcuts
from recsql.models import shared
from recsql.plans import layout
from recsql.plans.dialects import Dialect, Raw
from recsql.plans.plan import Plan, Source, Step

_NAMES = {
    "raw_rows": "base_events",
    "events": "stg_events",
    "items": "stg_items",
    "where/matching": "matching_items",
}
# For the relations that have no file in sql/, or whose file describes something more general.
_ABOUT = {
    "events": "The usable rows of the source table, under recsql's column names.",
    "items": "One row per described item, with its title.",
    "user_events": "One row per rating or interaction, with the weight of its type of event.",
    "event_weights": "What one event of each type counts for.",
    "signals": "One row per signal that the model weighs.",
    "documents": "One row per item, with the text that it is compared by.",
    "where/matching": "The items that pass the where filter.",
    "boost/factors": "One row per item, with the factor that its scores are multiplied by.",
    "allow/source": "The only pairs of a user and an item that may be listed.",
    "deny/source": "The pairs of a user and an item that are never listed.",
    "raw_rows": "The source table, under recsql's column names.",
    "base_scores": "One row per purpose and item: its score when nothing else speaks for it.",
    "request": "The users who get a list.",
    "history": "The events of the users who get a list.",
    "barred_pairs": "The pairs of a user and an item that the lists leave out.",
    "lists": "One row per user and place in their list.",
    "page": "One row per place in a list, as it is shown.",
}
_OF_THE_DATA = (*shared.FOOTING, "raw_rows", "event_weights", "checks")


@dataclass(frozen=True)
class Table:
    """Each of the `indexes` is some columns. Only PostgreSQL needs them."""

    name: str
    about: str
    select: str
    indexes: tuple[tuple[str, ...], ...] = ()


def written_rows(
    columns: Mapping[str, str], rows: Sequence[Sequence[object]], dialect: Dialect
) -> Source:
    """Rows as a reviewer would write them, with numbers as plain decimals."""
    plain = [[Raw(repr(cell)) if isinstance(cell, float) else cell for cell in row] for row in rows]
    return Source(dialect.listed_values(columns, plain))


class Recorder:
    """Writes down the tables that a script would compute. `spell` gives a table's SQL name."""

    def __init__(self, spell: Callable[[str], str]) -> None:
        self.spell = spell
        #: Starts the name of each table that belongs to one model.
        self.prefix = ""
        #: Descriptions by the name of a relation.
        self.about = dict(_ABOUT)
        self._by_select: dict[str, Table] = {}

    @property
    def tables(self) -> list[Table]:
        return list(self._by_select.values())

    def record_all(self, plan: Plan, target: str, wanted: Collection[str] = ()) -> Plan:
        """Give a table to the target, to the `wanted` relations behind it, to each costly step,
        to the operands of each sum over pairs, and to whatever is read more than once."""
        keys, readers = _readers(plan, target)
        sums = [found for name in keys if (found := pair_sums.found_in(plan, name))]
        operands = [operand for found in sums for operand in (found.left, found.right)]
        kept = {plan.resolve(name) for name in (target, *wanted, *operands)}
        chosen = {key for name, key in keys.items() if name in kept or _stands_alone(plan, name)}
        for name, key in keys.items():
            if plan.dialect.name == "postgres":
                plan = self._summed_by_id(plan, name)
            if key in chosen or readers[key] > 1:
                plan = self.record(plan, name)
        return plan

    def record(self, plan: Plan, name: str) -> Plan:
        target = plan.resolve(name)
        node = plan.node(target)
        if isinstance(node, Source) and not node.sql.startswith("("):
            return plan
        select = _select(plan, target)
        if select not in self._by_select:
            aliases = [target, *(a for a in plan.nodes if plan.node(a) == target), name]
            known = next((alias for alias in aliases if alias in self.about), None)
            about = self.about[known] if known else _about(plan, target) or _made_up(target)
            self._by_select[select] = Table(self._label(known or target), about, select)
        return plan.instead({target: Source(self.spell(self._by_select[select].name))})

    def _summed_by_id(self, plan: Plan, name: str) -> Plan:
        found = pair_sums.found_in(plan, name)
        if not (found and (keys := shortcuts.join_columns(found.shape, found.shape.right))):
            return plan
        self._index(plan.reference(found.left), (found.shape.left.id,))
        self._index(plan.reference(found.right), keys, is_sorted=True)
        return pair_sums.by_id(plan, name, found)

    def _index(self, reference: str, columns: tuple[str, ...], *, is_sorted: bool = False) -> None:
        """A sorted table has the rows of one key next to each other."""
        for select, table in self._by_select.items():
            if self.spell(table.name) == reference and columns not in table.indexes:
                order = f"\norder by {', '.join(columns)}"
                can_sort = is_sorted and table.select == select and "\norder by " not in select
                sorted_select = select + order if can_sort else table.select
                indexes = (*table.indexes, columns)
                self._by_select[select] = replace(table, select=sorted_select, indexes=indexes)

    def _label(self, name: str) -> str:
        prefix = "" if name in _OF_THE_DATA else self.prefix
        words = _NAMES.get(name, name).replace(".", "_").replace("/", "_").removeprefix(prefix)
        return layout.unused((prefix + words)[:44], {table.name for table in self.tables})


def _readers(plan: Plan, target: str) -> tuple[dict[str, str], Counter[str]]:
    """A key for each relation behind the target, inputs first, and how often each key is read.
    Relations with the same SQL have the same key."""
    keys: dict[str, str] = {}
    by_body: dict[str, str] = {}
    readers = Counter[str]()
    for name in plan.closure(target):
        if not isinstance(node := plan.node(name), Step | Source):
            continue
        body = plan.body(node, name, keys) if isinstance(node, Step) else node.sql
        if body not in by_body:
            by_body[body] = f"step_{len(by_body)}"
            readers.update(keys[plan.resolve(read)] for read in plan.reads(name))
        keys[name] = by_body[body]
    return keys, readers


def _holds_callers_sql(source: Source) -> bool:
    """Such SQL is set between line breaks, in case it ends in a comment."""
    return "\n" in source.sql


def _stands_alone(plan: Plan, name: str) -> bool:
    node = plan.node(name)
    if isinstance(node, Step):
        return node.blockwise or node.costly
    return isinstance(node, Source) and _holds_callers_sql(node)


def _select(plan: Plan, target: str) -> str:
    """A caller's SQL is copied as it is."""
    node, dialect = plan.node(target), plan.dialect.name
    if isinstance(node, Source):
        return node.sql[1:-1] if _holds_callers_sql(node) else formatted(node.sql[1:-1], dialect)
    *ctes, last = plan.ctes(target)[0]
    written = [_cte(plan, cte) for cte in ctes]
    select = formatted(last.body, dialect)
    if not written:
        return select
    joined = "".join(cte + (", " if cte.endswith("\n)") else ",\n") for cte in written[:-1])
    return f"with {joined}{written[-1]}\n{select}"


def _cte(plan: Plan, cte: layout.Cte) -> str:
    about = comments.written(_about(plan, cte.name), INDENT)
    body = formatted(cte.body, plan.dialect.name, INDENT)
    one_line = f"{cte.label} as ({body.removeprefix(INDENT)})"
    if not about and len(one_line) <= WIDTH and "\n" not in body:
        return one_line
    return f"{cte.label} as (\n{about}{body}\n)"


def _about(plan: Plan, name: str) -> str:
    node = plan.node(name)
    if not isinstance(node, Step):
        return ""
    return comments.for_export(layout.about(node), {**plan.values, **node.values})


def _made_up(name: str) -> str:
    """A description from its name, for a step that has no comment."""
    whole, _, part = name.rpartition("/")[2].replace("_", " ").rpartition(".")
    return f"The {part}, on the way to the {whole}." if whole else f"The {part}."
