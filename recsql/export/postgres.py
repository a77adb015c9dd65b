"""Statements that an export runs on PostgreSQL only when they are needed.

`if not exists` would not do: it asks for the right to create even where the object exists.
"""

from recsql.plans.dialects import POSTGRES

_SETTINGS = {"jit": "off", "work_mem": "'64MB'", "random_page_cost": 1, "enable_mergejoin": "off"}
SETTINGS = [f"set local {name} = {value}" for name, value in _SETTINGS.items()]
"""For the transaction of each step. The work tables were just written, so they are in memory. The
planner takes a sum over pairs to be far smaller than it is, and would sort it for a merge join."""


def _when(condition: str, statement: str) -> str:
    return "do " + POSTGRES.literal(f"begin if {condition}\nthen {statement}; end if; end")


def _oid(table: str) -> str:
    return f"to_regclass({POSTGRES.literal(table)})"


def add_schema(schema: str) -> str:
    missing = f"to_regnamespace({POSTGRES.literal(schema)}) is null"
    return _when(missing, f"create schema {schema}")


def add_index(table: str, key: str) -> str:
    return _when(
        "not exists (select from pg_index join pg_attribute on attrelid = indrelid\n"
        f"and attnum = indkey[0] where indrelid = {_oid(table)} and attname = '{key}')",
        f"create index on {table} ({key}, rank)",
    )


def allow_deletes(table: str) -> str:
    """A published table refuses `delete` until it has a replica identity."""
    return _when(
        "exists (select from pg_publication_tables join pg_class on relname = tablename\n"
        f"and relnamespace = to_regnamespace(quote_ident(schemaname)) where oid = {_oid(table)}\n"
        "and relreplident = 'd' and pg_get_replica_identity_index(oid) is null)",
        f"alter table {table} replica identity full",
    )
