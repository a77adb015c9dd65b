"""One installation of recsql: an engine, a schema, and the catalog of what is in it."""

import secrets
import weakref
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from typing import Any, TypeVar

from recsql.engines.base import Engine
from recsql.errors import DatabaseError, RecsqlError
from recsql.models.scoring import Scorer
from recsql.plans.plan import Plan
from recsql.progress import Progress, silent
from recsql.state import relations
from recsql.state.catalog import Catalog

VERSION = "0.2.0"
T = TypeVar("T")


@dataclass(frozen=True)
class State:
    """The catalog at one moment, with what is worked out from it."""

    text: str
    catalog: Catalog
    data: Plan
    cache: dict[Any, Any] = field(default_factory=dict)


class Installation:
    def __init__(self, engine: Engine, progress: Progress = silent) -> None:
        self.engine = engine
        self.progress = progress
        self.advised: set[str] = set()
        self.private: weakref.WeakSet[Any] = weakref.WeakSet()  # handles with a private fit
        self.garbage: list[Callable[[], None]] = []  # each drops a private fit that is gone
        self._known: tuple[State | None, object] = None, None

    def read(self) -> str:
        table = self.engine.name(["recsql_catalog"])
        return str(self.engine.value(f"select state from {table}"))

    def state(self) -> State:
        (state, seen), token = self._known, Engine.last_change
        if state and self.engine.sole_writer and seen is token:
            return state
        text = self.read()
        if state is None or state.text != text:
            catalog = Catalog.loads(text)
            state = State(text, catalog, self.data(catalog))
        self._known = state, token
        return state

    def attempt(
        self,
        work: Callable[[State], T],
        within: Callable[[], AbstractContextManager[None]] = nullcontext,
    ) -> T:
        """Do the work, and again if it fails because the catalog changed under it, as when
        another writer widens the ids. The catalog is read inside `within`."""
        while True:
            state = None
            try:
                with within():
                    state = self.state()
                    return work(state)
            except DatabaseError:
                if state is None or self.state() is state:
                    raise

    def data(self, catalog: Catalog) -> Plan:
        return relations.data_plan(catalog, self.engine.dialect, self.engine.name)

    def scorer(self, state: State, name: str) -> Scorer:
        """The stored model of that name."""
        if name not in state.cache:
            fit = state.catalog.fits.get(name)
            tables = {s: self.engine.name([t]) for s, t in fit.tables.items()} if fit else {}
            declared = relations.declared(state.catalog, name)
            found = relations.scorer(state.catalog, state.data, name, *declared, tables)
            state.cache[name] = found.checked_against(fit)
        scorer: Scorer = state.cache[name]
        return scorer

    def require_writable(self) -> None:
        if self.engine.read_only:
            raise RecsqlError("This database is open read-only. Connect without read_only.")

    @contextmanager
    def change(self, catalog: Catalog | None = None) -> Iterator[Catalog]:
        """One transaction in which the catalog, and whatever it describes, may be changed."""
        self.require_writable()
        engine = self.engine
        with engine.exclusive():
            try:
                with engine.transaction():
                    catalog = catalog or Catalog.loads(self.read())
                    yield catalog
                    if "recsql_catalog" in catalog.objects:
                        state = f"select {engine.dialect.literal(catalog.dumps())}"
                        engine.replace_rows(engine.name(["recsql_catalog"]), "state", state)
            finally:
                self.changed()

    def changed(self) -> None:
        """Call after a commit, so that every connection of this process reads the catalog anew."""
        Engine.last_change = object()

    def claim(self, catalog: Catalog, wanted: Mapping[str, str]) -> None:
        """Record names, with their kinds, as ours. A name that someone else uses is an error."""
        if new := wanted.keys() - catalog.objects.keys():
            if clashes := sorted(new & (self.engine.objects() or set())):
                raise RecsqlError(
                    f"Schema {self.engine.schema} already has {', '.join(clashes)}, which recsql "
                    'did not create. Give recsql a schema of its own: schema="recsql" (--schema).'
                )
            catalog.objects |= wanted

    def release(self, catalog: Catalog, name: str) -> None:
        """Drop an object if it is ours."""
        if kind := catalog.objects.pop(name, None):
            self.engine.drop(name, kind)

    def table_name(self, catalog: Catalog, owner: str, step: str) -> str:
        """A name for a fitted table. Without transactions each fit needs tables of its own."""
        suffix = catalog.suffix if self.engine.transactional else secrets.token_hex(3)
        return f"recsql_{owner}_{step}"[:56] + f"_{suffix}"
