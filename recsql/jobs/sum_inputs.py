"""Read the two inputs of a sum over pairs from DuckDB, whole or one range of ids at a time."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from recsql.engines.base import Engine
from recsql.jobs.job import Best, Job
from recsql.jobs.ranges import EVERY_ID, Range, block_starts, ranges
from recsql.jobs.shortcuts import Found
from recsql.plans.plan import Plan, Step

if TYPE_CHECKING:
    import pyarrow as pa

    from recsql.jobs.products.operands import Numbering, Operand, Vectors

_PYTHON_BYTES = 350_000_000  # the interpreter, its libraries, and one block of results
_MIN_BYTES = 50_000_000
Operands = dict[str, "Operand | Vectors"]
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
    whole: "Operand | Vectors | None" = None
    ranges: list[Range] = field(default_factory=lambda: [EVERY_ID])

    @property
    def has_own_ids(self) -> bool:
        return not (self.more_ids or self.exact_ids or self.among)

    def row_bytes(self) -> int:
        """The most memory that a row takes on its way from DuckDB into a matrix."""
        if self.n_join_keys == 0:  # A vector is held as doubles twice, and as floats once.
            length = self.job.engine.value(f"select len(any_value(f1)) from ({self.query} limit 1)")
            return 64 + 20 * int(length or 0)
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
        self.whole = None
        release_freed_memory()
        # In this order, reading a range skips the rest of the table, which may be on the disk.
        table = self.job.table(f"{self.query} order by id")
        self.query = f"select * from {table.sql}"
        plan = self.plan.bind(operand=table)
        self.ranges = ranges(block_starts(self.job.engine, plan, "operand", "id", n_rows))

    def read(self, ids: Range) -> "Operand | Vectors":
        """An operand that has at least the ids in a range."""
        if self.whole is not None:
            return self.whole
        release_freed_memory()
        rows = self.job.engine.arrow(f"{self.query} where {ids.test(self.plan, 'id')}")
        return self._operand(rows, ids)

    def _operand(self, rows: "pa.Table", ids: Range) -> "Operand | Vectors":
        from recsql.jobs.products.operands import Operand, Vectors

        if self.n_join_keys == 0:
            return Vectors(rows)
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


def release_freed_memory() -> None:
    """The allocators of Arrow and NumPy keep what was freed, where DuckDB's cannot reuse it."""
    import pyarrow as pa

    pa.default_memory_pool().release_unused()
    pa.system_memory_pool().release_unused()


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


def _free_bytes(engine: Engine) -> float:
    """The memory for operands, which DuckDB does not count. The process may exceed DuckDB's limit
    by half. Operands get what Python leaves of that half, and a little of what DuckDB is not
    using, since it may yet take that back."""
    limit = engine.memory() or 0
    unused = limit - int(engine.value("select sum(memory_usage_bytes) from duckdb_memory()"))
    return max(min(limit / 2 - _PYTHON_BYTES + unused / 4, limit / 2), _MIN_BYTES)


def load(left: Reader, right: Reader, kept: Operands, *, left_fits: bool) -> None:
    """Read both inputs whole if they fit in memory together. If not, divide the left one, and the
    right one too unless it leaves half of the memory free.

    An operand in `kept` is not read again, and a new one is added to it. Where the `left_fits` for
    certain, its query needs no limit, which lets DuckDB run it in parallel.
    """

    def fits(reader: Reader, max_rows: int | None) -> bool:
        if reader.has_own_ids and reader.query in kept:
            reader.whole = kept[reader.query]
        else:
            reader.load(max_rows)
        if reader.has_own_ids and reader.whole is not None:
            kept[reader.query] = reader.whole
        return reader.whole is not None

    room = int(_free_bytes(left.job.engine) / max(left.row_bytes(), right.row_bytes()))
    if not fits(right, room):
        # Each part of the left is multiplied by every part of the right, so those are smaller.
        right.divide(room // 4)
    n_held = room // 4 if right.whole is None else len(right.whole)
    if fits(left, None if left_fits else max(room - n_held, 0)):
        return
    if n_held > room // 2:
        kept.pop(right.query, None)
        right.divide(n_held := room // 4)
    left.divide(room - n_held)
