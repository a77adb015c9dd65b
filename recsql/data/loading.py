"""Store a load of ratings, in one transaction."""

from typing import TYPE_CHECKING

from recsql import ids
from recsql.data import id_types
from recsql.data.reports import LoadReport
from recsql.engines.base import Engine
from recsql.errors import RecsqlError
from recsql.jobs.job import Job
from recsql.plans.plan import Plan, Source
from recsql.state import definitions, relations
from recsql.state.catalog import Catalog
from recsql.state.installation import Installation

if TYPE_CHECKING:
    from recsql.reading import Ratings

COLUMNS = "user_id, item_id, rating, rated_at, quantity"
_SAME_PAIR = "kept.user_id = incoming.user_id and kept.item_id = incoming.item_id"
_MAX_SPREAD = 21
# When a stored rating gives way to a loaded one. Without both times, the load is the later.
_WINS = {
    "latest": "coalesce(incoming.rated_at >= kept.rated_at, true)",
    "first": "coalesce(incoming.rated_at < kept.rated_at, false)",
    "mean": "true",
    "error": "true",
}


def require_store(installation: Installation, catalog: Catalog) -> None:
    if catalog.origin:
        raise RecsqlError(
            f"The ratings are in {'.'.join(catalog.origin.ratings.name)}, which recsql only "
            "reads. Change them there, then fit and write any lists again."
        )
    if not installation.engine.transactional:
        raise RecsqlError("On Spark, recsql stores no ratings. Point it at a table with use().")


def load(
    installation: Installation,
    read: "Ratings",
    duplicates: str,
    scale: list[float] | None,
    replace: bool,
) -> LoadReport:
    import pyarrow as pa

    engine = installation.engine
    rows = read.rows.append_column("seq", pa.arange(0, read.rows.num_rows))
    text_columns = [c for c in ("user_id", "item_id") if not pa.types.is_integer(rows[c].type)]
    baskets = rows["basket_id"].null_count < len(rows)
    timed = rows["rated_at"].null_count < len(rows)
    with engine.exclusive(), Job(engine, installation.progress) as job:
        before = installation.state().catalog
        require_store(installation, before)
        types = {
            c: "varchar" if c in text_columns else ids.SQL_TYPES[k] for c, k in before.ids.items()
        }
        casts = ", ".join(f"cast({c} as {engine.dialect.type(t)}) as {c}" for c, t in types.items())
        others = "rating, rated_at, quantity, basket_id, seq"
        events = Source(f"(select {casts}, {others} from {job.stage(rows).sql} as t)")
        plan = _resolve(job, Plan(engine.dialect, {"events": events}), duplicates)
        with installation.change() as catalog:
            if replace:
                _empty(installation, catalog)
            widened = id_types.widen(installation, catalog, text_columns)
            shape = (catalog.scale, catalog.baskets, catalog.has_events)
            catalog.scale, catalog.baskets = scale or catalog.scale, baskets or catalog.baskets
            _prune_log(installation)
            counts = _merge(installation, plan, duplicates, len(rows))
            if baskets or (read.implicit and timed):
                _log(installation, plan)
                catalog.stores_events = True
            catalog.stores_times |= timed
            _check_scale(installation, catalog)
            if replace:
                id_types.narrow(installation, catalog, before.ids.keys() - text_columns)
            if catalog.baskets != shape[1]:
                by_basket = relations.models_of(catalog, "cooccurrence")
                definitions.drop_fits(installation, catalog, *by_basket)
            if replace or shape != (catalog.scale, catalog.baskets, catalog.has_events):
                definitions.define(installation, catalog)
            engine.analyze(engine.name(["ratings"]))
            unfitted = sorted(before.fits.keys() - catalog.fits.keys())
            return _report(installation, plan, read, counts, widened, unfitted)


def _resolve(job: Job, plan: Plan, duplicates: str) -> Plan:
    """Binds `ratings` to a scratch table with one row per user and item of the load."""
    plan = plan.bind(relations.resolved(duplicates))
    events = plan.reference("events")
    if duplicates == "error":
        refuse_repeats(job.engine, events)
    repeated = f"select 1 from {events} as t group by user_id, item_id having count(*) > 1 limit 1"
    if job.engine.run(repeated).rows:
        return job.materialize(plan, "ratings")
    return plan.bind(ratings="events")


def refuse_repeats(engine: Engine, events: str) -> None:
    for user, item, times in engine.run(
        f"select user_id, item_id, count(rating) from {events} as t "
        "group by user_id, item_id having count(rating) > 1 limit 1"
    ).rows:
        raise RecsqlError(
            f"User {user} rated item {item} {times} times. Pass --duplicates latest, first or mean."
        )


def _empty(installation: Installation, catalog: Catalog) -> None:
    for table in ("ratings", "recsql_events"):
        installation.engine.run(f"delete from {installation.engine.name([table])}")
    definitions.drop_all_fits(installation, catalog)
    catalog.scale, catalog.baskets = None, False


