"""Let a database role ask for recommendations, and nothing else."""

from recsql.errors import RecsqlError
from recsql.state import definitions, list_tables, relations, rights
from recsql.state.installation import Installation


def grant(installation: Installation, role: object, *, trusted: bool) -> None:
    if not isinstance(role, str) or not role:
        raise RecsqlError(f"role is the name of a PostgreSQL role, not {role!r}.")
    engine = installation.engine
    with installation.change() as catalog:
        list_tables.tables(engine, catalog)  # This forgets the tables that were dropped.
        engine.grant(role, rights.owned(engine, catalog), trusted=trusted)
    with installation.change() as catalog:
        definitions.define_functions(installation, catalog, *relations.model_names(catalog))
