"""Store and remove models under a name."""

import re
from typing import Any

from recsql.errors import RecsqlError
from recsql.models import ALGORITHMS
from recsql.state import definitions, relations
from recsql.state.catalog import Catalog
from recsql.state.installation import Installation


def check_name(name: object) -> str:
    """A name becomes part of SQL function names, so it is kept plain."""
    if not isinstance(name, str) or not re.fullmatch(
        r"(?!recsql)[a-z][a-z0-9_]{0,29}", name.lower()
    ):
        raise RecsqlError(
            f"{name!r} cannot be a name. Use up to 30 letters, digits and underscores, starting "
            "with a letter and not with recsql."
        )
    return name.lower()


def require_free(catalog: Catalog, name: str, algorithm: str) -> None:
    if name in ALGORITHMS and name != algorithm:
        raise RecsqlError(f"{name} is a built-in model. Choose another name for this {algorithm}.")
    if name in catalog.texts:
        raise RecsqlError(f"{name} is in use. Choose another name, or drop it with drop_model.")


def store(installation: Installation, name: str, algorithm: str, settings: dict[str, Any]) -> None:
    """The same settings again change nothing, and keep the fit."""
    declaration = {"algorithm": algorithm, "settings": settings}
    if installation.state().catalog.models.get(name) == declaration:
        return
    with installation.change() as catalog:
        require_free(catalog, name, algorithm)
        complete = ALGORITHMS[algorithm].complete
        if name in catalog.fits:
            old_algorithm, old = relations.declared(catalog, name)
            if (old_algorithm, complete(old)) != (algorithm, complete(settings)):
                definitions.drop_fits(installation, catalog, name)
        catalog.models[name] = declaration
        definitions.define_functions(installation, catalog, name)


def drop_text(installation: Installation, catalog: Catalog, name: str) -> None:
    model = catalog.texts.pop(name)
    for suffix in ("tfidf", "terms", "tokens") if model.table else ("classify",):
        installation.release(catalog, f"{name}_{suffix}")
    for table in model.tables.values():
        installation.release(catalog, table)


def drop(installation: Installation, name: str) -> None:
    with installation.change() as catalog:
        if name in catalog.texts:
            drop_text(installation, catalog, name)
            return
        relations.declared(catalog, name)
        definitions.drop_fits(installation, catalog, name)
        catalog.models.pop(name, None)
        definitions.define_functions(installation, catalog, name)