def _merge(installation: Installation, plan: Plan, duplicates: str, n_rows: int) -> dict[str, int]:
    """An interaction never erases a rating, nor a rating a count."""
    engine = installation.engine
    table, loaded = engine.name(["ratings"]), plan.reference("ratings")
    wins = f"(incoming.rating is not null and (kept.rating is null or {_WINS[duplicates]}))"
    pairs, stored, outdated = engine.run(
        f"select count(*), count(kept.user_id), count(*) filter (where kept.rating is not null "
        f"and incoming.rating is not null and not {wins}) "
        f"from {loaded} as incoming left join {table} as kept on {_SAME_PAIR}"
    ).rows[0]
    # On PostgreSQL a `rate` may add one of these pairs at any moment.
    conflict = (
        f"on conflict (user_id, item_id) do update set "
        f"rating = case when {wins} then incoming.rating else kept.rating end, "
        f"rated_at = case when {wins} then incoming.rated_at when kept.rating is not null then "
        "kept.rated_at else greatest(incoming.rated_at, kept.rated_at) end, "
        "quantity = coalesce(incoming.quantity, kept.quantity)"
    ).replace("incoming.", "excluded.")
    engine.run(
        f"insert into {table} as kept ({COLUMNS}) select {COLUMNS} from {loaded} as t "
        f"order by user_id, item_id {conflict if stored or not engine.sole_writer else ''}"
    )
    return {
        "added": pairs - stored,
        "updated": stored - outdated,
        "older": outdated,
        "repeats": n_rows - pairs,
    }


def _prune_log(installation: Installation) -> None:
    """Drop the events of rows that plain SQL deleted, before a load can bring those rows back."""
    engine = installation.engine
    engine.run(
        f"delete from {engine.name(['recsql_events'])} as incoming where not exists "
        f"(select 1 from {engine.name(['ratings'])} as kept where {_SAME_PAIR})"
    )


def _log(installation: Installation, plan: Plan) -> None:
    """Keep each basket line or timed interaction, so that counts add up over loads and a file
    loaded again replaces its own lines."""
    engine = installation.engine
    log, events = engine.name(["recsql_events"]), plan.reference("events")
    keys = "user_id, item_id, basket_id, rated_at"
    engine.run(
        f"delete from {log} as kept using {events} as incoming where {_SAME_PAIR} "
        "and coalesce(kept.basket_id = incoming.basket_id, "
        "kept.rated_at is not distinct from incoming.rated_at)"
    )
    engine.run(
        f"insert into {log} ({keys}, quantity) "
        f"select {keys}, sum(quantity) from {events} as t group by {keys}"
    )
    engine.analyze(log)
    engine.run(
        f"update {engine.name(['ratings'])} as kept set quantity = incoming.quantity from ("
        f"select user_id, item_id, sum(quantity) as quantity from {log} "
        f"where (user_id, item_id) in (select user_id, item_id from {events} as t) "
        "group by user_id, item_id) as incoming "
        f"where {_SAME_PAIR} and kept.quantity is distinct from incoming.quantity"
    )


def _check_scale(installation: Installation, catalog: Catalog) -> None:
    if catalog.scale:
        engine, (low, high) = installation.engine, catalog.scale
        outside = engine.value(
            f"select rating from {engine.name(['ratings'])} "
            f"where rating not between {low!r} and {high!r} limit 1"
        )
        if outside is not None:
            raise RecsqlError(
                f"A rating of {outside:g} is outside the scale, {low:g} to {high:g}. "
                "Pass --scale with a range that holds every rating."
            )


def _report(
    installation: Installation,
    plan: Plan,
    read: "Ratings",
    counts: dict[str, int],
    widened: list[str],
    unfitted: list[str],
) -> LoadReport:
    engine, loaded = installation.engine, plan.reference("ratings")
    users, items, lowest, highest, interactions = engine.run(
        "select count(distinct user_id), count(distinct item_id), min(rating), max(rating), "
        f"count(*) - count(rating) from {loaded} as t"
    ).rows[0]
    spread = engine.run(
        f"select rating, count(*) from {loaded} as t where rating is not null "
        f"group by rating order by rating limit {_MAX_SPREAD + 1}"
    ).rows
    return LoadReport(
        added=counts["added"],
        replaced=counts["updated"] + (0 if read.implicit else counts["repeats"]),
        merged=counts["repeats"] if read.implicit else 0,
        reasons=read.skipped
        | ({"outranked by the stored rating": counts["older"]} if counts["older"] else {}),
        users=users,
        items=items,
        interactions=interactions,
        range=None if lowest is None else (lowest, highest),
        spread=dict(spread) if len(spread) <= _MAX_SPREAD else {},
        columns=read.columns,
        unlisted=unlisted(installation),
        widened=widened,
        unfitted=unfitted,
    )


def unlisted(installation: Installation, ratings: str | None = None) -> int:
    """How many rows of ratings have an item that `items` lacks, once any items are loaded."""
    engine = installation.engine
    items = engine.name(["items"])
    if not engine.run(f"select 1 from {items} limit 1").rows:
        return 0
    return int(
        engine.value(
            f"select count(*) from {ratings or engine.name(['ratings'])} as kept "
            f"where not exists (select 1 from {items} as i where i.item_id = kept.item_id)"
        )
    )
