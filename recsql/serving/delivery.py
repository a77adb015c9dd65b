"""Hand over a job's lists: as a DataFrame, or to a table or file."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from recsql import ids
from recsql.checks import check_number
from recsql.errors import RecsqlError
from recsql.jobs.runner import Runner
from recsql.lists.options import ListOptions, check_n
from recsql.models import scoring
from recsql.models.scoring import Scorer
from recsql.serving import batch, visitors
from recsql.serving.handles import Handle
from recsql.state.list_tables import Destination, History

CONTROL = "control"
"""What the column `model` says for the users in the control group."""
_CONTROL_MODEL = "trending"


def rank_all(
    handle: Handle,
    n: int,
    users: Any,
    history: Any,
    list_options: ListOptions,
    into: object,
    to: Any,
    *,
    keep_history: bool = False,
    history_days: float | None = None,
    control: float | None = None,
) -> Any:
    """`history` holds visitors' rows. It has nothing to do with `keep_history`, which keeps
    past runs."""
    n, share = check_n(n), _control_share(handle, control)
    users, given = None if users is None else ids.several(users), None
    if history is not None:
        state = handle.installation.state()
        given = visitors.read(handle.current(state)[1], history, state.catalog.event_weights)
        users = given.users if users is None else users
    destination = _destination(
        handle,
        into,
        to,
        only=users,
        needs_ratings=history is None,
        needs_items="where" in list_options,
        history=_past_runs(into, keep_history, history_days),
    )

    def run(runner: Runner, scorer: Scorer) -> Any:
        with batch.rank_all(runner, scorer, n, users, given, list_options) as lists:
            if not share:
                return _hand_over(runner, scorer, lists, destination)
            control_runner, trending = Handle(handle.installation, _CONTROL_MODEL).current(
                handle.installation.state()
            )
            trending = replace(trending, list_options=scorer.list_options)
            with batch.rank_all(control_runner, trending, n, users, given, list_options) as plain:
                groups = {
                    scorer.name: _group(lists, share, in_control=False),
                    CONTROL: _group(plain, share, in_control=True),
                }
                if destination is None:
                    return _labelled_frame(runner, scorer, groups)
                return _write(scorer, groups, destination)

    return handle.answer(run)


def similar_all(handle: Handle, n: int, list_options: ListOptions, into: object, to: Any) -> Any:
    by_text = handle.look(lambda runner, scorer: scorer.recipe.without_ratings)
    needs = {"needs_ratings": not by_text, "needs_items": by_text or "where" in list_options}
    destination = _destination(handle, into, to, key="item_id", **needs)
    n = check_n(n)

    def run(runner: Runner, scorer: Scorer) -> Any:
        with batch.similar_all(runner, scorer, n, list_options) as lists:
            return _hand_over(runner, scorer, lists, destination)

    return handle.answer(run)


def _control_share(handle: Handle, control: float | None) -> float:
    share: float = 0 if control is None else check_number("control", control, float, 0, 1)
    if share == 1:
        raise RecsqlError("control=1 would leave the model no users. Give a share such as 0.1.")
    if share and handle.name == CONTROL:
        raise RecsqlError(
            f"A model named {CONTROL} could not be told from the control group. Rename it."
        )
    return share


def _past_runs(into: object, keep_history: bool, days: float | None) -> History | None:
    if days is not None and not keep_history:
        raise RecsqlError("history_days goes with keep_history=True (--keep-history).")
    if not keep_history:
        return None
    if into is None:
        raise RecsqlError("keep_history needs into= (--into), the table to keep a history of.")
    return History(None if days is None else check_number("history_days", days, float, 1, 36_500))


def _destination(handle: Handle, into: object, to: Any, **options: Any) -> Destination | None:
    if to is None:
        return None if into is None else Destination(handle.installation, into, **options)
    from recsql.state.remote_tables import RemoteDestination

    return RemoteDestination(handle.installation, into, to, **options)


def _group(lists: batch.Lists, share: float, *, in_control: bool) -> batch.Lists:
    """The lists of the control group's users, or those of all others."""
    _refuse_strangers(lists)
    plan = lists.plan.through("titled", "experiment_group")
    return replace(lists, plan=plan.set(control=share, in_control=in_control))


def _hand_over(
    runner: Runner, scorer: Scorer, lists: batch.Lists, destination: Destination | None
) -> Any:
    if destination is None:
        return lists.frame(runner, scorer)
    _refuse_strangers(lists)
    return _write(scorer, {scorer.name: lists}, destination)


def _labelled_frame(
    runner: Runner, scorer: Scorer, groups: Mapping[str, batch.Lists]
) -> pd.DataFrame:
    frames = [lists.frame(runner, scorer).assign(model=model) for model, lists in groups.items()]
    return pd.concat(frames).sort_values(["user_id", "rank"], ignore_index=True)


def _write(scorer: Scorer, groups: Mapping[str, batch.Lists], destination: Destination) -> int:
    types = scoring.column_types(scorer)
    types = {column: types[column] for column in groups[scorer.name].columns}
    return destination.write({model: lists.rows() for model, lists in groups.items()}, types)


def _refuse_strangers(lists: batch.Lists) -> None:
    """Inside a job, an id that does not fit the stored type is replaced by a made-up one."""
    if lists.strangers:
        stranger = next(iter(lists.strangers.values()))
        raise RecsqlError(f"User {stranger!r} does not fit the stored type of user_id.")
