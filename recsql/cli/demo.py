"""The `demo` command, which shows recommendations for a small invented bookshop."""

from pathlib import Path

import click

from recsql import RecsqlError, connect, targets
from recsql.cli.output import rows_of, say, show

SAMPLE = Path(__file__).parent.parent / "sample"
_READER = "ana"


@click.command()
@click.argument("database", required=False)
def demo(database: str | None) -> None:
    """Recommend books from a built-in sample, and say why. Name a new file to keep it."""
    if database and not targets.new_file(database):
        raise RecsqlError("The demo only writes a new file. Choose a name that is not in use.")
    with connect(database) as db:
        report = db.load(SAMPLE / "ratings.csv")
        db.load_items(SAMPLE / "books.csv")
        say(
            f"An invented bookshop: {report.users} readers, {report.items} books.\n\nAna has rated:"
        )
        hers = db.sql(
            "select title, genre, cast(rating as integer) as stars from ratings join items "
            "using (item_id) where user_id = ? order by rating desc, title",
            [_READER],
        )
        show(rows_of(hers), "table")
        picks = db.rank(_READER, 3, reasons=True).merge(db.sql("select item_id, genre from items"))
        guesses = db.predict_many(picks.assign(user_id=_READER))
        picks["predicted stars"] = guesses["score"].map("{:.1f}".format)
        picks["because she liked"] = picks["because"].str.removeprefix("because you liked ")
        say("\nrecsql recommends:")
        show(rows_of(picks[["title", "genre", "predicted stars", "because she liked"]]), "table")
    if database:
        say(f"\nTry: recsql rank {database} --user ben")
    else:
        say("\nKeep the sample to explore: recsql demo shop.duckdb")
    say("Use your own data: recsql load mine.duckdb ratings.csv")
