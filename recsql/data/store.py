"""The stored ratings and event log: what loads and single edits both do to them."""

from collections.abc import Iterator
from contextlib import contextmanager

from recsql.engines.base import Engine
from recsql.errors import RecsqlError
from recsql.plans.dialects import Raw
from recsql.plans.plan import Plan, Source, inline, step
from recsql.state import definitions, relations
from recsql.state.catalog import Catalog
from recsql.state.installation import Installation

_SAMPLE = 1000


def require(installation: Installation, catalog: Catalog) -> None:
    if catalog.origin:
        raise RecsqlError(
            f"The ratings are in {'.'.join(catalog.origin.ratings.name)}, which recsql only "
            "reads. Change them there, then fit and write any lists again."
        )
    if not installation.engine.stores_ratings:
        raise RecsqlError("On Spark, recsql stores no ratings. Point it at a table with use().")


def plan(engine: Engine, where: str | None = None) -> Plan:
    """For the files in sql/store/. With `where`, they read only those rows of the two tables."""
    ratings, log = engine.name(["ratings"]), engine.name(["recsql_events"])
    nodes = {
        name: Source(f"(select * from {table} where {where})" if where else table)
        for name, table in (("ratings", ratings), ("event_log", log))
    }
    targets = {"ratings_table": Raw(ratings), "log_table": Raw(log)}
    return Plan(engine.dialect, nodes, targets).bind(unlogged_counts=inline("unlogged_counts"))


def run(engine: Engine, plan: Plan, statement: str) -> None:
    """The statement's inputs must be tables or subqueries."""
    engine.run(plan.body(step(statement)))


def query(plan: Plan, name: str) -> Source:
    return Source(f"({plan.render(name)})")


def has_rows(engine: Engine, plan: Plan, name: str) -> bool:
    return bool(engine.run(f"{plan.render(name, '1')} limit 1").rows)


def merge_pairs(engine: Engine, plan: Plan) -> None:
    """Store many rows of `incoming`. Into an empty table, a plain insert is much quicker."""
    if not engine.sole_writer or has_rows(engine, plan, "ratings"):
        run(engine, plan, "merge_pairs")
        return
    columns = "user_id, item_id, rating, rated_at, quantity"
    rows = plan.render("incoming", columns, "user_id, item_id")
    engine.run(f"insert into {engine.name(['ratings'])} ({columns}) {rows}")


def take_stock(engine: Engine, catalog: Catalog) -> None:
    """Note what the stored rows have come to hold."""
    catalog.stores_events = catalog.stores_events or has_rows(
        engine, plan(engine), "eventful_pairs"
    )


@contextmanager
def reshaping(installation: Installation, catalog: Catalog) -> Iterator[None]:
    """Define the views and functions again if the block changes what they are made from."""

    def shape() -> tuple[object, ...]:
        facts = (catalog.scale, catalog.baskets, catalog.has_events)
        return (*facts, dict(catalog.event_weights), dict(catalog.ids), catalog.epoch)

    before, had_baskets = shape(), catalog.baskets
    yield
    if catalog.baskets != had_baskets:
        definitions.drop_fits(installation, catalog, *relations.models_of(catalog, "cooccurrence"))
    if shape() != before:
        definitions.define(installation, catalog)


def check_range(
    engine: Engine, catalog: Catalog, lowest: float, highest: float
) -> tuple[float, float] | None:
    """Refuse new ratings outside the declared scale or, without one, far from the stored ones.
    Returns bounds within which any rating would pass, if there are some yet."""
    if catalog.scale:
        low, high = catalog.scale
        if outside := [value for value in (lowest, highest) if not low <= value <= high]:
            raise RecsqlError(
                f"A rating of {outside[0]:g} is outside the scale, {low:g} to {high:g}. "
                "Correct it, or load with a --scale that holds every rating."
            )
        return low, high
    everything = plan(engine)
    some = f"(select rating from {engine.name(['ratings'])} limit {_SAMPLE})"
    # What is near a few of the ratings is near all of them, and those few are quick to read.
    for stored in (everything.bind(ratings=Source(some)), everything):
        far = []
        for low, high, lower, upper in engine.run(stored.render("established_range")).rows:
            if not (far := [value for value in (lowest, highest) if not lower <= value <= upper]):
                return lower, upper
            span = f"{low:g} to {high:g}"
    if far:
        raise RecsqlError(
            f"A rating of {far[0]:g} is far outside the stored ones, {span}. Correct it or, if it "
            "is meant, declare the range: load(scale=(low, high)), or `recsql load --scale`."
        )
    return None


def refuse_repeats(engine: Engine, plan: Plan) -> None:
    for user, item, times in engine.run(
        f"select user_id, item_id, count(rating) from {query(plan, 'events').sql} as t "
        "where user_id is not null group by user_id, item_id having count(rating) > 1 limit 1"
    ).rows:
        raise RecsqlError(
            f"User {user} rated item {item} {times} times. Pass --duplicates latest, first or mean."
        )


def count(engine: Engine, catalog: Catalog, name: str) -> int:
    """How many "ratings" or "items" were loaded. The lines of guests count as ratings."""
    if catalog.objects.get(name) != "table":
        return 0
    guests = f"select count(*) from {engine.name(['recsql_events'])} where user_id is null"
    rows = engine.value(f"select count(*) from {engine.name([name])}")
    return int(rows + (engine.value(guests) if name == "ratings" else 0))


def unlisted(engine: Engine, ratings: str) -> int:
    """How many rows of ratings have an item that `items` lacks, once any items are loaded."""
    items = engine.name(["items"])
    if not engine.run(f"select 1 from {items} limit 1").rows:
        return 0
    return int(
        engine.value(
            f"select count(*) from {ratings} as kept "
            f"where not exists (select 1 from {items} as i where i.item_id = kept.item_id)"
        )
    )
