"""The parameters of stored functions, and the relations that their arguments make."""

from collections.abc import Sequence

from recsql import ids
from recsql.engines.base import Engine, Parameter
from recsql.models.scoring import Scorer
from recsql.plans.dialects import Raw
from recsql.plans.plan import Nodes, Source, Step, step

CTE = "_arguments"


def parameters(scorer: Scorer) -> dict[str, Parameter]:
    user, item = ("uuid_id" if scorer.ids[c] == "uuid" else "id" for c in ("user_id", "item_id"))
    items = f"{ids.SQL_TYPES[scorer.ids['item_id']]}[]"
    declared = [
        Parameter("user", user, usual_type=ids.SQL_TYPES[scorer.ids["user_id"]]),
        Parameter("item", item, usual_type=ids.SQL_TYPES[scorer.ids["item_id"]]),
        Parameter("for_user", user, "null"),
        Parameter("n", "bigint", "10"),
        Parameter("items", items),
        Parameter("ratings", "double[]", "null"),
        Parameter("candidates", items, "null"),
        Parameter("exclude", items, "null"),
        Parameter("matching", items, "null"),
        Parameter("include_rated", "boolean", "null"),
        Parameter("exclude_events", "varchar[]", "null"),
        Parameter("min_ratings", "bigint"),
    ]
    return {parameter.name: parameter for parameter in declared}


def read_once(engine: Engine, names: Sequence[str], null: Sequence[str] = ()) -> Step:
    """The one row of a function's arguments. DuckDB pastes an argument in wherever it is named,
    where it could be mistaken for a column, so it is named only here. One that is sure to be
    `null` is not named at all."""
    values = {name: Raw(engine.parameter(place, name)) for place, name in enumerate(names, 1)}
    values |= dict.fromkeys(null, Raw("null"))
    return Step("select " + ", ".join(f":{name} as recsql_{name}" for name in names), values=values)


def value(name: str) -> Raw:
    return Raw(f"(select recsql_{name} from {CTE})")


def is_null(name: str) -> Raw:
    return Raw(f"(select recsql_{name} is null from {CTE})")


def nobody(scorer: Scorer) -> Raw:
    """The id that stands in for a null or impossible user, who is treated as a visitor."""
    kind = scorer.ids["user_id"]
    return Raw(scorer.data.dialect.cast(ids.stranger(kind), ids.SQL_TYPES[kind]))


def relations(scorer: Scorer, user: str = "user") -> Nodes:
    """`user` is the parameter that names the user."""
    user = f"coalesce({scorer.ids['user_id']}_id(recsql_{user}), :nobody) as user_id"
    item = f"{scorer.ids['item_id']}_id(recsql_item) as item_id"
    element = f"{scorer.ids['item_id']}_id(element)"
    visitor = {"nobody": nobody(scorer)}
    meanings = [
        (name, event) for name, events in scorer.facts.event_meanings.items() for event in events
    ]
    nodes: Nodes = {
        "arguments": Source(CTE),
        "request": Step(f"select {user} from arguments", values=visitor),
        "visitor": Step("select :nobody as user_id", values=visitor),
        "asked_pair": Step(f"select {user}, {item} from arguments", values=visitor),
        "asked_item": step(f"select {item} from arguments"),
        "own_events": step(
            "select * from user_events where user_id = (select user_id from request)"
        ),
        "elements": step(f"select {element} as item_id, value, turn from array_elements"),
        "supplied": "array_history",
        "event_names": step(
            "select unnest(cast(recsql_exclude_events as varchar[])) as event from arguments"
        ),
        "meanings": Source(
            scorer.data.dialect.values({"name": "varchar", "event": "varchar"}, meanings)
        ),
    }
    for array in ("candidates", "exclude", "matching", "items"):
        nodes[f"{array}_texts"] = step(
            f"select unnest(cast(recsql_{array} as varchar[])) as element from arguments "
            f"where recsql_{array} is not null"
        )
        nodes[f"{array}_ids"] = step(
            f"select distinct {element} as item_id from texts where {element} is not null",
            texts=f"{array}_texts",
        )
    return nodes


def either_history() -> Nodes:
    """The history in the arrays or, where they are null, the user's stored one."""
    either = (
        "select * from stored_history where :is_stored union all select * from supplied_history"
    )
    return {
        "stored_history": step("history"),
        "history": Step(either, values={"is_stored": is_null("items")}),
    }
