"""`recsql export`."""

from pathlib import Path
from typing import Any

import click

from recsql.cli import common
from recsql.cli.data import column_options
from recsql.cli.output import note
from recsql.errors import RecsqlError
from recsql.export import DIALECTS, dbt, script
from recsql.export.options import TIME_UNITS


@click.command()
@click.option("--table", required=True, help="The source table; with --dbt, also ref('name').")
@click.option("--dialect", type=click.Choice(DIALECTS), help="Default: duckdb.")
@click.option("--model", multiple=True, help="Repeatable; add settings as item_knn:k=5.")
@click.option("--weights-from", help="A database whose fitted weights and named models are used.")
@click.option("--schema", help="The schema of the result.")
@click.option("--into", help="The result's name. Default: recommendations or similar_items.")
@click.option("--output", "-o", type=Path, help="Write the script to this file.")
@click.option("--dbt", "folder", type=Path, help="Write a dbt package to this folder instead.")
@column_options
@click.option("--time-unit", type=click.Choice(TIME_UNITS), help="If times are numbers since 1970.")
@click.option("--items", help="A table of titles and other attributes.")
@click.option("--items-id", help="The id column of --items. Default: as --item.")
@click.option("--title", help="The title column of --items, or none. Default: title.")
@click.option("-n", "--n", type=int, help="Items per list. Default: 10.")
@click.option("--users", multiple=True, help="Only these users: 1,2,3.")
@common.list_options("rank")
@click.option(
    "--similar",
    "--similar-all",
    is_flag=True,
    default=None,
    help="Each item's similar items instead.",
)
def export(table: str, output: Path | None, folder: Path | None, **options: Any) -> None:
    """Write a SQL script or dbt package that makes everyone's lists without recsql.

    Your tables are not read, so name the columns unless they are user_id, item_id and rating.
    """
    chosen = common.filters(options) | common.given(options, [*options])
    chosen["model"] = [common.parse_model(text) for text in chosen.get("model", ())]
    if "users" in chosen:
        chosen["users"] = common.split_list(chosen["users"])
    if folder and (output or "into" in chosen):
        raise RecsqlError("--output and --into are for a script. Leave them out with --dbt.")
    if output and output.is_file() and output.suffix.lower() != ".sql":
        raise RecsqlError(f"{output} exists and is no .sql file, so it was left as it is.")
    if folder:
        note(f"Wrote a dbt package. Add `- local: {dbt(folder, table, **chosen)}` to packages.yml.")
    elif output:
        output.write_text(script(table, **chosen), encoding="utf-8")
    else:
        click.echo(script(table, **chosen), nl=False)
