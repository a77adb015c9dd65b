"""Commands that ask a model. Single answers skip pandas, which takes longer to import."""

from pathlib import Path
from typing import Any

import click

from recsql.cli import common
from recsql.cli.output import note, rows_of, show
from recsql.errors import RecsqlError
from recsql.model import Model
from recsql.models import DEFAULT_PREDICTOR, DEFAULT_RANKER
from recsql.models.filters import Filters
from recsql.serving import answers
from recsql.state.list_tables import is_file

_asking = common.together(
    common.database_options, common.model_options, common.format_option, common.file_options
)
_n = click.option("-n", "--n", type=int, default=10, show_default=True, help="Items per list.")
_history = click.option(
    "--history", multiple=True, help="A visitor's items, with or without ratings: 50=5,181=4."
)


def _parse_history(values: tuple[str, ...]) -> dict[str, str | None] | None:
    entries = (entry.rpartition("=") for entry in common.split_list(values))
    parsed = {item if sign else last: last if sign else None for item, sign, last in entries}
    return parsed if values else None


def _note_unknown(model: Model, **ids: Any) -> None:
    def check(column: str, value: Any) -> bool:
        return model.handle.look(answers.is_known, column, value)

    for noun, value in ids.items():
        if value is not None and not check(f"{noun}_id", value):
            note(f"Note: {noun} {value} is unknown: there are no ratings for that id.")


@click.command()
@click.option("--user", help="The user to recommend for.")
@_n
@_history
@click.option("--all", "everyone", is_flag=True, help="Lists for every user.")
@click.option("--users", multiple=True, help="Lists for these users: 1,2,3.")
@click.option("--into", help="With --all or --users: a table or .parquet file to write.")
@click.option("--to", help="The URL of another database, which holds the table --into.")
@common.filter_options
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
    """Recommend items. With --all, --history is a ratings file of visitors."""
    many, filters = everyone or bool(users), common.filters(options)
    if many == (user is not None or (bool(history) and not many)):
        raise RecsqlError("Say whose list you want: one of --user 42, --history 50,181 and --all.")
    if (into or to) and not many:
        raise RecsqlError("--into needs --all or --users.")
    with common.opened(options, write=bool(into) and not (to or is_file(into))) as db:
        model = common.chosen_model(db, options, DEFAULT_RANKER)
        if many:
            chosen = common.split_list(users) if users else None
            lists = model.rank_all(
                n, users=chosen, into=into, to=to, history=_visitors(history), **filters
            )
            for named in (chosen or ())[:100] if not history else ():
                _note_unknown(model, user=named)
            if into:
                note(f"Wrote {lists:,} rows to {into}.")
            else:
                show(rows_of(lists), form)
            return
        own = _parse_history(history)
        result = model.handle.quick_answer(
            answers.rank, "own_side", user, n, own, Filters(**filters)
        )
        if own is None and (
            not result.rows or result.rows[0][5] != "model" or model.name == "popular"
        ):
            _note_unknown(model, user=user)
        for item in own or ():
            _note_unknown(model, item=item)
        show(result, form)


def _visitors(paths: tuple[str, ...]) -> Any:
    if not paths:
        return None
    if not Path(paths[0]).exists():
        raise RecsqlError("With --all or --users, --history is a file of users, items and ratings.")
    from recsql.reading import read_ratings

    return read_ratings(list(paths)).rows.to_pandas()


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
            from recsql.reading import read_pairs

            show(rows_of(model.predict_many(read_pairs(pairs) if pairs else None)), form)
            return
        own = _parse_history(history)
        show(model.handle.quick_answer(answers.predict, "scored_side", user, item, own), form)
        _note_unknown(model, user=None if own else user, item=item)


@click.command()
@click.option("--item", required=True)
@_n
@_asking
def similar(item: str, n: int, form: str | None, **options: Any) -> None:
    """List the items most like an item."""
    with common.opened(options) as db:
        model = common.chosen_model(db, options, DEFAULT_RANKER)
        result = model.handle.quick_answer(answers.similar, "similar_side", item, n, Filters())
        if not result.rows:
            _note_unknown(model, item=item)
        show(result, form)


@click.command()
@click.option("--user")
@click.option("--item", required=True)
@_history
@_asking
def explain(
    user: str | None, item: str, history: tuple[str, ...], form: str | None, **options: Any
) -> None:
    """Show the terms behind a score."""
    with common.opened(options) as db:
        model, own = common.chosen_model(db, options, DEFAULT_RANKER), _parse_history(history)
        result = model.handle.quick_answer(answers.explain, "scored_side", user, item, own)
        show(result, form)
        if all(row[1] is None for row in result.rows):
            _note_unknown(model, user=None if own else user, item=item)
