"""Who may ask for recommendations on PostgreSQL, and keeping that so as objects come and go.

There are two rules. Only a grant opens anything of ours, so the rights that default privileges
give to a new table are taken back. And no role learns from us a row or column that a source hides
from it: the checks in guard/ see to that in functions and views, and row-level security in tables.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib.resources import files

from recsql.engines.interface.queries import unique
from recsql.engines.interface.roles import Owned, Roles, SourceQueries
from recsql.engines.postgres_functions import INNER, PLPGSQL, PostgresFunctions, lasting_type
from recsql.errors import RecsqlError, advise
from recsql.plans.dialects import POSTGRES

_CATALOG, _ACCESS = "recsql_catalog", "recsql_access"
_GUARD = "\n".join(
    files("recsql.engines").joinpath("guard", f"{name}.postgres.sql").read_text(encoding="utf-8")
    for name in ("sources", "passes", "checks")
)
_CREATED = re.compile(
    r"create (?:or replace )?(function|view|table)(?: if not exists)? \S+?\.(\w+)"
)
# The body of the function under the view `items`. The query reads `recsql_source`, and takes any
# column that is missing there for a null.
_ITEMS = """
declare
    readable text[] := array(
        select attname::text from pg_attribute
        where attrelid = {schema}.recsql_oid({parts}) and attnum > 0 and not attisdropped
            and has_schema_privilege({source_schema}, 'usage')
            and has_column_privilege(attrelid, attnum, 'select')
    );
    source text := {titles};
begin
    if {key} = any(readable) then
        select 'select ' || string_agg(quote_ident(name), ', ') || ' from ' || {table}
        into source from unnest(readable) as name;
    end if;
    return query execute 'with recsql_source as (' || source || ') ' || {query};
end
"""
# Which rows of a table of lists a role sees. The columns are read from the whole row as JSON, so
# that the policy does not stop a column from changing its type.
_LISTS_POLICY = """
create policy recsql_lists on {table} for select using (
    case
        when not (select {schema}.recsql_may_ask()) then false
        when (select {schema}.recsql_sees_all_users()) or not {row} ? 'user_id' then true
        else {schema}.recsql_admits({schema}.recsql_pass({row} ->> 'user_id', 'nothing'))
    end
    and ((select {schema}.recsql_sees_all_items()) or {items_are_visible})
)
"""
_RIGHTS = """
with objects as (
    select oid, 'table' as kind, relname as name, relnamespace as space,
        oid::regclass::text as spelled, relowner as owner, relacl as acl
    from {relations} where relkind in ('r', 'v')
    union all
    select oid, 'function', proname, pronamespace, oid::regprocedure::text,
        proowner, coalesce(proacl, acldefault('f', proowner))
    from pg_proc where pronamespace = (select oid from pg_namespace where nspname = {schema})
)
select objects.oid, kind, case when nspname = {schema} then name::text else spelled end, spelled,
    privilege_type, case when grantee = 0 then 'public' else grantee::regrole::text end,
    is_grantable
