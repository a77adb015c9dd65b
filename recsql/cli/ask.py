"""Commands that ask a model. Single answers skip pandas, which takes longer to import."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from recsql import DEFAULT_PREDICTOR, DEFAULT_RANKER, Model, RecsqlError, Rows, targets
from recsql.cli import common
from recsql.cli.output import note, rows_of, say, show

_asking = common.together(
    common.database_options, common.model_options, common.format_option, common.file_options
)
_n = click.option("-n", "--n", type=int, default=10, show_default=True, help="Items per list.")
_CALLS = click.Choice(["predict", "rank", "similar"])
_history = click.option(
    "--history", multiple=True, help="A visitor's items, with or without ratings: 50=5,181=4."
)
_writing = common.together(
    click.option("--into", help="A table or .parquet file to write the lists to."),
    click.option("--to", help="The URL of another database, which holds the table --into."),
)


def _parse_history(values: tuple[str, ...]) -> dict[str, str | None] | None:
    entries = (entry.rpartition("=") for entry in common.split_list(values))
    parsed = {item if sign else last: last if sign else None for item, sign, last in entries}
    return parsed if values else None


def _note_unknown(model: Model, **ids: Any) -> None:
    for noun, value in ids.items():
        if not model.knows(**{noun: value}):
            note(f"Note: {noun} {value} is unknown: there are no ratings for that id.")


def _deliver(lists: Any, into: str | None, form: str | None) -> None:
    if into:
        note(f"Wrote {lists:,} rows to {into}.")
    else:
        show(rows_of(lists), form)


@click.command()
@click.option("--user", help="The user to recommend for.")
@_n
@_history
@click.option("--all", "everyone", is_flag=True, help="Lists for every user.")
@click.option("--users", multiple=True, help="Lists for these users: 1,2,3.")
@_writing
@common.flag("--keep-history", "With --into: also append the run to <into>_history.")
@click.option("--history-days", type=float, help="With --keep-history: delete older runs.")
@click.option("--control", type=float, help="The share of users who get trending instead: 0.1.")
@common.list_options("rank")
@_asking
def rank(
    user: str | None,
    n: int,
    history: tuple[str, ...],
    everyone: bool,
    users: tuple[str, ...],
    into: str | None,
    to: str | None,
    form: str | None,
    **options: Any,
) -> None:
    """Recommend items to a user or, without one, a visitor.

    With --all or --users, --history is a file of visitors' ratings or events.
    """
    many, filters = everyone or bool(users), common.filters(options)
    if runs := common.given(options, ("keep_history", "history_days", "control")):
        if not many:
            raise RecsqlError(f"--{next(iter(runs)).replace('_', '-')} needs --all or --users.")
        filters |= runs
    if many and user is not None:
        raise RecsqlError("Say whose list you want: one of --user 42, --users 1,2,3 and --all.")
    if (into or to) and not many:
        raise RecsqlError("--into needs --all or --users.")
    if many and history and not Path(history[0]).exists():
        raise RecsqlError("With --all or --users, --history is a file of users, items and ratings.")
    with common.opened(options, write=targets.lists_are_stored(into, to)) as db:
        model = common.chosen_model(db, options, DEFAULT_RANKER)
        if many:
            chosen = common.split_list(users) if users else None
            files = list(history) or None
            lists = model.rank_all(n, users=chosen, into=into, to=to, history=files, **filters)
            for named in (chosen or ())[:100] if not history else ():
                _note_unknown(model, user=named)
            _deliver(lists, into, form)
            return
        own = _parse_history(history)
        result = model.rows("rank", user, n, history=own, **filters)
        if own is None:
            _note_unknown(model, user=user)
        for item in own or ():
            _note_unknown(model, item=item)
        show(result, form)


@click.command()
@click.option("--user")
@click.option("--items", "chosen", multiple=True, required=True, help="The items: 1,2,3.")
@_history
@common.database_options
@common.model_options
@common.format_option
def rerank(
    user: str | None,
    chosen: tuple[str, ...],
    history: tuple[str, ...],
    form: str | None,
    **options: Any,
) -> None:
    """Put exactly these items in a user's order."""
    with common.opened(options) as db:
        model, own = common.chosen_model(db, options, DEFAULT_RANKER), _parse_history(history)
        show(model.rows("rerank", user, common.split_list(chosen), history=own), form)
        _note_unknown(model, user=None if own else user)


