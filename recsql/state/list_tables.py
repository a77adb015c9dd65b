"""Write finished lists to a table or a Parquet file, replacing the last run's in one step."""

from collections.abc import Iterable, Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Any

from recsql import ids
from recsql.engines.base import Engine
from recsql.errors import RecsqlError
from recsql.jobs.job import Job
from recsql.plans.dialects import Raw, split_name
from recsql.state.catalog import Catalog
from recsql.state.installation import Installation

if TYPE_CHECKING:
    import pyarrow as pa

_SCORES = ("score", "raw_score", "support", "source")
COLUMNS = ("user_id", "rank", "item_id", *_SCORES, "title", "model", "generated_at")
# For each column that lists can be keyed by, the columns that mark a table as holding them.
_MARKS = {
    "user_id": {"user_id", "rank", "item_id", "model", "generated_at"},
    "item_id": {"item_id", "rank", "other_item_id", "model", "generated_at"},
}
REASONS = ("because_item_id", "because")
_FILES = (".csv", ".tsv", ".json", ".jsonl", ".xlsx", ".txt", ".gz")
_LONGEST_NAME = 63  # PostgreSQL cuts a longer name short without an error.


def is_file(into: object) -> bool:
    return str(into).lower().endswith(".parquet")


@dataclass(frozen=True)
class History:
    """Asks for each run to be appended to `<into>_history`. With `days`, older runs are deleted."""

    days: float | None = None

    def oldest_kept(self, now: datetime) -> datetime | None:
        return None if self.days is None else now - timedelta(days=self.days)


def history_name(table: str) -> str:
    name = f"{table}_history"
    if len(name.encode()) > _LONGEST_NAME:
        raise RecsqlError(f"{name} is too long for a table's name. Choose a shorter one for into.")
    return name


def other_use(table: str, *, is_history: bool) -> RecsqlError:
    """The error for mixing up a table of current lists and a history. Either would lose rows."""
    holds = "the history of another table's lists" if is_history else "current lists, not a history"
    return RecsqlError(f"{table} holds {holds}, so it was left as it is. Choose another name.")


