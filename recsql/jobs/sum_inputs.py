"""Read the two inputs of a sum over pairs from DuckDB, whole or one range of ids at a time."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from recsql.jobs.job import Best, Job
from recsql.jobs.ranges import EVERY_ID, Range, block_starts, ranges
from recsql.jobs.shortcuts import Found
from recsql.plans.plan import Plan, Step

if TYPE_CHECKING:
    import pyarrow as pa

    from recsql.jobs.products.operands import Numbering, Operand

# DuckDB does not count the operands' memory. They may take this share of its limit on top.
_SHARE_OF_MEMORY = 0.5
_MIN_BYTES = 50_000_000
Operands = dict[str, "Operand"]
"""Operands by the query that gave their rows."""


@dataclass
class Reader:
    """One input of a sum. If it fits in memory, `whole` is its operand. If not, its rows are in a
    scratch table, and each of `ranges` has few enough of them."""

    job: Job
    plan: Plan
    query: str
    n_join_keys: int
    #: Relations of ids: those to number besides its own, or in their place, and those to keep.
    more_ids: str | None = None
    exact_ids: str | None = None
    among: str | None = None
    whole: "Operand | None" = None
    ranges: list[Range] = field(default_factory=lambda: [EVERY_ID])

    @property
    def has_own_ids(self) -> bool:
        return not (self.more_ids or self.exact_ids or self.among)

    def row_bytes(self) -> int:
        """The most memory that a row takes on its way from DuckDB into a matrix."""
        types = list(self.job.engine.columns(f"({self.query})").values())
        n_factors = len(types) - 1 - self.n_join_keys
        in_arrow = sum(40 if kind in ("varchar", "uuid") else 8 for kind in types)
        return in_arrow + 24 + 16 * n_factors

    def load(self, max_rows: int | None) -> None:
        """Read all rows, unless there are more than `max_rows`."""
        limit = "" if max_rows is None else f" limit {max_rows + 1}"
        rows = self.job.engine.arrow(self.query + limit)
        if max_rows is None or len(rows) <= max_rows:
            self.whole = self._operand(rows, EVERY_ID)

    def divide(self, n_rows: int) -> None:
        """Prepare to read about that many rows at a time."""
        self.whole, table = None, self.job.table(self.query)
        self.query = f"select * from {table.sql}"
        plan = self.plan.bind(operand=table)
        self.ranges = ranges(block_starts(self.job.engine, plan, "operand", "id", n_rows))

    def read(self, ids: Range) -> "Operand":
        """An operand that has at least the ids in a range."""
        if self.whole is not None:
            return self.whole
        rows = self.job.engine.arrow(f"{self.query} where {ids.test(self.plan, 'id')}")
        return self._operand(rows, ids)

    def _operand(self, rows: "pa.Table", ids: Range) -> "Operand":
        from recsql.jobs.products.operands import Operand

        numbering = None if self.has_own_ids else self._numbering(rows.column(0), ids)
        return Operand(rows, self.n_join_keys, numbering)

    def _numbering(self, own: "pa.ChunkedArray", ids: Range) -> "Numbering":
        import pyarrow as pa
        import pyarrow.compute as pc

        from recsql.jobs.products.operands import Numbering

        def listed(relation: str) -> "pa.ChunkedArray":
            return rows_in(self.job, self.plan, relation, 1, ids).column(0).cast(own.type)

        numbered = listed(self.exact_ids) if self.exact_ids else own
        if self.more_ids:
            numbered = pa.chunked_array(numbered.chunks + listed(self.more_ids).chunks, own.type)
        if self.among:
            numbered = numbered.filter(pc.is_in(numbered, listed(self.among)))
        return Numbering(numbered)


def rows_in(job: Job, plan: Plan, relation: str, n_columns: int, ids: Range) -> "pa.Table":
    """The first columns of a relation's rows, where the very first is in a range."""
    columns = ", ".join(f"recsql_{number}" for number in range(n_columns))
    return job.engine.arrow(
        f"select {columns} from ({plan.render(relation)}) as listed({columns}) "
        f"where {ids.test(plan, 'recsql_0')}"
    )


def readers(job: Job, plan: Plan, found: Found, best: Best | None) -> tuple[Reader, Reader]:
    """The left and the right input, which have read nothing yet."""
    node, shape = plan.node(found.joining), found.shape
    assert isinstance(node, Step)

    def reader(query: str, relation: str) -> Reader:
        selected = plan.bind(sum_input=Step(query, {"operand": relation}, node.values))
        return Reader(job, plan, selected.render("sum_input"), shape.n_join_keys)

    left, right = reader(shape.left.query, found.left), reader(shape.right.query, found.right)
    if best:
        right.among = best.among
        left.more_ids, right.exact_ids = best.offsets or (None, None)
    return left, right


def load(left: Reader, right: Reader, kept: Operands, *, left_fits: bool) -> None:
    """Read both inputs whole if they fit in memory together, and else divide the large ones.

    An operand in `kept` is not read again, and a new one is added to it. Where the `left_fits` for
    certain, its query needs no limit, which lets DuckDB run it in parallel.
    """
    memory = max((left.job.engine.memory() or 0) * _SHARE_OF_MEMORY, _MIN_BYTES)
    room = int(memory / max(left.row_bytes(), right.row_bytes()))
    free = room
    for reader in (right, left):
        if reader.has_own_ids and reader.query in kept:
            reader.whole = kept[reader.query]
        else:
            reader.load(None if reader is left and left_fits else free)
        if reader.whole is None:
            # The right operand may stay only if it leaves room for a useful part of the left.
            if reader is left and right.whole is not None and len(right.whole) > room * 3 // 4:
                kept.pop(right.query, None)
                right.divide(room // 2)
                free = room // 2
            reader.divide(min(free, room // 2))
            free = room // 2
        else:
            free = max(free - len(reader.whole), 0)
            if reader.has_own_ids:
                kept[reader.query] = reader.whole
