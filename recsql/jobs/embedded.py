"""Jobs that run in a DuckDB embedded in this process, on rows copied from a server."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from recsql.engines.base import Engine
from recsql.jobs.blocks import BlockJob
from recsql.plans.plan import Plan, Source
from recsql.progress import Progress

_NEEDED = {"items": "item_id, title"}


class EmbeddedJob(BlockJob):
    def __init__(self, home: Engine, engine: Engine, progress: Progress) -> None:
        super().__init__(engine, progress)
        self.home = home

    def source(self, sql: str) -> Source:
        return Source(sql, local=True)

    @contextmanager
    def reading(self, plan: Plan, *targets: str, first: str | None = None) -> Iterator[Plan]:
        """Only stored rows are copied, so that the server does no more than scan them."""
        with self.home.snapshot():
            plan = self.copied(plan, first) if first else plan
            for name in plan.closure(*targets):
                if isinstance(node := plan.node(name), Source) and not node.local:
                    plan = self.copied(plan, name)
        yield self.steady(replace(plan, dialect=self.engine.dialect), *targets)

    def joined(self, plan: Plan, name: str) -> Plan:
        """For a small answer: the server computes every step that reads no local table."""

        def visit(plan: Plan, name: str) -> Plan:
            if not reads_local(plan, name):
                return self.copied(plan, name)
            for read in plan.reads(name):
                plan = visit(plan, read)
            return plan

        return replace(visit(plan, name), dialect=self.engine.dialect)

    def copied(self, plan: Plan, name: str) -> Plan:
        if plan.dialect is not self.home.dialect and reads_local(plan, name):
            return super().copied(plan, name)
        query = plan.render(name, _NEEDED.get(name, "*"))
        if query not in self.tables:
            self._fetch(query)
        return plan.instead({name: self.tables[query]})

    def _fetch(self, query: str) -> None:
        """Copy the server's rows a batch at a time, so that the embedded engine can spill them."""
        # Arrow holds a UUID as text.
        uuids = {c: kind for c, kind in self.home.columns(f"({query})").items() if kind == "uuid"}
        with self.home.snapshot(), self.home.batches(query) as batches:
            for rows in batches:
                with self.engine.lent(rows) as lent:
                    select = self.engine.typed(lent, uuids)
                    if query in self.tables:
                        self.append(self.tables[query].sql, [select])
                    else:
                        self.tables[query] = self.source(self.engine.scratch(select))


def reads_local(plan: Plan, name: str) -> bool:
    nodes = map(plan.node, plan.closure(name))
    return any(isinstance(node, Source) and node.local for node in nodes)
