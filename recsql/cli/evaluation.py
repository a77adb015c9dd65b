"""`recsql evaluate`, `recsql tune` and `recsql outcomes`."""

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from recsql import ALGORITHMS, DEFAULT_RANKER, RecsqlError, Rows
from recsql.cli import common, output
from recsql.cli.common import Options

if TYPE_CHECKING:
    import pandas as pd

_SWITCHES = {"true": True, "false": False}

split_options = common.together(
    click.option("--split", help="time, replay, last, random or kfold. Default: time, with times."),
    click.option("--test", help="A file or table of test rows, in place of a split."),
    click.option(
        "--test-option", "test_options", multiple=True, help="How to read --test: item=sku."
    ),
    click.option("--test-size", type=float, help="The share that random and time hold out: 0.2."),
    click.option("--folds", type=int, help="With kfold or replay: how many. Default: 5."),
    click.option("--last", type=int, help="With last: rows or baskets per user. Default: 1."),
    click.option("--cutoff", help="With time: hold out everything from this time on."),
    click.option("-n", "--n", type=int, help="The length of a list. Default: 10."),
    click.option(
        "--liked", type=float, help="Only test ratings this high are hits. Default: no dislikes."
    ),
    common.flag("--repeats", "Count an item that the user had before as a hit."),
    click.option(
        "--hit-events", multiple=True, help="The types that count as a hit. Default: all."
    ),
    common.list_options("rank", without=("include_rated", "offset", "reasons")),
    click.option("--seed", type=int, help="Chooses the random split. Default: 0."),
)


def _arguments(options: Options) -> Options:
    """Turn the remaining command-line options into keyword arguments, without those that were
    not given."""
    pairs = [common.assignment(text, "item=sku") for text in options["test_options"]]
    options["test_options"] = {name: _SWITCHES.get(value, value) for name, value in pairs} or None
    options["hit_events"] = common.split_list(options["hit_events"]) or None
    return common.filters(options) | common.given(options, list(options))


@click.command()
@common.database_options
@click.option("--model", "models", multiple=True, help="Repeatable; settings as item_knn:k=5.")
@click.option("--source", help="The scores or links for --model table or links.")
@click.option("--signals", help="More links for --model auto, as name=SOURCE.")
@click.option("--against", help="Measure gains against this model. Default: popular or baseline.")
@split_options
@click.option("--task", help="ranking also scores rating models' lists; rating only ratings.")
@click.option("--report", help="Also write an HTML page with plots and sample lists.")
@common.file_options
@common.format_option
def evaluate(models: tuple[str, ...], form: str | None, **options: Any) -> None:
    """Compare models on held-out rows. Nothing stored changes."""
    own = common.given(options, ("source", "signals"))
    if "signals" in own:
        models = models or (DEFAULT_RANKER,)
    takers = {text: _taken_by(text, own) for text in models}
    if unused := own.keys() - {name for taken in takers.values() for name in taken}:
        raise RecsqlError(f"No --model takes --{min(unused)}. See `recsql evaluate --help`.")
    with common.opened(options) as db:
        chosen = {text: common.chosen_model(db, taken, text) for text, taken in takers.items()}
        if options["against"] and options["against"] not in chosen:
            options["against"] = common.chosen_model(db, {}, options["against"])
        results = db.evaluate(chosen or None, **_arguments(dict(options)))
    _show(results, _evaluation_tables, form, options["report"])


def _taken_by(model: str, settings: Options) -> Options:
    """Those of the settings that a built-in model has, and that its own text does not give."""
    name, given = common.parse_model(model)
    has = ALGORITHMS[name].settings.keys() - given.keys() if name in ALGORITHMS else set()
    return {key: value for key, value in settings.items() if key in has}


def _show(
    results: "pd.DataFrame",
    summary: Callable[["pd.DataFrame"], list[Rows]],
    form: str | None,
    report: str | None,
) -> None:
    """A terminal gets the narrow tables of the summary. Other formats get every column."""
    output.note(results.attrs["method"])
    if form == "table" or (form is None and sys.stdout.isatty()):
        output.say("\n\n".join(map(_aligned, summary(results))))
    else:
        output.show(output.rows_of(results), form)
    if report:
        output.note(f"Wrote {report}.")


def _evaluation_tables(results: "pd.DataFrame") -> list[Rows]:
    """Each task's headline metric with its gain, then the other metrics."""
    from recsql.evaluation.metrics import HEADLINES, METRICS, SECONDS, rows_for

    blocks = []
    for task, rival in results.attrs["against"].items():
        rows, others = rows_for(results, task), dict(METRICS[task])
        headline = others.pop(HEADLINES[task])
        columns = ["model", headline.column, f"vs {rival}", "95% interval", "", "seconds"]
        lines = [(row["model"], *headline.with_gain(row), SECONDS.number(row)) for row in rows]
        blocks.append(Rows(columns, lines))
        cells = [(row["model"], *(m.number(row) for m in others.values())) for row in rows]
        blocks.append(Rows(["model", *others], cells))
    return blocks


def _aligned(table: Rows) -> str:
    """Lay out a table with less padding than `output.show` uses, so that eight columns fit in 80
    characters."""
    lines = [tuple(table.columns), *table.rows]
    first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
    return "\n".join(
        "  ".join([label.ljust(first), *map(str.rjust, cells, widths)]).rstrip()
        for label, *cells in lines
    )


@click.command()
@common.database_options
@common.model_options
@click.option("--name", help="Store the winner under this name. Default: <model>_tuned.")
@click.option("--metric", help="What to improve. Default: rmse or ndcg.")
@click.option("--grid", multiple=True, help="Repeatable; a setting's values: k=10,20.")
@click.option("--trials", type=int, help="The most settings to try. Default: 30.")
@split_options
@common.format_option
def tune(grid: tuple[str, ...], form: str | None, **options: Any) -> None:
    """Search a model's settings, and store the best under a name."""
    assignments = [common.assignment(text, "k=10,20") for text in grid]
    values = {name: common.split_list([text]) for name, text in assignments}
    with common.opened(options, write=True) as db:
        model = common.chosen_model(db, options, DEFAULT_RANKER)
        tuning = db.tune(model, grid=values or None, **_arguments(options))
    output.show(output.rows_of(tuning.trials), form)
    output.note(tuning)


@click.command()
@common.database_options
@click.argument("table")
@click.option("--days", type=float, help="How long after a run its events count. Default: 7.")
@click.option("--hit-events", multiple=True, help="The types that count. Default: all likes.")
@click.option("--to", help="The URL of the database that holds TABLE, as for rank.")
@click.option("--report", help="Also write an HTML page with plots.")
@common.format_option
def outcomes(table: str, form: str | None, **options: Any) -> None:
    """Show what users did after the lists in TABLE, against the control group."""
    options["hit_events"] = common.split_list(options["hit_events"]) or None
    with common.opened(options) as db:
        results = db.outcomes(table, **common.given(dict(options), options))
    _show(results, _outcome_tables, form, options["report"])


def _outcome_tables(results: "pd.DataFrame") -> list[Rows]:
    from recsql.evaluation.metrics import OUTCOMES, USERS

    rows = results.to_dict("records")
    return [
        Rows(
            ["model", "users", name, "vs control", "95% interval", ""],
            [(row["model"], USERS.number(row), *metric.with_gain(row)) for row in rows],
        )
        for name, metric in OUTCOMES.items()
    ]
