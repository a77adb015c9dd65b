"""A job computes relations into scratch tables, which it drops when it ends."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self

from recsql.engines.base import Engine
from recsql.errors import DatabaseError
from recsql.plans.plan import Computed, Node, Plan, Source, Step
from recsql.progress import Progress

if TYPE_CHECKING:
    import pyarrow as pa

DATA = ("ratings", "events", "user_events")


@dataclass(frozen=True)
class Best:
    """Says that of a sum over pairs, only each id's k highest rows will be read.

    `step` is the sum, or a step that computes one row from each of its rows. A job may then give
    just those k rows and all that tie with the k-th; SQL still makes the cut. Where an id's k-th
    value is not above 0, it gives all of that id's rows. The value of a pair is `column` plus its
    offset and then, if that is above 0, times its scale. The rows themselves do not change.

    The other fields name relations, whose columns are read by position:

    - `among` (other id) has the only other ids that count.
    - `without` (id, other id) has pairs that do not count.
    - `only` (id, other id) has the only pairs that count. It is read for a range of ids at a time.
    - `scales` (other id, scale) has scales of 0 or more. A missing one is 1.
    - `offsets` names (id) and (other id, offset). Each of those ids then has a pair with each of
      those other ids, and with no other. A pair that shares no join key has 0 in every column but
      its ids. Only the k best of these are certain to be given, with ties going to the lowest
      other id, so the cost is not ids times other ids.

    A job that has done all this also binds the nodes in `instead`, so that the SQL steps that
    would do it again can become pass-throughs. Any other job leaves the plan as it is.
    """

    step: str
    column: str
    k: int
    among: str | None = None
    without: str | None = None
    only: str | None = None
    offsets: tuple[str, str] | None = None
    scales: str | None = None
    instead: Mapping[str, Node] = field(default_factory=dict)


@dataclass(frozen=True)
class Split:
    """How a computation may be divided into blocks. `label` is what its progress bar says.

    `cuts` names the relations that it starts from, which may be cut into ranges of `user_id`. Each
    comes with the number of joined rows that one of its rows leads to. `slices` names a large
    table, and then the other relations that must be cut with it, into ranges of `item_id`.
    """

    label: str
    cuts: Mapping[str, float] = field(default_factory=dict)
    best: Best | None = None
    slices: tuple[str, ...] = ()


class Job:
    """Runs each relation as one statement. Its subclass `BlockJob` divides the large ones.

    `engine` does the work, and `home` holds the data. `tables` has each computed query's table, so
    no query is computed twice. That is how `tune` reuses the steps that a setting does not affect,
    and how the models of a blend share theirs.
    """

    def __init__(self, engine: Engine, progress: Progress) -> None:
        self.engine = self.home = engine
        self.progress = progress
        self.tables: dict[str, Source] = {}
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        self._cleanup.enter_context(self.engine.session())
        return self

    def __exit__(self, *error: Any) -> None:
        with self._cleanup:
            self.keep_only(())

    def keep_only(self, queries: Iterable[str]) -> None:
        """Drop the tables of all other queries."""
        for query in self.tables.keys() - set(queries):
            with suppress(DatabaseError):
                self.engine.drop_scratch(self.tables.pop(query).sql)

    def source(self, sql: str) -> Source:
        """A table or subquery of the engine that the job runs in."""
        return Source(sql)

    def table(self, sql: str) -> Source:
        """A scratch table with a query's rows."""
        if sql not in self.tables:
            self.tables[sql] = self.source(self.engine.scratch(sql))
        return self.tables[sql]

    def stage(self, rows: "pa.Table") -> Source:
        """A scratch table with rows from Python."""
        name = self.engine.stage(rows)
        return self.tables.setdefault(name, self.source(name))

    def spread(self, rows: "pa.Table") -> Source:
        """Like `stage`, but divided among the threads. It is for rows that are each much work,
        since DuckDB gives all of a small table to one thread."""
        if not self.engine.shares_memory:
            return self.stage(rows)
        batches = rows.to_batches(len(rows) // self.engine.workers() + 1)
        lent = self.engine.lent(rows.from_batches(batches, rows.schema))
        return self.source(self._cleanup.enter_context(lent))

    def count(self, plan: Plan, name: str, what: str = "*") -> int:
        return int(self.engine.value(plan.render(name, f"count({what})")))

    @contextmanager
    def reading(self, plan: Plan, *targets: str, first: str | None = None) -> Iterator[Plan]:
        """A plan whose targets see one state of the data for as long as the context lasts.
        `first` is computed where the data is, from a state that is no newer."""
        with self.engine.snapshot():
            if first and not self.engine.steady_reads:
                plan = self.copied(plan, first)
            plan = self.steady(plan, *targets)
            yield self.materialize(plan, first) if first else plan

    def steady(self, plan: Plan, *targets: str) -> Plan:
        """Copy the data behind the targets, unless it is cheap to read again and stays the same."""
        for name in DATA:
            node = plan.node(plan.resolve(name))
            cheap = isinstance(node, Source) or (isinstance(node, Step) and node.select().plain)
            if name in plan.closure(*targets, stop=DATA) and node not in self.tables.values():
                plan = plan if cheap and self.engine.steady_reads else self.copied(plan, name)
        return plan

    def copied(self, plan: Plan, name: str) -> Plan:
        """Compute a relation where the data is, as only that engine could."""
        return plan.instead({name: self.table(plan.render(name))})

    def parts(self, plan: Plan, name: str) -> Iterable[str]:
        """Queries that together give a relation's rows. Each must be run before the next is
        taken, and they may run after `reading` has ended."""
        return [self.compute(plan, name).render(name)]

    def append(self, table: str, queries: Iterable[str]) -> None:
        for query in queries:
            self.engine.run(f"insert into {table} {query}")

    def publish(self, engine: Engine, table: str, parts: Iterable[str], *, exists: bool) -> None:
        """Make a table of `engine` or of `home` hold the rows of some of the job's queries."""
        if engine is self.engine:
            engine.publish(table, next(parts := iter(parts)), exists=exists)
            self.append(table, parts)
        else:
            (query,) = parts
            uuids = {c: t for c, t in self.engine.columns(f"({query})").items() if t == "uuid"}
            with self.engine.batches(query) as batches:
                engine.publish_batches(table, batches, uuids, exists=exists)

    def materialize(self, plan: Plan, name: str) -> Plan:
        """A plan in which a relation is a table, computed by one statement or by Python."""
        name = plan.resolve(name)
        node = plan.node(name)
        if not isinstance(node, Computed):
            return plan if isinstance(node, Source) else self._stored(plan, name)
        found = node.compute(_Workbench(self, plan, node))
        owner = name.rpartition(".")[0] if node.part else name
        parts = found if isinstance(found, Mapping) else {"": found}
        return plan.bind(
            {f"{owner}.{p}".rstrip("."): self._typed(plan, rows) for p, rows in parts.items()}
        )

    def _stored(self, plan: Plan, name: str) -> Plan:
        return plan.instead({name: self.table(plan.render(name))})

    def _typed(self, plan: Plan, rows: "pa.Table") -> Source:
        """Arrow holds a UUID as text."""
        texts = [f.name for f in rows.schema if "string" in str(f.type)]
        uuids = {c: "uuid" for c in texts if c.removeprefix("other_") in plan.not_text}
        table = self.stage(rows)
        return self.table(self.engine.typed(table.sql, uuids)) if uuids else table

    def build(self, plan: Plan, names: Iterable[str]) -> Plan:
        """Compute each of these, inputs first."""
        wanted = [plan.resolve(name) for name in names]
        for name in filter(wanted.__contains__, plan.closure(*wanted)):
            plan = self.compute(plan, name)
        return plan

    def compute(self, plan: Plan, name: str, split: Split | None = None) -> Plan:
        """Like `materialize`, but a step that several others read is computed only once."""
        name = plan.resolve(name)
        if isinstance(plan.node(name), Step):
            plan = self.share(self.ahead(plan, name), name, ())
        return self.materialize(plan, name)

    def ahead(self, plan: Plan, target: str) -> Plan:
        """Compute the steps under the target that need Python, need blocks, or are costly."""
        for name in plan.closure(target)[:-1]:
            node = plan.node(name)
            if isinstance(node, Computed) or (
                isinstance(node, Step) and (node.blockwise or node.costly)
            ):
                plan = self.compute(plan, name)
        return plan

    def share(self, plan: Plan, target: str, roots: Collection[str]) -> Plan:
        """Store each step that the target would compute more than once: because several steps
        read it, or because it is the same in every block. The `roots` differ between blocks."""
        order = plan.closure(target, stop=roots)
        varying, read_by_blocks, readers = set(roots), set[str](), Counter[str]()
        for name in order:
            if name in roots:
                continue
            reads = [plan.resolve(read) for read in plan.reads(name)]
            readers.update(() if isinstance(plan.node(name), str) else reads)
            if varying.intersection(reads):
                varying.add(name)
                read_by_blocks.update(reads)
        for name in order[:-1]:
            if isinstance(node := plan.node(name), Step) and name not in varying:
                light = node.inline or node.select().plain
                if name in read_by_blocks or (readers[name] > 1 and not light):
                    plan = self.materialize(plan, name)
        return plan


@dataclass
class _Workbench:
    """The `plan.Workbench` that a job gives to a `Computed` step."""

    job: Job
    plan: Plan
    node: Computed

    @property
    def settings(self) -> Mapping[str, Any]:
        return {**self.plan.values, **self.node.values}

    @property
    def memory(self) -> int | None:
        return self.job.engine.memory()

    @property
    def workers(self) -> int:
        return self.job.engine.workers()

    def table(self, name: str, **cuts: float) -> "pa.Table":
        split = Split("Fitting", {self.node.inputs[cut]: rows for cut, rows in cuts.items()})
        self.plan = self.job.compute(self.plan, self.node.inputs[name], split if cuts else None)
        return self.job.engine.arrow(self.plan.render(self.node.inputs[name]))
