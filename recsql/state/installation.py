"""One installation of recsql: an engine, a schema, and the catalog of what is in it."""

import secrets
import threading
import weakref
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from typing import Any, TypeVar

from recsql.engines.base import Engine
from recsql.errors import DatabaseError, RecsqlError
from recsql.models.scoring import Scorer
from recsql.plans.plan import Plan
from recsql.progress import Progress, silent
from recsql.state import relations, rights
from recsql.state.catalog import Catalog

VERSION = "0.3.0"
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
        self.first_use = threading.Lock()
        self.private: weakref.WeakSet[Any] = weakref.WeakSet()  # handles with a private fit
        self.garbage: list[Callable[[], None]] = []  # each drops a private fit that is gone
        self._known: tuple[State | None, object] = None, None

    def read(self) -> str:
        table = self.engine.name(["recsql_catalog"])
        return str(self.engine.run_brief(f"select state from {table}").rows[0][0])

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

    def data(self, catalog: Catalog, name: relations.Namer | None = None) -> Plan:
        """The data plan, with tables spelled by `name`."""
        engine, items = self.engine, catalog.origin and catalog.origin.items

        def spelled(parts: Sequence[str]) -> str:
            table = (name or engine.name)(parts)
            if not items or parts is not items.name:
                return table
            key = items.columns["item"]
            optional = {*items.columns.values(), *items.others} - {key}
            return engine.tolerant(table, [key], sorted(optional))

        return relations.data_plan(catalog, engine.dialect, spelled)

    def scorer(self, state: State, name: str) -> Scorer:
        """The stored model of that name."""
        if name not in state.cache:
            fit = relations.fit_of(state.catalog, name)
            tables = {s: self.engine.name([t]) for s, t in fit.tables.items()} if fit else {}
            declared = relations.declared(state.catalog, name)
            found = relations.scorer(
                state.catalog,
                state.data,
                name,
                *declared,
                tables,
                relations.list_options(state.catalog, name),
            )
            state.cache[name] = found
        scorer: Scorer = state.cache[name]
        return scorer

    def require_writable(self) -> None:
        if self.engine.read_only:
            raise RecsqlError("This database is open read-only. Connect without read_only.")

    @contextmanager
    def change(self, catalog: Catalog | None = None, *, fits: bool = False) -> Iterator[Catalog]:
        """One transaction in which the catalog, and whatever it describes, may be changed.
        One that only `fits` keeps no edit of the data waiting."""
        self.require_writable()
        engine = self.engine
        with engine.exclusive():
            try:
                with engine.fit_transaction() if fits else engine.transaction():
                    catalog = catalog or Catalog.loads(self.read())
                    engine.allow_deletes(_tables(catalog))  # of an older version
                    with engine.keeping_rights(lambda: rights.owned(engine, catalog)):
                        yield catalog
                    if "recsql_catalog" in catalog.objects:
                        engine.allow_deletes(_tables(catalog))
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
            taken = self.engine.objects(functions="function" in {wanted[name] for name in new})
            if clashes := sorted(new & (taken or set())):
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
        name = f"recsql_{owner}_{step}".replace("/", "_")
        if len(name) > 56:
            name = f"{name[:47]}_{zlib.crc32(name.encode()):08x}"
        return f"{name}_{suffix}"


def _tables(catalog: Catalog) -> list[list[str]]:
    """The tables that recsql made, in its schema and elsewhere."""
    own = [[name] for name, kind in catalog.objects.items() if kind == "table"]
    return own + [parts for parts in catalog.outputs if parts not in catalog.borrowed]
