"""The query behind the view `recsql_status`, which has a row for each fitted model."""

from datetime import UTC, datetime

from recsql.models import own_sources
from recsql.plans.plan import Plan, Source, Step, literal_rows, step, union
from recsql.state import relations
from recsql.state.catalog import Catalog
from recsql.state.relations import Namer

VIEW = "recsql_status"
#: On an engine with roles, the view reads this function, so that a granted role may too.
FUNCTION = "recsql_status_of"
COLUMNS = {"model": "varchar", "fitted_at": "timestamp", "new_rows": "bigint", "stale": "boolean"}
_NOTHING_WATCHED = step("select 0 as hashed limit 0")


def query(catalog: Catalog, data: Plan, table: Namer) -> str:
    """`data` is the data plan, and `table` spells a fitted table's name as that plan would."""
    plan, rows = data, []
    for name in relations.model_names(catalog):
        if not (fit := relations.fit_of(catalog, name)):
            continue
        scorer = relations.scorer(catalog, data, name, *relations.declared(catalog, name))
        # A view that read a source of the user's would fail for all models once that had gone.
        is_watched = all("held" in source for source in own_sources.sources_in(scorer.settings))
        values = {
            "model": name,
            "fitted_at": datetime.fromisoformat(fit.fitted_at).astimezone(UTC).replace(tzinfo=None),
            "fitted_hash": fit.watched.replace("None", "") if is_watched else "",
            "is_outdated": fit.rebuild or fit.digest != scorer.digest,
        }
        own = scorer.live.bind(
            fitted_fingerprints=Source(table([fit.tables["fingerprints"]])),
            watched=(scorer.recipe.watch if is_watched else None) or _NOTHING_WATCHED,
            fit_health=Step("fit_health", values=values),
        )
        plan = plan.nest(name, own, "fit_health")
        rows.append(f"{name}/fit_health")
    every_fit = union(rows) if rows else literal_rows(COLUMNS, [], data.dialect)
    return plan.bind(every_fit=every_fit).render("every_fit")
