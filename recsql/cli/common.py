"""Options that several commands share, and opening the database that they name."""

import csv
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import click

from recsql import ALGORITHMS, LIST_OPTIONS, Database, Model, connect, targets
from recsql.cli.output import FORMATS, note
from recsql.errors import NeedsUpgradeError, RecsqlError

Options = dict[str, Any]
F = TypeVar("F", bound=Callable[..., Any])

SETTINGS = list(dict.fromkeys(name for a in ALGORITHMS.values() for name in a.settings))
# The option --seed is the seed of a split. A model's seed is written as in als:seed=1.
SETTINGS.remove("seed")
_FILE_ONLY = ("wide", "missing", "implicit", "encoding", "items")


def together(*decorators: Callable[[Any], Any]) -> Callable[[F], F]:
    def apply(command: F) -> F:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


def flag(name: str, meaning: str) -> Callable[[F], F]:
    """An on-off option that is None unless given."""
    return click.option(name, is_flag=True, default=None, help=meaning)


def given(options: Options, names: Iterable[str]) -> Options:
    """Take these options out of `options`, and return those that were given."""
    taken = {name: options.pop(name, None) for name in names}
    return {name: value for name, value in taken.items() if value not in (None, ())}


def split_list(values: Iterable[str]) -> list[str]:
    """Comma-separated values of a repeatable option. Double quotes protect a comma."""
    return [cell for row in csv.reader(values) for cell in row]


def assignment(text: str, example: str) -> tuple[str, str]:
    name, sign, value = text.partition("=")
    if not sign:
        raise RecsqlError(f"Cannot read {text!r}. Write it like {example}.")
    return name.strip().replace("-", "_"), value.strip()


def parse_model(text: str) -> tuple[str, Options]:
    """Split text such as `item_knn:k=5,center=mean` into a model's name and its settings."""
    name, _, settings = text.partition(":")
    pieces = re.split(r",(?=\s*[\w-]+=)", settings) if settings else []
    return name, dict(assignment(piece, "item_knn:k=5") for piece in pieces)


database_options = together(
    click.argument("database"),
    click.option("--schema", help="The schema that recsql keeps its objects in."),
    click.option("--memory-limit", help="For example 2GB."),
    click.option(
        "--compute",
        type=click.Choice(["local", "server"]),
        help="Where jobs on PostgreSQL run. Default: local, in an embedded DuckDB.",
    ),
    flag("--trace", "Print each statement and its seconds to standard error."),
)
format_option = click.option(
    "--format", "form", type=click.Choice(FORMATS), help="Default: table on a terminal, else csv."
)
file_options = together(
    flag("--wide", "When DATABASE is a ratings file: it is a matrix."),
    click.option("--missing", help="With --wide: the marker of an empty cell."),
    flag("--implicit", "When DATABASE is a ratings file: it holds counts."),
    click.option("--encoding", help="When DATABASE is a ratings file: its encoding."),
    click.option("--items", help="When DATABASE is a ratings file: a file of titles."),
)
setting_options = together(
    *(click.option(f"--{name.replace('_', '-')}", hidden=True) for name in SETTINGS)
)
model_options = together(
    click.option("--model", help="A model; add settings as --k 5, or as item_knn:k=5."),
    setting_options,
)


def list_options(call: str, *, without: Iterable[str] = ()) -> Callable[[F], F]:
    """The options that a kind of list takes: "rank", "similar" or "audience"."""
    decorators = []
    for name, option in LIST_OPTIONS.items():
        spelled = name.replace("_", "-")
        if call not in option.calls or name in without:
            continue
        if option.kind.parse:
            decorators.append(click.option(f"--{spelled}", multiple=True, help=option.help))
        else:
            switch = f"--{spelled}/--no-{spelled}"
            decorators.append(click.option(switch, default=None, help=option.help))
    return together(*decorators)


def filters(options: Options) -> Options:
    """Take `list_options` out of `options`, as keyword arguments of `rank`."""
    chosen = given(options, LIST_OPTIONS)
    for name, texts in chosen.items():
        if parse := LIST_OPTIONS[name].kind.parse:
            chosen[name] = parse(name, texts)
    return chosen


def chosen_model(
    db: Database,
    options: Options,
    default: str,
    name: str | None = None,
    lists: Options | None = None,
) -> Model:
    """Take `model_options` out of `options`, and return that model. With a `name`, it is stored
    with the options of its `lists`."""
    algorithm, settings = parse_model(options.pop("model", None) or default)
    return db.model(algorithm, name=name, **settings | given(options, SETTINGS) | (lists or {}))


@contextmanager
def opened(options: Options, *, write: bool = False, create: bool = False) -> Iterator[Database]:
    """Take `database_options` out of `options`, and open that database.

    A command that does not `write` opens it read-only, and also accepts a ratings file in place
    of a database. If a command creates a database file and then fails, the empty file is
    removed.
    """
    target = options.pop("database")
    how: Options = given(options, ("schema", "memory_limit", "compute")) | {
        "show_progress": sys.stderr.isatty()
    }
    if options.pop("trace", None):
        how["tracer"] = _print_statement
    if not write and targets.is_data_file(target):
        with connect(**how) as db:
            _load_file(db, target, given(options, _FILE_ONLY))
            yield db
        return
    if not write and (unused := given(options, _FILE_ONLY)):
        raise RecsqlError(f"--{next(iter(unused))} is for a ratings file, and this is a database.")
    new = targets.new_file(target) if create else None
    try:
        db = connect(target, read_only=not write, create=create, **how)
    except NeedsUpgradeError:
        db = connect(target, create=False, **how)
    try:
        with db:
            yield db
    except (RecsqlError, KeyboardInterrupt):
        if new and _is_empty(target, how):
            new.unlink()
        raise


def _print_statement(statement: str, seconds: float) -> None:
    note(f"-- {seconds:.4f} s\n{statement};")


def _is_empty(target: str, how: Options) -> bool:
    with connect(target, read_only=True, **how) as db:
        status = db.status()
    return not (status.users or status.described_items)


def _load_file(db: Database, path: str, options: Options) -> None:
    items = options.pop("items", None)
    try:
        db.load(path, **options)
    except RecsqlError as error:
        named = set(re.findall(r"--([a-z]+)", str(error))) - set(_FILE_ONLY)
        hint = "\nThat is an option of `recsql load`: load the file into a database first."
        raise RecsqlError(f"{error}{hint if named else ''}") from error
    if items:
        db.load_items(items, **given(options, ["encoding"]))