class Destination:
    """Where lists go. Create it before computing them, so that a wrong one is refused early.

    Each list belongs to an id in the column `key`. A run replaces every list or, with `only`, the
    lists of those ids. If a run has no rows because the ratings or items that it needs are
    missing, that is an error and the old lists stay.
    """

    def __init__(
        self,
        installation: Installation,
        into: object,
        *,
        key: str = "user_id",
        only: Iterable[Any] | None = None,
        needs_ratings: bool = True,
        needs_items: bool = False,
        history: History | None = None,
    ) -> None:
        self._installation, self._engine = installation, installation.engine
        self._into, self._key, self._needs_ratings = str(into), key, needs_ratings
        self._needs_items, self._history = needs_items, history
        self._only = None if only is None else list(only)
        self._check(into)
        self._require("events", "ratings", needs_ratings)
        # A user in `only` gets a list even without ratings. But one who has ratings now, and none
        # when the lists are written, was forgotten in between.
        self._known = self._having_ratings(installation.state().catalog)

    def write(self, lists: "Mapping[str, str | pa.Table]", types: Mapping[str, str]) -> int:
        """Store one run, and count its rows. Do not call this inside a snapshot.

        `lists` maps each value for the column `model` to its rows, which are in Arrow or are a
        query on the installation's engine. `types` has the names and types of their columns.
        """
        engine, now = self._engine, datetime.now(UTC).replace(tzinfo=None)
        with ExitStack() as stack:
            if is_file(self._into) and (local := engine.local(always=True)):
                lists = {m: engine.arrow(r) if isinstance(r, str) else r for m, r in lists.items()}
                engine = stack.enter_context(closing(local))
                types = {c: "varchar" if kind == "uuid" else kind for c, kind in types.items()}
            job = stack.enter_context(Job(engine, self._installation.progress))
            types = {**types, "model": "varchar", "generated_at": "timestamp"}
            selects = []
            for model, rows in lists.items():
                source = f"({rows})" if isinstance(rows, str) else job.stage(rows).sql
                values = {c: Raw(c) for c in types} | {"model": model, "generated_at": now}
                cells = [f"{engine.dialect.cast(values[c], types[c])} as {c}" for c in types]
                selects.append(f"select {', '.join(cells)} from {source} as made")
            new = f"({' union all '.join(selects)})"
            if not engine.run(f"select 1 from {new} as t limit 1").rows:
                self._require("events", "ratings", self._needs_ratings)
                self._require("items", "items", self._needs_items)
            return self._store(job, new, types, now)

    def _check(self, into: object) -> None:
        """Refuse a destination that cannot be written, or that holds something else."""
        if is_file(into):
            if self._history:
                raise RecsqlError(
                    "keep_history needs a table, since two files cannot be changed in one step. "
                    "Give into a table's name."
                )
            self._file_columns()
        elif "://" in self._into:  # It is not shown, since it may hold a password.
            raise RecsqlError(
                "into is a table's name. Give the other database's URL as to= (--to)."
            )
        elif not isinstance(into, str) or into.lower().endswith(_FILES):
            raise RecsqlError(f"into is a table's name or a .parquet file, not {str(into)!r}.")
        else:
            self._installation.require_writable()
            catalog = self._installation.state().catalog
            self._table(catalog, is_history=False)
            if self._history:
                self._table(catalog, is_history=True)

    def _store(self, job: Job, new: str, types: Mapping[str, str], now: datetime) -> int:
        if is_file(self._into):
            self._write_file(job, new, types)
            return int(job.engine.value(f"select count(*) from {new} as t"))
        with self._installation.change() as catalog:
            new = f"(select * from {new} as t where {self._not_forgotten(catalog)})"
            self._write_table(job, catalog, new, types)
            if self._history:
                self._append_run(job, catalog, new, types, self._history.oldest_kept(now))
            return int(job.engine.value(f"select count(*) from {new} as t"))

    def _require(self, relation: str, noun: str, is_needed: bool) -> None:
        """Refuse to go on if a relation that the lists need is empty."""
        some = self._installation.state().data.render(relation, "1") + " limit 1"
        if is_needed and not self._engine.run(some).rows:
            raise RecsqlError(
                f"There are no {noun} to make lists from, so {self._into} was left as it is. "
                "Load some, or check that the source table was filled."
            )

    def _require_lists(self, table: str, columns: Iterable[str]) -> list[str]:
        """The columns in lower case. A table that holds anything but lists is an error."""
        names = [name.lower() for name in columns]
        if not _MARKS[self._key] <= set(names):
            what = "recommendations" if self._key == "user_id" else "similar items"
            raise RecsqlError(
                f"{table} exists and does not hold {what}, so it was left as it is. "
                "Choose another name."
            )
        return names

    def _file_columns(self) -> list[str]:
        found = self._engine.parquet_columns(self._into)
        return [] if found is None else self._require_lists(self._into, found)

    def _table(self, catalog: Catalog, *, is_history: bool) -> tuple[list[str], list[str]]:
        """The full name and the columns of the table of lists, or of its history.
        A table that does not exist yet has no columns."""
        engine, parts = self._engine, split_name(self._into)
        parts = [engine.schema, *parts] if len(parts) == 1 else parts
        if is_history:
            parts = [*parts[:-1], history_name(parts[-1])]
        if (found := engine.locate(parts)) is None:
            return parts, []
        columns = self._require_lists(parts[-1], engine.columns(engine.name(found)))
        if found in catalog.outputs and (found in catalog.histories) != is_history:
            raise other_use(parts[-1], is_history=not is_history)
        return found, columns

    def _among(self, engine: Engine, wanted: Iterable[Any], kind: str, table: str = "") -> str:
        """A SQL test that the key is one of the wanted ids, whose type is `kind`.
        If the test is for a `table` that holds another type of id, both are compared as text."""
        stored = self._installation.state().catalog.ids[self._key]
        rows = [(id,) for id in {ids.convert(value, stored) for value in wanted} - {None}]
        listed = engine.dialect.values({"id": kind}, rows)
        key, id = self._key, "id"
        if table and _type(engine, table, key) != _type(engine, listed, id):
            key, id = (engine.dialect.cast(Raw(column), "varchar") for column in (key, id))
        return f"{key} in (select {id} from {listed} as wanted)"

    def _can_forget(self, catalog: Catalog) -> bool:
        """Whether these are users' lists, and the ratings are stored where `forget` deletes."""
        return self._key == "user_id" and catalog.objects.get("ratings") == "table"

    def _having_ratings(self, catalog: Catalog) -> set[Any]:
        """The users of `only` who have stored ratings."""
        if not (self._only and self._can_forget(catalog)):
            return set()
        engine = self._engine
        asked = self._among(engine, self._only, ids.SQL_TYPES[catalog.ids["user_id"]])
        query = f"select distinct user_id from {engine.name(['ratings'])} where {asked}"
        return {user for (user,) in engine.run(query).rows}

    def _not_forgotten(self, catalog: Catalog) -> str:
        """A test for rows of `t` that leaves out users who were forgotten while the job ran."""
        engine = self._engine
        if self._only is None and self._can_forget(catalog):
            ratings = engine.name(["ratings"])
            return f"exists (select 1 from {ratings} as kept where kept.user_id = t.user_id)"
        if gone := self._known - self._having_ratings(catalog):
            return f"not {self._among(engine, gone, ids.SQL_TYPES[catalog.ids['user_id']])}"
        return "true"

    def _merged(self, engine: Engine, old: str, new: str, types: Mapping[str, str]) -> str:
        """A subquery of the new rows, and the old rows of every id that is not in `only`.
        It has the columns of both. An id column whose two types differ becomes text."""
        theirs, ours = (engine.columns(table) for table in (old, new))
        widened = {c for c in ours if c.endswith("_id") and theirs.get(c, ours[c]) != ours[c]}

        def select(table: str, has: Mapping[str, str]) -> str:
            cells = []
            for column in ours | theirs:
                name = engine.dialect.quote(column)
                cell = Raw(name if column in has else "null")
                kind = "varchar" if column in widened else types.get(column)
                cells.append(f"{engine.dialect.cast(cell, kind) if kind else cell} as {name}")
            return f"select {', '.join(cells)} from {table} as t"

        asked = self._among(engine, self._only or (), types[self._key], old)
        return f"({select(new, ours)} union all {select(old, theirs)} where not {asked})"

    def _write_file(self, job: Job, new: str, types: Mapping[str, str]) -> None:
        engine = job.engine
        # Two partial runs must not both start from the same old file.
        with self._engine.exclusive() if self._only is not None else ExitStack():
            if self._file_columns() and self._only is not None:
                new = self._merged(engine, engine.parquet_table(self._into), new, types)
            ordered = f"select * from {new} as t order by {self._key}, rank"
            engine.replace_parquet(ordered, self._into)

    def _write_table(self, job: Job, catalog: Catalog, new: str, types: Mapping[str, str]) -> None:
        engine = self._engine
        parts, has = self._table(catalog, is_history=False)
        if not has:
            self._create(catalog, parts, new)
            return
        table, has = engine.name(parts), self._adopt(catalog, parts, has, types)
        columns = ", ".join(column for column in types if column in has)
        if self._only is None:
            engine.replace_rows(table, columns, f"select {columns} from {new} as t")
        elif engine.edits_rows:
            asked = self._among(engine, self._only, types[self._key], table)
            engine.run(f"delete from {table} where {asked}")
            engine.run(f"insert into {table} ({columns}) select {columns} from {new} as t")
        else:
            _rewrite(job, table, has, self._merged(engine, table, new, types))

    def _append_run(
        self,
        job: Job,
        catalog: Catalog,
        new: str,
        types: Mapping[str, str],
        oldest_kept: datetime | None,
    ) -> None:
        engine = self._engine
        parts, has = self._table(catalog, is_history=True)
        if not has:
            self._create(catalog, parts, new)
        else:
            table, has = engine.name(parts), self._adopt(catalog, parts, has, types)
            columns = ", ".join(column for column in types if column in has)
            engine.run(f"insert into {table} ({columns}) select {columns} from {new} as t")
            is_old = f"generated_at < {engine.dialect.literal(oldest_kept)}"
            if oldest_kept and engine.edits_rows:
                engine.run(f"delete from {table} where {is_old}")
            elif oldest_kept:
                _rewrite(job, table, has, f"(select * from {table} where not {is_old})")
        if parts not in catalog.histories:
            catalog.histories.append(parts)

    def _create(self, catalog: Catalog, parts: list[str], new: str) -> None:
        engine = self._engine
        engine.create_output(engine.name(parts), f"select * from {new} as t", self._key)
        _strike(catalog, parts)  # An earlier table of this name may have been dropped.
        catalog.outputs.append(parts)
        if engine.is_ours(parts[:1]):
            catalog.objects[parts[-1]] = "table"

    def _adopt(
        self, catalog: Catalog, parts: list[str], has: list[str], types: Mapping[str, str]
    ) -> list[str]:
        """Record an existing table in the catalog, give it any columns for reasons that the run
        needs, and return all its columns."""
        engine = self._engine
        if parts not in catalog.outputs:
            catalog.outputs.append(parts)
            catalog.borrowed.append(parts)
        missing = [column for column in REASONS if column in types and column not in has]
        for column in missing:
            kind = engine.dialect.type(types[column])
            if parts in catalog.borrowed:
                raise RecsqlError(
                    f"{parts[-1]} has no column {column}, and recsql alters only its own tables. "
                    f"Add it, as {kind}, or choose another name."
                )
            engine.run(f"alter table {engine.name(parts)} add column {column} {kind}")
        return has + missing


