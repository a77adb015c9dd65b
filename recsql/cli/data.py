"""Commands that bring in ratings or change them."""

import re
from typing import Any

import click

from recsql.cli import common
from recsql.cli.manage import fit_model
from recsql.cli.output import note, say
from recsql.database import Database
from recsql.errors import RecsqlError
from recsql.models import DEFAULT_PREDICTOR, DEFAULT_RANKER
from recsql.serving import fitting
from recsql.state.relations import DUPLICATES


def _scale(context: click.Context, option: click.Parameter, text: str | None) -> list[str] | None:
    return None if text is None else re.split(r"\.\.|[,:\s]+|(?<=\d)-", text.strip())


column_options = common.together(
    click.option("--user", help="The user column, by name or position from 1."),
    click.option("--item", help="The item column."),
    click.option("--rating", help="The rating column; with --implicit, the count; or none."),
    click.option("--time", help="The time column, or none."),
    click.option("--basket", help="The order column."),
    common.flag("--implicit", "The rows are purchases or plays, not ratings."),
    click.option("--unrated", help='The rating that means "seen, not rated".'),
    click.option("--duplicates", type=click.Choice(list(DUPLICATES)), help="Default: latest."),
    click.option("--scale", callback=_scale, help="The lowest and highest rating: 1,5."),
)
_format_options = common.together(
    click.option("--encoding", help="Default: utf-8."),
    click.option("--delimiter"),
    click.option("--header/--no-header", default=None, help="Whether the first row has names."),
    click.option("--dayfirst/--no-dayfirst", default=None, help="How to read 01/02/2024."),
    click.option("--decimal", help="The decimal mark."),
    click.option("--sheet", help="The sheet of a workbook."),
    common.flag("--skip-bad", "Skip and count rows that cannot be read."),
    common.flag("--replace", "Remove what is stored first."),
)


@click.command()
@common.database_options
@click.argument("files", nargs=-1, required=True)
@column_options
@common.flag("--wide", "The file is a matrix of users by items.")
@click.option("--missing", help="With --wide: the marker of an empty cell, or none.")
@_format_options
@click.option("--items", help="A file of titles and other attributes.")
@click.option("--title", help="The title column of --items.")
@click.option("--fit/--no-fit", default=True, help="Fit the default models if they would be slow.")
def load(files: tuple[str, ...], items: str | None, fit: bool, **options: Any) -> None:
    """Load ratings from files, or - for standard input. Creates DATABASE if need be."""
    from recsql import reading

    item_options = common.given(dict(options), ("title", "encoding", "skip_bad"))
    if options.pop("title") and not items:
        raise RecsqlError("--title names a column of --items.")
    replace = bool(options["replace"])
    catalogue = items and _read_items(reading, items, item_options)
    with common.opened(options, write=True, create=True) as db:
        say(
            db.load(
                files[0] if len(files) == 1 else list(files), **common.given(options, [*options])
            )
        )
        if catalogue:
            say(store_items(db.installation, catalogue, replace=replace))
        if fit:
            _fit_defaults(db)


def _read_items(reading: Any, path: str, options: common.Options) -> Any:
    """Read before the ratings are stored, so that a bad file stops the whole command."""
    try:
        return reading.read_items(path, **options)
    except RecsqlError as error:
        if "--item " not in str(error) and "--d" not in str(error):
            raise
        raise RecsqlError(f"{error}\nThat is an option of `recsql load-items`.") from error


def _fit_defaults(db: Database) -> None:
    for name in (DEFAULT_RANKER, DEFAULT_PREDICTOR):
        model = db.model(name)
        if model.handle.answer(fitting.is_worthwhile):
            fit_model(model)
    if stale := [m["model"] for m in db.status().models if m["stale"]]:
        note(f"Note: these fits predate the load: {', '.join(stale)}. Run `recsql fit`.")


@click.command("load-items")
@common.database_options
@click.argument("file")
@click.option("--item", help="The id column.")
@click.option("--title", help="The title column.")
@_format_options
def load_items(file: str, **options: Any) -> None:
    """Load titles and other attributes of items."""
    with common.opened(options, write=True, create=True) as db:
        say(db.load_items(file, **common.given(options, [*options])))


@click.command()
@common.database_options
@click.argument("table")
@column_options
@click.option("--items", help="A table of titles and other attributes.")
@click.option("--items-id", help="The id column of --items.")
@click.option("--title", help="The title column of --items.")
def use(table: str, **options: Any) -> None:
    """Work on an existing table or view, which is only read."""
    with common.opened(options, write=True, create=True) as db:
        say(db.use(table, **common.given(options, [*options])).status().summary())


@click.command()
@common.database_options
@click.option("--user", required=True)
@click.option("--item", required=True)
@click.option("--rating", type=float, help="Without it, count one interaction.")
def rate(user: str, item: str, rating: float | None, **options: Any) -> None:
    """Set one rating."""
    with common.opened(options, write=True) as db:
        db.rate(user, item, rating)


@click.command()
@common.database_options
@click.option("--user", required=True)
@click.option("--item", required=True)
def unrate(user: str, item: str, **options: Any) -> None:
    """Remove one rating."""
    with common.opened(options, write=True) as db:
        if not db.unrate(user, item):
            note(f"Note: user {user} has no rating of item {item}.")


@click.command()
@common.database_options
@click.option("--user", required=True)
def forget(user: str, **options: Any) -> None:
    """Remove a user from every table of recsql's."""
    with common.opened(options, write=True) as db:
        say(f"Removed {db.forget(user):,} ratings. The next fit drops their influence.")
