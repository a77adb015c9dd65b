"""Commands that bring in ratings or change them."""

import re
from typing import Any

import click

from recsql.cli import common
from recsql.cli.output import note, say
from recsql.errors import RecsqlError


def _scale(context: click.Context, option: click.Parameter, text: str | None) -> list[str] | None:
    return None if text is None else re.split(r"\.\.|[,:\s]+|(?<=\d)-", text.strip())


def _weights(
    context: click.Context, option: click.Parameter, texts: tuple[str, ...]
) -> dict[str, str] | None:
    pairs = [text.rpartition("=") for text in common.split_list(texts)]
    if not all(name for name, _, _ in pairs):
        raise RecsqlError("Write --event-weights like view=1,purchase=4.")
    return {name: weight for name, _, weight in pairs} or None


def _users(
    context: click.Context, option: click.Parameter, names: tuple[str, ...]
) -> str | list[str] | None:
    return list(names) if len(names) > 1 else next(iter(names), None)


column_options = common.together(
    click.option(
        "--user",
        multiple=True,
        callback=_users,
        help="The user column, by name or position from 1. Of several, the first with a value.",
    ),
    click.option("--item", help="The item column."),
    click.option("--rating", help="The rating column; with --implicit, the count; or none."),
    click.option("--time", help="The time column, or none."),
    click.option("--basket", help="The order column."),
    click.option("--event", help="The column of event types, or none."),
    click.option(
        "--event-weights",
        multiple=True,
        callback=_weights,
        help="What each type counts for: view=1,purchase=4.",
    ),
    common.flag("--implicit", "The rows are purchases or plays, not ratings."),
    click.option("--unrated", help='The rating that means "seen, not rated".'),
    click.option(
        "--duplicates",
        type=click.Choice(["latest", "first", "mean", "error"]),
        help="Default: latest.",
    ),
    click.option("--scale", callback=_scale, help="The lowest and highest rating: 1,5."),
)
_ignore_option = click.option("--ignore", multiple=True, help="A column to leave out.")
_format_options = common.together(
    click.option("--table", help="The table to read, when the source is a database's URL."),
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
@click.argument("files", nargs=-1)
@column_options
@_ignore_option
@click.option("--as-user", help="The file is one person's: store it under this id.")
@common.flag("--basket-lines", "Each line lists the items of one basket.")
@click.option(
    "--counts",
    type=click.Choice(["add", "replace"]),
    help="Whether a count that matches a stored one adds to it or replaces it.",
)
@common.flag("--wide", "The file is a matrix of users by items.")
@click.option("--missing", help='The value that means "no rating", or none.')
@_format_options
@click.option("--items", help="A file of titles and other attributes; with --table, also a table.")
@click.option("--items-id", help="The id column of --items.")
@click.option("--title", help="The title column of --items.")
@click.option("--fit/--no-fit", default=None, help="Default: fit where answers would be slow.")
def load(files: tuple[str, ...], fit: bool | None, **options: Any) -> None:
    """Load ratings from files, or - for standard input. Creates DATABASE if need be.

    Without FILES, only set --event-weights or --scale.
    """
    source = list(files) if len(files) > 1 else next(iter(files), None)
    with common.opened(options, write=True, create=bool(files)) as db:
        chosen = common.given(options, [*options])
        say(db.load(source, fit="slow" if fit is None else fit, **chosen))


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
@_ignore_option
@click.option("--items", help="A table of titles and other attributes.")
@click.option("--items-id", help="The id column of --items.")
@click.option("--title", help="The title column of --items.")
def use(table: str, **options: Any) -> None:
    """Work on an existing table or view, which is only read."""
    with common.opened(options, write=True, create=True) as db:
        say(db.use(table, **common.given(options, [*options])).status().counts())
        say(db.report)


@click.command()
@common.database_options
@click.option("--user", required=True)
@click.option("--item", required=True)
@click.option("--rating", type=float, help="Without it, count one interaction.")
@click.option("--event", help="The type of the interaction: view, cart, purchase...")
@click.option("--time", help="When it happened, as in 2024-01-31T18:30. Default: now.")
def rate(user: str, item: str, **options: Any) -> None:
    """Set one rating, or count one interaction."""
    with common.opened(options, write=True) as db:
        db.rate(user, item, **options)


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
