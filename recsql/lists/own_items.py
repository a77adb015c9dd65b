"""Which of a user's own items a list leaves out."""

from collections.abc import Iterable

from recsql.errors import RecsqlError
from recsql.lists.options import ListOptions
from recsql.lists.rules import Argument
from recsql.models.declaration import Data
from recsql.models.scoring import Scorer
from recsql.plans.plan import Plan, Source, Step, step

_NOTHING = step("select user_id, item_id from history limit 0")


def includes_rated(scorer: Scorer, options: ListOptions) -> bool:
    """A limit on repeats lets them in, unless the types of event say which."""
    options = options.over(scorer)
    is_limited = "max_repeats" in options and "exclude_events" not in options
    included: bool = options.get("include_rated", scorer.algorithm.repeats or is_limited)
    return included


def meant_events(names: Iterable[object], facts: Data) -> list[str]:
    """The types of event that a caller's names stand for, as the data spells them."""
    types: set[str] = set()
    for name in names:
        if not (meant := facts.event_meanings.get(str(name).strip().lower())):
            raise RecsqlError(
                f"There is no event of type {name!r}. "
                f"The types in the data: {', '.join(facts.action_phrases) or 'none'}."
            )
        types.update(meant)
    return sorted(types)


def event_rows(names: Iterable[object], facts: Data) -> Source:
    rows = [(event,) for event in meant_events(names, facts)]
    return Source(facts.dialect.values({"event": "varchar"}, rows))


def bind_known(scorer: Scorer, plan: Plan, options: ListOptions) -> Plan:
    """Binds `known`, the pairs that the lists leave out, and sets the purpose of the lists."""
    included = includes_rated(scorer, options)
    if (events := options.over(scorer).get("exclude_events")) is not None:
        barring = events.rows if isinstance(events, Argument) else event_rows(events, scorer.facts)
        known = Step("known_by_event", values={"include_rated": included})
        return plan.set(purpose="repeats").bind(known=known, barring=barring)
    return plan.set(purpose="repeats").bind(known=_NOTHING) if included else plan
