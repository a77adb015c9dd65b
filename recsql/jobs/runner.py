"""Choose where a plan runs: in the database, or in an embedded engine beside it."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass

from recsql.engines.base import Engine, Rows
from recsql.errors import RecsqlError
from recsql.jobs.blocks import BlockJob
from recsql.jobs.cluster import ClusterJob
from recsql.jobs.embedded import EmbeddedJob, reads_local
from recsql.jobs.job import Job
from recsql.plans.plan import Plan
from recsql.progress import Progress

CANNOT_READ = (
    "This role cannot read the ratings or the fit. After `recsql grant` or db.grant(role) it can "
    "call rank, predict, predict_many and similar on a stored model, and nothing else."
)


@dataclass(frozen=True)
class Runner:
    """`local` is the embedded engine that holds a private fit, where `engine` is a server.
    A `granted` role cannot read the data, and asks stored functions instead."""

    engine: Engine
    progress: Progress
    local: Engine | None = None
    granted: bool = False
    #: Single answers come from the stored functions, where those can give them.
    by_functions: bool = False

    def require_data(self) -> None:
        if self.granted:
            raise RecsqlError(CANNOT_READ)

    @contextmanager
    def job(self, *, in_place: bool = False) -> Iterator[Job]:
        """`in_place` keeps the work where the fit is."""
        self.require_data()
        with ExitStack() as stack:
            local = self.local
            if not local and not in_place and (local := self.engine.local()):
                stack.enter_context(closing(local))
            if local:
                job: Job = EmbeddedJob(self.engine, local, self.progress)
            else:
                job = (BlockJob if self.engine.works_in_blocks else ClusterJob)(
                    self.engine, self.progress
                )
            yield stack.enter_context(job)

    def rows(
        self, plan: Plan, name: str, columns: str = "*", rest: str = "", *, brief: bool = False
    ) -> Rows:
        """Run one query for a relation. `rest` is any SQL that follows its `from` clause. Say
        that it is `brief` if it takes only milliseconds, so that Ctrl-C need not stop it."""
        self.require_data()
        if not (self.local and reads_local(plan, name)):
            run = self.engine.run_brief if brief else self.engine.run
            return run(f"{plan.render(name, columns)} {rest}")
        with EmbeddedJob(self.engine, self.local, self.progress) as job:
            with self.engine.snapshot():
                plan = job.joined(plan, name)
            return self.local.run(f"{plan.render(name, columns)} {rest}")

    def value(self, plan: Plan, name: str, column: str = "*") -> object:
        """The first value of the first row, if there is one."""
        rows = self.rows(plan, name, column, "limit 1").rows
        return rows[0][0] if rows else None