from objects
join pg_namespace on pg_namespace.oid = space
left join aclexplode(acl) on grantee <> owner
"""


@dataclass
class _Object:
    """A table, a view, or every overload of a function."""

    #: Each one's name in SQL, by its oid.
    spellings: dict[int, str] = field(default_factory=dict)
    #: Each right is a privilege, a role, and whether the role may pass it on.
    rights: set[tuple[str, str, bool]] = field(default_factory=set)

    @property
    def readers(self) -> set[str]:
        return {role for privilege, role, _ in self.rights if privilege == "SELECT"}


_Objects = dict[tuple[str, str], _Object]


class PostgresRoles(PostgresFunctions, Roles):
    guard = {name: kind for kind, name in _CREATED.findall(_GUARD)}  # noqa: RUF012

    def _parts(self, table: Sequence[str]) -> str:
        """A table's schema and name, as two arguments of a function."""
        return ", ".join(map(POSTGRES.literal, [self.schema, *table][-2:]))

    def create_guard(self, owned: Owned, queries: SourceQueries) -> None:
        # The owner's names go into the bodies, so these are quoted with a tag that no name holds.
        script = _GUARD.replace("$$", f"${unique('body')}$").format_map(
            vars(queries)
            | {
                "schema": POSTGRES.quote(self.schema),
                "options": PLPGSQL,
                "ratings": self._parts(owned.ratings),
                "items": self._parts(owned.items),
                "access": POSTGRES.literal(self.name([_ACCESS])),
                "catalog": POSTGRES.literal(self.name([_CATALOG])),
            }
        )
        self.run(script)

    def drop_guard(self) -> None:
        """A table of lists that stays behind loses our policy, which leaves it closed."""
        policies = self.run(
            "select distinct polrelid::regclass::text from pg_policy "
            "join pg_depend on classid = 'pg_policy'::regclass and objid = pg_policy.oid "
            f"where refobjid = {POSTGRES.literal(self.name(['recsql_admits']))}::regproc"
        )
        for (table,) in policies.rows:
            self.run(f"drop policy if exists recsql_lists on {table}")
        for name, kind in reversed(self.guard.items()):
            self.run(f"drop {kind} if exists {self.name([name])}")

    def create_items_view(
        self, table: Sequence[str], columns: Mapping[str, str], select: Callable[[str], str]
    ) -> None:
        """It reads the table with its reader's rights, and shows a denied column as null."""
        schema, has = POSTGRES.quote(self.schema), self.columns(f"({select(self.name(table))})")
        given = {columns.get("title"): "label", columns["item"]: "id"}
        renamed = ", ".join(f"{ours} as {POSTGRES.quote(c)}" for c, ours in given.items() if c)
        titles = (
            f"select {renamed} from {schema}.recsql_titles({schema}.recsql_pass(null, 'items'))"
        )

        def definition(types: Mapping[str, str]) -> str:
            # Any type converts through text, even that of a column which is denied or dropped.
            cells = {
                column: POSTGRES.quote(column) if column in has else "null" for column in types
            }
            casts = ", ".join(f"cast(cast({cells[c]} as text) as {t})" for c, t in types.items())
            body = _ITEMS.format(
                schema=schema,
                parts=self._parts(table),
                source_schema=POSTGRES.literal(table[0]),
                key=POSTGRES.literal(columns["item"]),
                table=POSTGRES.literal(self.name(table)),
                titles=POSTGRES.literal(titles),
                query=POSTGRES.literal(f"select {casts} from ({select('recsql_source')}) as t"),
            )
            return f"{PLPGSQL} as {POSTGRES.literal(body)}"

        types = {column: lasting_type(shown) for column, shown in has.items()}
        # The owner may later give an integer column decimals.
        types |= {c: "numeric" for c, kind in types.items() if kind == "int8" and c != "item_id"}
        self._create_view_of_function("items", types, definition)

    def can_read(self, tables: Iterable[Sequence[str]]) -> bool:
        """The owner works with whatever the sources show it. This is true of a missing table too,
        so that the error says that it is missing."""
        rights = (
            "has_schema_privilege(relnamespace, 'usage') "
            f"and case when {self.name(['recsql_has'])}('owner') "
            "then has_any_column_privilege(oid, 'select') "
            "else has_table_privilege(oid, 'select') and not row_security_active(oid) end"
        )
        return self.value(f"select bool_and({rights}) from {self._relations(tables)}") is not False

    def has_granted(self) -> bool:
        catalog = self._relations([[_CATALOG]])
        others = f"select 1 from {catalog}, aclexplode(relacl) where grantee <> relowner"
        return bool(self.run(others).rows)

    def grant(self, role: str, owned: Owned, *, trusted: bool) -> None:
        """`role` is taken as it is spelled, or else as PostgreSQL would fold it."""
        spelled = [POSTGRES.literal(name) for name in (role, role.lower())]
        found = self.value(
            f"select oid::regrole::text from pg_roles where rolname::text in ({', '.join(spelled)})"
            f" order by rolname::text <> {spelled[0]}"
        )
        if found is None:
            raise RecsqlError(f"There is no role {role!r}. Make it first, with `create role`.")
        access, who = self.name([_ACCESS]), f"{POSTGRES.literal(found)}::regrole"
        self.run(
            f"grant usage on schema {POSTGRES.quote(self.schema)} to {found}; "
            f"grant select on {', '.join(self.name([name]) for name in owned.shared)} to {found}; "
            f"revoke select (trusted) on {access} from {found}; "
            f"grant select ({'granted, trusted' if trusted else 'granted'}) on {access} to {found}"
        )
        # PostgreSQL only warns about a grant that the grantor may not make.
        if not self.value(
            f"select has_schema_privilege({who}, {POSTGRES.literal(self.schema)}, 'usage') "
            f"and {self.name(['recsql_has'])}('owner')"
        ):
            raise RecsqlError(f"Only the owner of schema {self.schema} and its tables can grant.")
        # A database may have taken the usual right to call functions away from everyone.
        functions = [
            spelling
            for (kind, name), function in self._objects(owned).items()
            if kind == "function"
            for spelling in function.spellings.values()
        ]
        self.run(f"grant execute on function {', '.join(functions)} to {found}")
        if not trusted and self._sees_no_row(who, owned.ratings):
            advise(
                f"The ratings have row-level security and {role} may not read them, so it gets a "
                "visitor's list for every user. Let it select from that table or, if it is a "
                "server's role, pass trusted=True (--trusted)."
            )
        if self._sees_no_row(who, owned.items):
            advise(
                f"The items have row-level security and {role} may not read them, so none of them "
                "is listed for it. Let it select their id column, under a policy that shows them."
            )

    def _sees_no_row(self, role: str, table: Sequence[str]) -> bool:
        return bool(
            self.value(
                f"select {self.name(['recsql_hides_rows'])}({self._parts(table)}) "
                f"and not has_any_column_privilege({role}, oid, 'select') "
                f"from {self._relations([table])}"
            )
        )

    def _objects(self, owned: Owned) -> _Objects:
        """Our objects by kind and name. A table outside our schema has its full name."""
        tables = self._relations([*([name] for name in owned.objects), *owned.lists])
        listed = self.run(_RIGHTS.format(relations=tables, schema=POSTGRES.literal(self.schema)))
        ours = {*owned.objects}
        ours |= {
            helper for name in owned.objects for helper in (INNER + name, f"recsql_{name}_rows")
        }
        objects: _Objects = defaultdict(_Object)
        for oid, kind, name, spelled, *right in listed.rows:
            if kind == "table" or name in ours:
                objects[kind, name].spellings[oid] = spelled
                if right[0]:
                    objects[kind, name].rights.add(tuple(right))
        return dict(objects)

    @contextmanager
    def keeping_rights(self, owned: Callable[[], Owned]) -> Iterator[None]:
        before = self._objects(owned())
        yield
        if _ACCESS not in (now := owned()).objects:
            return
        made = {
            key: new
            for key, new in self._objects(now).items()
            if key not in before or not new.spellings.keys() <= before[key].spellings.keys()
        }
        self._refuse_published(
            [oid for (kind, _), new in made.items() if kind == "table" for oid in new.spellings]
        )
        statements = [
            statement
            for (kind, name), new in made.items()
            for statement in _changes(kind, new, _wanted(kind, name, new, before, now))
        ]
        # A role that could once read the secret must not be able to sign passes for good.
        self.run("; ".join([*statements, f"update {self.name([_ACCESS])} set secret = default"]))
        self._follow_row_security(now)

    def _follow_row_security(self, owned: Owned) -> None:
        """If a source has row-level security, give it to our tables too. Privileges alone would
        not keep out `pg_read_all_data`. Without need it is left off, since it would stop the
        `pg_dump` of a role that can read everything else."""
        hides_rows = self.name(["recsql_hides_rows"])
        tests = [f"{hides_rows}({self._parts(table)})" for table in (owned.ratings, owned.items)]
        if not self.value(f"select {' or '.join(tests)}"):
            return
        lists = {tuple([self.schema, *parts][-2:]) for parts in owned.lists}
        tables = [*lists, *([name] for name in (*owned.derived, _ACCESS))]
        unguarded = self.run(
            "select distinct (select nspname from pg_namespace where oid = relnamespace), relname "
            f"from {self._relations(tables)} "
            "where relkind = 'r' and not relrowsecurity and pg_has_role(relowner, 'usage')"
        ).rows
        self.lock(unguarded)
        for parts in unguarded:
            self.run(f"alter table {self.name(parts)} enable row level security")
            if parts in lists:
                self.run(f"drop policy if exists recsql_lists on {self.name(parts)}")
                self.run(self._lists_policy(parts))

    def _lists_policy(self, table: Sequence[str]) -> str:
        schema, row = POSTGRES.quote(self.schema), f"to_jsonb({POSTGRES.quote(table[-1])}.*)"
        visible = f"(select unnest({schema}.recsql_visible_items()))"
        tests = " and ".join(
            f"coalesce({row} ->> '{column}', {row} ->> 'item_id') in {visible}"
            for column in ("item_id", "other_item_id", "because_item_id")
        )
        return _LISTS_POLICY.format(
            table=self.name(table), schema=schema, row=row, items_are_visible=f"({tests})"
        )

    def close_unguarded(self, owned: Owned) -> list[str]:
        """Until then, reading the catalog was what let a role ask. One that could do so because
        of default privileges, or of a grant on all our tables, was not named to `recsql grant`."""
        before = self._objects(owned)
        tables = self._relations([*([name] for name in owned.objects), *owned.lists])
        by_default = self.run(
            "select distinct found.oid::regclass::text, "
            "case when grantee = 0 then 'public' else grantee::regrole::text end "
            f"from {tables} join pg_default_acl on defaclrole = relowner and defaclobjtype = 'r' "
            "and defaclnamespace in (0, relnamespace), aclexplode(defaclacl) "
            "where grantee <> relowner and relkind in ('r', 'v')"
        ).rows
        # After `use`, whoever could read the view `ratings` was also given the fitted tables.
        copies = [before["table", name] for name in owned.derived if ("table", name) in before]
        by_us = [
            (table, role)
            for copy in ([] if "ratings" in owned.stores else copies)
            for table in copy.spellings.values()
            for role in copy.readers
        ]
        for table, role in (*by_default, *by_us):
            self.run(f"revoke all on {table} from {role} cascade")
        after = self._objects(owned)
        granted = _readers(after, _CATALOG) - _readers(after, "ratings") - {"public"}
        if closed := sorted(_readers(before, _CATALOG) - granted):
            advise(
                "Now only `recsql grant` opens recsql to a role that cannot read all the ratings, "
                f"and default privileges open nothing. Run it for those of {', '.join(closed)} "
                "that should get recommendations."
            )
        return [
            self.value(f"select pg_get_userbyid({POSTGRES.literal(r)}::regrole)") for r in granted
        ]

    def refuse_publication(self) -> None:
        self._refuse_published([self.value(f"select oid from {self._relations([[_CATALOG]])}")])

    def _refuse_published(self, tables: Sequence[int]) -> None:
        """A subscriber stops applying all changes at the first row of a table that it lacks."""
        if not tables or not self.value(
            "select current_setting('recsql.allow_publication', true) is distinct from 'on' "
            "from pg_replication_slots where slot_type = 'logical' "
            "and database = current_database()"
        ):
            return
        for publication, role in self.run(
            "select pubname, quote_ident(session_user) from pg_publication_tables "
            "join pg_namespace on nspname = schemaname "
            "join pg_class on relnamespace = pg_namespace.oid and relname = tablename "
            f"where pg_class.oid in ({', '.join(map(str, tables))}) limit 1"
        ).rows:
            raise RecsqlError(
                f"The publication {publication} would send recsql's tables to its subscribers, and "
                "one that lacks them stops replicating. So nothing was created. Publish only your "
                "own tables (`for table` or `for tables in schema`), and give recsql another "
                "schema. Or, if every subscriber accepts new tables, run `alter role "
                f"{role} set recsql.allow_publication = on` and connect again."
            )


