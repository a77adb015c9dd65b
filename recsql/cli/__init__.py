"""The `recsql` command. A command's module is imported only when it is used."""

import importlib
import os
import signal
import sys
import warnings
from typing import Any

import click

from recsql import RecsqlError, RecsqlWarning, __version__
from recsql.cli.output import note

COMMANDS = {
    "demo": "demo",
    **dict.fromkeys(("load", "load-items", "use", "rate", "unrate", "forget"), "data"),
    **dict.fromkeys(
        ("rank", "rerank", "predict", "similar", "similar-all", "audience", "explain", "show-sql"),
        "ask",
    ),
    **dict.fromkeys(("fit", "drop-model", "status", "sql", "grant", "uninstall"), "manage"),
    **dict.fromkeys(("evaluate", "tune", "outcomes"), "evaluation"),
    "classify": "classify",
    "export": "export",
}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = importlib.import_module(f"recsql.cli.{COMMANDS[cmd_name]}")
        command: click.Command = getattr(module, cmd_name.replace("-", "_"))
        return command

    def invoke(self, ctx: click.Context) -> Any:
        with warnings.catch_warnings():
            warnings.simplefilter("always", RecsqlWarning)
            warnings.showwarning = lambda message, *details, **more: note(f"Note: {message}")
            try:
                return super().invoke(ctx)
            except click.UsageError as error:
                note(f"Error: {error.format_message()}")
                ctx.exit(2)
            except BrokenPipeError:  # as in `recsql rank --all | head`
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
                ctx.exit(141)
            except (RecsqlError, OSError) as error:
                note(f"Error: {error}")
                ctx.exit(1)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="recsql")
def cli() -> None:
    """A recommender that lives in your database. Start with `recsql demo`."""


def main() -> None:
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    # Exit as on Ctrl-C, so that the running query is stopped and temporary files are removed.
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    cli(prog_name="recsql")
