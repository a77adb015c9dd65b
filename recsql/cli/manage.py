"""Commands that look after models and the installation."""

import re
import time
from datetime import UTC, datetime, timedelta
from typing import Any

import click

from recsql import DEFAULT_PREDICTOR, DEFAULT_RANKER, Model, RecsqlError, Rows, targets
from recsql.cli import common
from recsql.cli.output import note, say, show

# Pages call these beside the default ranker.
_QUICK_TO_FIT = ("trending", "popular", "next_item")


def fit_model(model: Model) -> None:
    started = time.perf_counter()
    model.fit()
    say(f"Fitted {model.name} in {time.perf_counter() - started:.1f} s.")


@click.command()
@common.database_options
@click.option("--model", "chosen", multiple=True, help="Default: the default and fitted models.")
@click.option("--name", help="Store the model, its settings (--k 5) and list options so named.")
@common.setting_options
@common.list_options("rank", without=["offset"])
def fit(chosen: tuple[str, ...], name: str | None, **options: Any) -> None:
    """Store the expensive steps of models, or bring them up to date."""
    lists = common.filters(options)
    has_settings = lists or common.given(dict(options), common.SETTINGS) or ":" in "".join(chosen)
    if (has_settings or name) and not (name and len(chosen) == 1):
        raise RecsqlError("To keep settings, give one --model and a --name to store them under.")
    with common.opened(options, write=True) as db:
        if not chosen:
            found = db.status()
            defaults = [DEFAULT_RANKER, *_QUICK_TO_FIT]
            if found.ratings:
                defaults.append(DEFAULT_PREDICTOR)
            fitted = [model["model"] for model in found.models if model["fitted_at"]]
            chosen = tuple(dict.fromkeys([*defaults, *fitted]))
        for model in chosen:
            fit_model(common.chosen_model(db, dict(options), model, name, lists))


@click.command("drop-model")
@common.database_options
@click.argument("name")
def drop_model(name: str, **options: Any) -> None:
    """Remove a named model, or a built-in model's fit."""
    with common.opened(options, write=True) as db:
        db.drop_model(name)


@click.command()
@common.database_options
@click.option("--max-age", help="Exit with 1 if a fit is older than this, such as 26h, 90m or 7d.")
@common.format_option
@common.file_options
def status(max_age: str | None, form: str | None, **options: Any) -> None:
    """Show what is stored, and how stale each model is."""
    longest = None if max_age is None else _duration(max_age)
    with common.opened(options) as db:
        found = db.status()
    models = found.rows()
    if form in (None, "table"):  # What a fit learned is too long for a cell.
        say(found.summary())
        show(Rows(models.columns[:-1], [row[:-1] for row in models.rows]), "table")
        for model in found.models:
            if model["learned"]:
                say(f"{model['model']}: {model['learned']}")
    else:
        note(found.summary())
        show(models, form)
    if longest is not None and (problems := _overdue(found.models, longest)):
        note("\n".join(problems))
        raise SystemExit(1)


def _duration(text: str) -> timedelta:
    units = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days"}
    if not (match := re.fullmatch(r"(\d{1,6}(?:\.\d+)?) ?([smhd])", text.strip().lower())):
        raise click.BadParameter(
            "give a number and s, m, h or d, such as 26h.", param_hint="--max-age"
        )
    return timedelta(**{units[match[2]]: float(match[1])})


def _overdue(models: list[dict[str, Any]], longest: timedelta) -> list[str]:
    """What a monitor should be told."""
    fitted = {model["model"]: model["fitted_at"] for model in models if model["fitted_at"]}
    if not fitted:
        return ["No model is fitted. Run: recsql fit."]
    return [
        f"{name} was last fitted at {time}. Run: recsql fit."
        for name, time in fitted.items()
        if datetime.now(UTC) - datetime.fromisoformat(time) > longest
    ]


@click.command()
@common.database_options
@click.argument("query")
@common.format_option
@common.file_options
def sql(query: str, form: str | None, **options: Any) -> None:
    """Run SQL and print the result."""
    writes = targets.query_may_write(options["database"], query)
    with common.opened(options, write=writes) as db:
        result = db.rows(query)
    if result.columns:
        show(result, form)


@click.command()
@common.database_options
@click.argument("role")
@click.option("--trusted", is_flag=True, help="Any user, even under row-level security.")
def grant(role: str, trusted: bool, **options: Any) -> None:
    """Let a PostgreSQL role ask for recommendations."""
    with common.opened(options, write=True) as db:
        db.grant(role, trusted=trusted)
    say(f"{role} may now ask for recommendations.")


@click.command()
@common.database_options
@click.option("--delete-ratings", is_flag=True, help="Also the ratings that recsql stores.")
def uninstall(delete_ratings: bool, **options: Any) -> None:
    """Drop everything that recsql created, and nothing else."""
    with common.opened(options, write=True) as db:
        say(f"Dropped {len(db.uninstall(delete_ratings=delete_ratings))} objects.")
