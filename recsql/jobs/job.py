"""A job computes relations into scratch tables, which it drops when it ends."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

from recsql.engines.base import Engine
from recsql.errors import DatabaseError
from recsql.models.declaration import PAIRWISE, Stage
from recsql.plans.plan import Computed, Plan, Source, Step
from recsql.progress import Progress

if TYPE_CHECKING:
    import pyarrow as pa

BASE = ("ratings", "events")


@dataclass(frozen=True)
class Split:
    """How to cut work into blocks: relations and their id columns.

    Each row of a relation causes `cost` joined rows; without costs, the cut is of vector pairs.
    `across` is the kind of id that each id in a block is paired with.
    """

    label: str
    cuts: Mapping[str, str]
    cost: Mapping[str, float]
    across: str = "item"


class Job:
    """Runs each relation as one statement. `BlockJob` adds codes and blocks.

    A query that was already computed is not computed again, which is how `tune` reuses the
    steps that a setting does not affect.
    """

    def __init__(self, engine: Engine, progress: Progress) -> None:
        self.engine = engine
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
        for query in self.tables.keys() - set(queries):
            with suppress(DatabaseError):
                self.engine.drop_scratch(self.tables.pop(query).sql)

    def table(self, sql: str) -> Source:
        if sql not in self.tables:
            self.tables[sql] = Source(self.engine.scratch(sql))
        return self.tables[sql]

    def stage(self, rows: "pa.Table") -> Source:
        name = self.engine.stage(rows)
        return self.tables.setdefault(name, Source(name))

    def count(self, plan: Plan, name: str, what: str = "*") -> int:
        return int(self.engine.value(plan.render(name, f"count({what})")))

    def materialize(self, plan: Plan, name: str) -> Plan:
        name = plan.resolve(name)
        node = plan.node(name)
        if isinstance(node, Computed):
            return plan.bind({name: self.stage(node.compute(self, plan))})
        if isinstance(node, Source):
            return plan
        return plan.bind({name: self.table(plan.render(name, order=self.order(plan, name)))})

    def order(self, plan: Plan, name: str) -> str:
        """The order in which to store a relation."""
        return ""

    def steady(self, plan: Plan, *targets: str) -> Plan:
        """Inside a snapshot: make the ratings cheap to read again, and the same each time."""
        for name in set(BASE).intersection(plan.closure(*targets, stop=BASE)):
            if not (self.engine.steady_reads and isinstance(plan.node(name), Source)):
                plan = plan.bind({name: self.table(plan.render(name))})
        return plan

    def prepare(self, plan: Plan, *targets: str) -> Plan:
        """Inside a snapshot: copy what the targets read, so that the work can go on outside it."""
        return self.steady(plan, *targets)

    def decoded(self, plan: Plan, name: str) -> Source:
        """A computed relation with real ids."""
        return Source(f"({plan.render(name)})")

    def build(self, plan: Plan, stages: Iterable[Stage]) -> Plan:
        for stage in stages:
            if plan.is_stored(stage.name):
                continue
            cut, half = stage.cut, stage.symmetric
            if half and (halved := self.halve(plan, half, "item", pruned=half != stage.name)):
                plan, cut = halved, (half, "id")
                if half == stage.name:
                    continue
            if cut:
                cost = {} if cut == PAIRWISE else {cut[0]: 1.0}
                plan = self.compute(plan, stage.name, Split("Fitting", dict([cut]), cost))
            else:
                plan = self.compute(plan, stage.name)
        return plan

    def halve(self, plan: Plan, name: str, kind: str, *, pruned: bool = True) -> Plan | None:
        """Compute a symmetric relation from half of its pairs, if that pays."""
        return None

    def compute(self, plan: Plan, name: str, split: Split | None = None) -> Plan:
        return self.materialize(self.share(plan, name, ()), name)

    def share(self, plan: Plan, target: str, cuts: Sequence[str]) -> Plan:
        """Compute once what the target would compute several times, or in every block."""
        order = plan.closure(target)
        moving: set[str] = set()
        fixed = set(cuts)
        readers: Counter[str] = Counter()
        for name in order:
            reads = plan.reads(name)
            if not isinstance(plan.node(name), str):
                readers.update(map(plan.resolve, reads))
            if name in cuts or moving.intersection(reads):
                moving.add(name)
                fixed.update(reads if name not in cuts else ())
        for name in order:
            node = plan.node(name)
            shared = isinstance(node, Step) and not node.inline and readers[name] > 1
            wanted = shared or name in fixed or isinstance(node, Computed)
            if name in cuts or (wanted and name not in moving):
                plan = self.materialize(plan, name)
        return plan
