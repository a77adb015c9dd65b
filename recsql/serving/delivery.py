"""Hand over a job's lists: as a DataFrame, or to a table or file."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

from recsql import ids
from recsql.errors import RecsqlError
from recsql.jobs.runner import Runner
from recsql.models import scoring
from recsql.models.filters import Filters, check_n
from recsql.models.scoring import Scorer
from recsql.serving import batch, visitors
from recsql.serving.handles import Handle
from recsql.state.list_tables import Destination


def rank_all(
    handle: Handle, n: int, users: Any, history: Any, filters: Filters, into: object, to: Any
) -> Any:
    users, given = None if users is None else ids.several(users), None
    if history is not None:
        state = handle.installation.state()
        given = visitors.read(handle.current(state)[1], history, state.catalog.event_weights)
        users = given.users if users is None else users
    needs = {"needs_ratings": history is None, "needs_items": bool(filters.where)}
    destination = _destination(handle, into, to, only=users, **needs)
    return _delivered(handle, destination, batch.rank_all, check_n(n), users, given, filters)


def similar_all(handle: Handle, n: int, filters: Filters, into: object, to: Any) -> Any:
    by_text = handle.look(lambda runner, scorer: scorer.recipe.without_ratings)
    needs = {"needs_ratings": not by_text, "needs_items": by_text or bool(filters.where)}
    destination = _destination(handle, into, to, key="item_id", **needs)
    return _delivered(handle, destination, batch.similar_all, check_n(n), filters)


def _destination(handle: Handle, into: object, to: Any, **options: Any) -> Destination | None:
    if to is None:
        return None if into is None else Destination(handle.installation, into, **options)
    from recsql.state.remote_tables import RemoteDestination

    return RemoteDestination(handle.installation, into, to, **options)


def _delivered(
    handle: Handle,
    destination: Destination | None,
    make: Callable[..., AbstractContextManager[batch.Lists]],
    *arguments: Any,
) -> Any:
    def run(runner: Runner, scorer: Scorer) -> Any:
        with make(runner, scorer, *arguments) as lists:
            if destination is None:
                return lists.frame(runner, scorer)
            if lists.strangers:
                stranger = next(iter(lists.strangers.values()))
                raise RecsqlError(f"User {stranger!r} does not fit the stored type of user_id.")
            types = scoring.column_types(scorer)
            types = {column: types[column] for column in lists.columns}
            return destination.write(lists.rows(), types, scorer.name)

    return handle.answer(run)
