"""Store and remove models under a name."""

import json
import re
from collections.abc import Mapping
from typing import Any

from recsql.errors import RecsqlError
from recsql.models import ALGORITHMS
from recsql.state import definitions, relations, source_tables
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


def store(
    installation: Installation,
    name: str,
    algorithm: str,
    settings: dict[str, Any],
    options: Mapping[str, Any],
) -> None:
    """The same settings again keep the fit, whatever the options of the lists are."""
    settings, rows = source_tables.with_tables(installation, settings)
    declaration = {"algorithm": algorithm, "settings": settings}
    if options:
        declaration["options"] = json.loads(json.dumps(dict(options)))
    if installation.state().catalog.models.get(name) == declaration:
        return
    with source_tables.change(installation, rows) as catalog:
        require_free(catalog, name, algorithm)
        complete, others = ALGORITHMS[algorithm].complete, []
        if name in relations.model_names(catalog):
            old_algorithm, old = relations.declared(catalog, name)
            if (old_algorithm, complete(old)) != (algorithm, complete(settings)):
                others = _leave_fit(installation, catalog, name)
        catalog.models[name] = declaration
        definitions.define_functions(installation, catalog, name, *others)


def _leave_fit(installation: Installation, catalog: Catalog, name: str) -> list[str]:
    """Part a name from its fit. Returns the other names that shared it, which keep it."""
    holder = relations.fit_holder(catalog, name)
    others = [
        other
        for other in relations.same_model(catalog, name)
        if other != name and relations.fit_holder(catalog, other) == holder
    ]
    if not (fit := catalog.fits.get(holder)):
        return []
    if holder == name and not any(other in catalog.models for other in others):
        definitions.drop_fits(installation, catalog, name)
        return others
    for view in fit.views:  # They are made again for the names that stay.
        installation.release(catalog, view)
    fit.views = []
    if holder == name:
        catalog.fits[others[0]] = catalog.fits.pop(name)
    return others


def drop_text(installation: Installation, catalog: Catalog, name: str) -> None:
    model = catalog.texts.pop(name)
    for suffix in ("tfidf", "terms", "tokens") if model.table else ("classify",):
        installation.release(catalog, f"{name}_{suffix}")
    for table in model.tables.values():
        installation.release(catalog, table)


def drop(installation: Installation, name: str) -> None:
    with source_tables.change(installation, {}) as catalog:
        if name in catalog.texts:
            drop_text(installation, catalog, name)
            return
        relations.declared(catalog, name)
        if name in ALGORITHMS:  # Only its fit can go, and the names that shared it lose it too.
            others = relations.same_model(catalog, name)
            definitions.drop_fits(installation, catalog, relations.fit_holder(catalog, name))
        else:
            others = _leave_fit(installation, catalog, name)
        catalog.models.pop(name, None)
        definitions.define_functions(installation, catalog, *dict.fromkeys([name, *others]))