def _rewrite(job: Job, table: str, has: list[str], rows: str) -> None:
    """Replace a table's rows by a subquery that reads it, where single rows cannot be deleted."""
    columns = ", ".join(map(job.engine.dialect.quote, has))
    copy = job.table(f"select {columns} from {rows} as t").sql
    job.engine.replace_rows(table, columns, f"select * from {copy}")


def _strike(catalog: Catalog, parts: list[str]) -> None:
    """Remove a table from the catalog's lists of outputs."""
    for names in (catalog.outputs, catalog.borrowed, catalog.histories):
        if parts in names:
            names.remove(parts)


def _type(engine: Engine, table: str, column: str) -> str:
    return {name.lower(): kind for name, kind in engine.columns(table).items()}[column]


def _listed(engine: Engine, catalog: Catalog) -> list[tuple[list[str], set[str]]]:
    """The tables that lists were written to, with their columns. One that the user has since
    dropped, or replaced by a table of their own, is struck from the catalog."""
    found = []
    for parts in list(catalog.outputs):
        columns = engine.columns(engine.name(parts)) if engine.locate(parts) else {}
        names = set(map(str.lower, columns))
        if any(marks <= names for marks in _MARKS.values()):
            found.append((parts, names))
            continue
        _strike(catalog, parts)
        if engine.is_ours(parts[:1]):
            catalog.objects.pop(parts[-1], None)
    return found


def tables(engine: Engine, catalog: Catalog) -> list[list[str]]:
    """The tables that hold users' lists, current or past."""
    return [parts for parts, names in _listed(engine, catalog) if "user_id" in names]


def id_columns(engine: Engine, catalog: Catalog, id: str) -> list[tuple[list[str], str]]:
    """Every column of a table of lists that holds a `user_id`, or an `item_id`."""
    wanted = (id, f"other_{id}", f"because_{id}")
    return [(parts, c) for parts, names in _listed(engine, catalog) for c in wanted if c in names]
