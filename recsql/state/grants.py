"""Let a database role ask for recommendations, and nothing else."""

from functools import partial

from recsql.errors import RecsqlError
from recsql.state import definitions, list_tables, relations
from recsql.state.installation import Installation


def grant(installation: Installation, role: object) -> None:
    if not isinstance(role, str) or not role:
        raise RecsqlError(f"role is the name of a PostgreSQL role, not {role!r}.")
    with installation.change() as catalog:
        list_tables.tables(installation.engine, catalog)  # forgets those that were dropped
        allow = partial(
            installation.engine.grant, role, catalog.objects, installation.shared(catalog)
        )
        allow()
        definitions.define_functions(installation, catalog, *relations.model_names(catalog))
        allow()  # for the functions that only a database with a granted role has
