"""Who may ask for recommendations on PostgreSQL, and keeping that so as objects come and go.

A role may ask if it can read the catalog, a table that is never made again. Functions run with
their owner's rights once they have checked that, so a new fit or function needs no new grant.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from recsql.engines.base import Engine
from recsql.errors import RecsqlError
from recsql.plans.dialects import POSTGRES

GATE = "recsql_catalog"
GUARD = "recsql_require"
# The role that connected, or that it has switched to: `current_user` is the function's owner.
_GUARD_BODY = """
declare
    caller name := coalesce(nullif(current_setting('role'), 'none'), session_user);
begin
    if not has_table_privilege(caller, relation, 'select') then
        raise insufficient_privilege using message = format(
            'permission denied: role %s may not read %s, which this call requires', caller, relation
        ), hint = 'recsql grant gives a role recommendations.';
    end if;
end
"""
_RIGHTS = """
with ours as (select oid from pg_namespace where nspname = {schema}),
objects as (
    select oid, 'table' as kind, relname as name, oid::regclass::text as spelled,
        relowner as owner, relacl as acl
    from pg_class where relnamespace = (table ours) and relkind in ('r', 'v')
    union all
    select oid, 'function', proname, oid::regprocedure::text,
        proowner, coalesce(proacl, acldefault('f', proowner))
    from pg_proc where pronamespace = (table ours)
)
select objects.oid, kind, name, spelled, privilege_type,
    case when grantee = 0 then 'public' else grantee::regrole::text end, is_grantable
from objects left join aclexplode(acl) on grantee <> owner
"""


@dataclass
class _Object:
    """A table, a view, or every overload of a function. A right is a privilege and a role."""

    spellings: dict[int, str] = field(default_factory=dict)
    rights: set[tuple[str, str, bool]] = field(default_factory=set)


def create_guard(engine: Engine) -> None:
    engine.run(
        f"create or replace function {engine.name([GUARD])}(relation text) returns void "
        f"language plpgsql stable as {POSTGRES.literal(_GUARD_BODY)}"
    )


def grant(engine: Engine, role: str, ours: Collection[str], shared: Iterable[str]) -> None:
    """`role` is taken as it is spelled, or else as PostgreSQL would fold it."""
    spelled = [POSTGRES.literal(name) for name in (role, role.lower())]
    found = engine.value(
        f"select oid::regrole::text from pg_roles where rolname::text in ({', '.join(spelled)}) "
        f"order by rolname::text <> {spelled[0]}"
    )
    if found is None:
        raise RecsqlError(f"There is no role {role!r}. Make it first, with `create role`.")
    schema = POSTGRES.quote(engine.schema)
    engine.run(f"grant usage on schema {schema} to {found}")
    tables = (engine.name([name]) for name in shared)
    engine.run(f"grant select on {', '.join(tables)} to {found}")
    # PostgreSQL only warns about a grant that the grantor may not make.
    who, gate = f"{POSTGRES.literal(found)}::regrole", POSTGRES.literal(engine.name([GATE]))
    if not engine.value(
        f"select has_schema_privilege({who}, {POSTGRES.literal(engine.schema)}, 'usage') "
        f"and has_table_privilege({who}, {gate}, 'select')"
    ):
        raise RecsqlError(f"Only the owner of schema {engine.schema} and its tables can grant.")
    # A database may have taken the usual right to call functions away from everyone.
    for (kind, name), function in _objects(engine).items():
        if kind == "function" and _is_ours(name, ours):
            overloads = ", ".join(function.spellings.values())
            engine.run(f"grant execute on function {overloads} to {found}")


def _is_ours(name: str, ours: Collection[str]) -> bool:
    """The function under a view goes with that view."""
    return name in ours or name.removeprefix("recsql_").removesuffix("_rows") in ours


def _objects(engine: Engine) -> dict[tuple[str, str], _Object]:
    objects: dict[tuple[str, str], _Object] = defaultdict(_Object)
    listed = engine.run(_RIGHTS.format(schema=POSTGRES.literal(engine.schema)))
    for oid, kind, name, spelled, *right in listed.rows:
        objects[kind, name].spellings[oid] = spelled
        if right[0]:
            objects[kind, name].rights.add(tuple(right))
    return dict(objects)


@contextmanager
def kept(
    engine: Engine, ours: Collection[str], shared: Callable[[], Collection[str]]
) -> Iterator[None]:
    """An object that is made again gets the rights that it had. A new one is for the roles
    that may ask if it is `shared`, and else for those that can read the ratings anyway."""
    before = _objects(engine)
    yield

    def readers(name: str, privilege: str) -> set[tuple[str, str, bool]]:
        rights = before.get(("table", name), _Object()).rights
        return {(privilege, role, False) for what, role, _ in rights if what == "SELECT"}

    for (kind, name), now in _objects(engine).items():
        old = before.get((kind, name))
        if not _is_ours(name, ours) or (old and now.spellings.keys() <= old.spellings.keys()):
            continue
        target = f"{kind} {', '.join(now.spellings.values())}"
        if old:
            wanted = old.rights
            for privilege, role, _ in now.rights - wanted:
                engine.run(f"revoke {privilege} on {target} from {role}")
        elif kind == "function":
            wanted = readers(GATE, "EXECUTE")
        else:
            wanted = readers(GATE if name in shared() else "ratings", "SELECT")
        for privilege, role, grantable in wanted:
            engine.run(f"grant {privilege} on {target} to {role}{' with grant option' * grantable}")
