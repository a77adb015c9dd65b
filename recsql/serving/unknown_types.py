"""Name the types of event that have appeared in the table behind `use` since it was chosen."""

from recsql.errors import advise
from recsql.plans.plan import step
from recsql.state import relations
from recsql.state.installation import Installation

_SHOWN = 8


def find(installation: Installation) -> list[str]:
    """The types without a weight. A load refuses those, so only the user's own table has any."""
    state = installation.state()
    known = relations.source_weights(state.catalog)
    if not known:
        return []
    types = step("select distinct event from typed_rows where event is not null")
    rows = installation.engine.run(state.data.bind(types=types).render("types")).rows
    return sorted(name for (name,) in rows if name not in known)


def describe(names: list[str]) -> str:
    shown = ", ".join(map(repr, names[:_SHOWN]))
    if len(names) > _SHOWN:
        shown += f" and {len(names) - _SHOWN:,} more"
    return (
        f"Events of type {shown} have no weight, so they only mark an item as seen. To count "
        "them, run use again, with --event-weights (event_weights=) for any that it asks about."
    )


def warn(installation: Installation) -> None:
    if names := find(installation):
        advise(describe(names))