@click.command()
@click.option("--user")
@click.option("--item")
@_history
@click.option("--pairs", help="A file of users and items to score.")
@click.option("--all", "everything", is_flag=True, help="Score every unrated cell.")
@_asking
def predict(
    user: str | None,
    item: str | None,
    history: tuple[str, ...],
    pairs: str | None,
    everything: bool,
    form: str | None,
    **options: Any,
) -> None:
    """Predict ratings."""
    if (item is not None) + bool(pairs) + everything != 1 or (item is None and (user or history)):
        raise RecsqlError(
            "Say what to predict: one of --user 42 --item 50, --pairs FILE and --all."
        )
    with common.opened(options) as db:
        model = common.chosen_model(db, options, DEFAULT_PREDICTOR)
        if item is None:
            show(rows_of(model.predict_many(pairs or None)), form)
            return
        own = _parse_history(history)
        found = asdict(model.predict(user, item, history=own))
        show(Rows(list(found), [tuple(found.values())]), form)
        _note_unknown(model, user=None if own else user, item=item)


@click.command()
@click.option("--item", required=True)
@click.option("--for-user", help="In this user's order, and without their own items.")
@_n
@common.list_options("similar")
@_asking
def similar(item: str, for_user: str | None, n: int, form: str | None, **options: Any) -> None:
    """List the items most like an item."""
    filters = common.filters(options)
    with common.opened(options) as db:
        model = common.chosen_model(db, options, DEFAULT_RANKER)
        result = model.rows("similar", item, n, for_user=for_user, **filters)
        if not result.rows:
            _note_unknown(model, item=item)
        show(result, form)


@click.command("similar-all")
@_n
@_writing
@common.list_options("similar")
@_asking
def similar_all(n: int, into: str | None, to: str | None, form: str | None, **options: Any) -> None:
    """List the similar items of every item."""
    filters = common.filters(options)
    with common.opened(options, write=targets.lists_are_stored(into, to)) as db:
        model = common.chosen_model(db, options, DEFAULT_RANKER)
        _deliver(model.similar_all(n, into=into, to=to, **filters), into, form)


@click.command()
@click.option("--item", required=True)
@click.option("-n", "--n", type=int, default=10, show_default=True, help="How many users.")
@common.list_options("audience")
@_asking
def audience(item: str, n: int, form: str | None, **options: Any) -> None:
    """List the best users to offer an item to."""
    filters = common.filters(options)
    with common.opened(options) as db:
        model = common.chosen_model(db, options, DEFAULT_RANKER)
        users = model.audience(item, n, **filters)
        if users.empty:
            _note_unknown(model, item=item)
        show(rows_of(users), form)


@click.command()
@click.option("--user")
@click.option("--item", required=True)
@common.flag("--include-rated", "As in a list that may hold the user's own items.")
@_history
@_asking
def explain(
    user: str | None, item: str, history: tuple[str, ...], form: str | None, **options: Any
) -> None:
    """Show the terms behind a score."""
    repeats = bool(options.pop("include_rated"))
    with common.opened(options) as db:
        model, own = common.chosen_model(db, options, DEFAULT_RANKER), _parse_history(history)
        result = model.rows("explain", user, item, history=own, include_rated=repeats)
        show(result, form)
        if all(row[1] is None for row in result.rows):
            _note_unknown(model, user=None if own else user, item=item)


@click.command("show-sql")
@common.database_options
@click.argument("named", metavar="[CALL]", type=_CALLS, required=False)
@click.option("--call", type=_CALLS, help="The same as CALL.")
@click.option("--user", help="Default: every user.")
@click.option("--item", help="Default: every item.")
@_n
@common.model_options
@common.file_options
def show_sql(
    named: Any, call: Any, user: str | None, item: str | None, n: int, **options: Any
) -> None:
    """Print the SELECT behind predict, rank or similar. By default, the ids say which."""
    call = named or call or ("rank" if item is None else "similar" if user is None else "predict")
    with common.opened(options) as db:
        default = DEFAULT_PREDICTOR if call == "predict" else DEFAULT_RANKER
        say(common.chosen_model(db, options, default).sql(call, user=user, item=item, n=n))
