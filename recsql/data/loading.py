"""Store a load of ratings, in one transaction."""

import os
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from recsql import ids
from recsql.data import counting, id_types, reports, store
from recsql.data.reports import LoadReport
from recsql.errors import RecsqlError
from recsql.jobs.job import Job
from recsql.plans.plan import Plan, Source, step
from recsql.state import definitions, event_types, relations
from recsql.state.catalog import Catalog
from recsql.state.installation import Installation

if TYPE_CHECKING:
    import pyarrow as pa

    from recsql.reading import Ratings

_PAIRS = step("select * from events where user_id is not null")
_RATINGS = step(
    "select user_id, item_id, rating, rated_at, cast(null as double) as quantity "
    "from pairs where rating is not null"
)


@dataclass(frozen=True)
class Rules:
    """The options that say how a load is merged with the stored rows. `label` names its source."""

    duplicates: str = "latest"
    counts: str | None = None
    scale: list[float] | None = None
    event_weights: dict[str, float] = field(default_factory=dict)
    replace: bool = False
    label: str = ""


def label(source: object) -> str:
    """The paths of a load's files. They tell two loads with equal rows apart."""
    paths = source if isinstance(source, list | tuple) else [source]
    return " ".join(os.path.realpath(p) for p in paths if isinstance(p, str | os.PathLike))


def configure(installation: Installation, rules: Rules, *, has_options: bool) -> LoadReport:
    """Handle a load that names no source, which only sets the scale and the event weights."""
    if has_options or rules.replace or not (rules.scale or rules.event_weights):
        raise RecsqlError("Name a file or table to load. Only scale and event_weights need none.")
    with installation.change() as catalog, store.reshaping(installation, catalog):
        catalog.event_weights |= rules.event_weights
        _declare_scale(installation, catalog, rules.scale)
    return LoadReport(event_weights=catalog.event_weights, scale=catalog.scale)


def load(installation: Installation, read: "Ratings", rules: Rules) -> LoadReport:
    import pyarrow as pa

    engine, rows = installation.engine, read.rows
    text_columns = [c for c in ("user_id", "item_id") if not pa.types.is_integer(rows[c].type)]
    with engine.exclusive(), Job(engine, installation.progress) as job:
        before = installation.state().catalog
        store.require(installation, before)
        types = rows["event"].unique().drop_null().to_pylist()
        weights = event_types.weigh(types, before.event_weights | rules.event_weights)
        kinds = {
            c: ids.SQL_TYPES["text" if c in text_columns else k] for c, k in before.ids.items()
        }
        loaded = _loaded(job, rows, kinds, weights)
        loaded = _resolved(job, loaded, rules.duplicates)
        # A source without a column of times is newer than whatever is stored.
        loaded = loaded.set(undated_is_latest="time" not in read.columns)
        report = reports.of_pairs(engine, loaded)
        with installation.change() as catalog, store.reshaping(installation, catalog):
            if rules.replace:
                _empty(installation, catalog)
            if report.range and not rules.scale:
                store.check_range(engine, catalog, *report.range)
            widened = id_types.widen(installation, catalog, text_columns)
            catalog.event_weights |= rules.event_weights | weights
            catalog.baskets |= rows["basket_id"].null_count < len(rows)
            report = _merge(job, catalog, loaded, read, rules, report)
            _declare_scale(installation, catalog, rules.scale)
            if rules.replace:
                id_types.narrow(installation, catalog, before.ids.keys() - text_columns)
            engine.analyze(engine.name(["ratings"]))
            store.take_stock(engine, catalog)
            return replace(
                report,
                columns=reports.reported_columns(read.columns, implicit=read.implicit),
                left_out=read.left_out,
                notes=[*read.notes, *report.notes, *reports.warnings(engine, report)],
                event_weights=weights,
                unlisted=store.unlisted(engine, engine.name(["ratings"])),
                widened=widened,
                unfitted=sorted(before.fits.keys() - catalog.fits.keys()),
            )


def _loaded(job: Job, rows: "pa.Table", types: dict[str, str], weights: dict[str, float]) -> Plan:
    """Copy the rows into the database, and return a plan that binds `events` to the usable ones."""
    import pyarrow as pa

    engine = job.engine
    staged = job.stage(rows.append_column("seq", pa.arange(0, len(rows)))).sql
    nodes = relations.usable(Source(f"({engine.typed(staged, types)})"), typed=bool(weights))
    nodes |= {"event_weights": relations.weights(weights, engine.dialect)}
    return store.plan(engine).bind(nodes, events="usable_events")


def _resolved(job: Job, plan: Plan, duplicates: str) -> Plan:
    """Binds `pairs` to one row per user and item of the load."""
    if duplicates == "error":
        store.refuse_repeats(job.engine, plan)
    plan = plan.set(duplicates=duplicates)
    repeats = step("select 1 as one from events group by user_id, item_id having count(*) > 1")
    if not store.has_rows(job.engine, plan.bind(repeats=repeats), "repeats"):
        return plan.bind(pairs=_PAIRS)
    return plan.bind(pairs=job.table(plan.bind(relations.resolved(duplicates)).render("ratings")))


def _empty(installation: Installation, catalog: Catalog) -> None:
    """Delete the stored rows and fits. The weights of event types are settings, so they stay."""
    for table in ("ratings", "recsql_events"):
        installation.engine.run(f"delete from {installation.engine.name([table])}")
    definitions.drop_all_fits(installation, catalog)
    catalog.scale, catalog.load_digests = None, []
    catalog.baskets = catalog.stores_events = False


def _merge(
    job: Job, catalog: Catalog, plan: Plan, read: "Ratings", rules: Rules, report: LoadReport
) -> LoadReport:
    engine, rows = job.engine, read.rows
    store.run(engine, plan, "prune_log")
    totals = plan.bind(incoming="pairs").render("merge_totals")
    pairs, stored, outranked = engine.run(totals).rows[0]
    counted = counting.Counted()
    if any(rows[column].null_count < len(rows) for column in ("quantity", "basket_id", "event")):
        # In a file of ratings, a row without a rating only marks the item as seen. Loading it a
        # second time must not count as a second interaction.
        marks = not read.implicit and rows["event"].null_count == len(rows)
        counts = rules.counts or ("replace" if marks else None)
        counted = counting.merge(engine, catalog, plan, counts, rules.label)
    if report.range:
        ratings = store.query(plan.bind(incoming=_RATINGS), "incoming")
        store.merge_pairs(engine, plan.bind(incoming=ratings))
    repeats = len(rows) - rows["user_id"].null_count - pairs
    kept = engine.run(totals).rows[0][1] if report.returns else pairs
    return replace(
        report,
        added=max(kept - stored, 0) + counted.guest_lines,
        replaced=stored - outranked + (0 if read.implicit else repeats),
        merged=repeats if read.implicit else 0,
        reasons=read.skipped | ({"outranked by the stored rating": outranked} if outranked else {}),
        notes=["These rows were loaded before, so no count grew."] if counted.repeated else [],
    )


def _declare_scale(installation: Installation, catalog: Catalog, scale: list[float] | None) -> None:
    if scale:
        catalog.scale, engine = scale, installation.engine
        ends = installation.data(catalog).render("ratings", "min(rating), max(rating)")
        if None not in (found := engine.run(ends).rows[0]):
            store.check_range(engine, catalog, *found)