def _readers(objects: _Objects, table: str) -> set[str]:
    return objects.get(("table", table), _Object()).readers


def _wanted(
    kind: str, name: str, new: _Object, before: _Objects, owned: Owned
) -> set[tuple[str, str, bool]]:
    """The rights that an object should have, just after it was made."""
    askers = _readers(before, _CATALOG)
    if (kind, name) in before:
        return before[kind, name].rights
    if kind == "function":  # It checks its caller by itself.
        return new.rights | {("EXECUTE", role, False) for role in askers}
    if name in owned.shared:
        return {("SELECT", role, False) for role in askers}
    if name == _ACCESS or name not in owned.objects or "ratings" not in owned.stores:
        return set()
    # A role that the owner lets read everything that was loaded may also read what is made of it.
    analysts = set.intersection(*(_readers(before, store) for store in owned.stores))
    return {("SELECT", role, False) for role in analysts}


def _changes(kind: str, new: _Object, wanted: set[tuple[str, str, bool]]) -> Iterator[str]:
    target = f"{kind} {', '.join(new.spellings.values())}"
    for privilege, role, _ in new.rights - wanted:
        yield f"revoke {privilege} on {target} from {role}"
    for privilege, role, may_pass_on in wanted:
        option = " with grant option" if may_pass_on else ""
        yield f"grant {privilege} on {target} to {role}{option}"
