"""What an algorithm declares: its settings, and the recipe of SQL steps that they select."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from recsql.checks import check_number
from recsql.errors import RecsqlError
from recsql.plans.dialects import Dialect
from recsql.plans.plan import Node

Settings = Mapping[str, Any]
Nodes = dict[str, Node]


@dataclass(frozen=True)
class Setting:
    """`kind` is int, float, str or list (of names). `search` is what `tune` tries by default."""

    kind: type
    default: Any
    help: str
    choices: tuple[str, ...] = ()
    lowest: float = 0
    highest: float = 1_000_000
    optional: bool = False
    search: Sequence[Any] = ()

    def check(self, name: str, value: Any) -> Any:
        """The value in its proper type. Text, as the command line gives it, is accepted."""
        if (self.optional or self.default is None) and value in (None, "none"):
            return None
        if value is None and "none" in self.choices:
            return "none"
        if self.kind is list:
            names = value.split(",") if isinstance(value, str) else value
            if isinstance(names, Sequence) and names and all(isinstance(n, str) for n in names):
                return list(names)
            raise RecsqlError(f"{name} must be a list of column names, not {value!r}.")
        if self.kind is str:
            if isinstance(value, str) and (value in self.choices or not self.choices):
                return value
            wanted = "one of " + ", ".join(self.choices) if self.choices else "text"
            raise RecsqlError(f"{name} must be {wanted}, not {value!r}.")
        return check_number(name, value, self.kind, self.lowest, self.highest)


@dataclass(frozen=True)
class Stage:
    """A step that `fit` computes ahead, in blocks of `cut` (a relation and its id column).

    `symmetric` names a relation, itself or one under it, in which one order of a pair gives the
    other.
    """

    name: str
    cut: tuple[str, str] | None = None
    symmetric: str | None = None


PAIRWISE = ("left_vectors", "id")
SUMS = Stage("sums", PAIRWISE, "sums")


@dataclass(frozen=True)
class Recipe:
    """The steps behind `scores`, and `neighbours` if the model has similar items.

    `for_pairs` rebinds steps when given pairs are scored, `for_few` when a few users' unseen
    items are, and `for_one` when Python asks for a single list. `base` names what explain's
    terms are added to. With `additive`, the stored `sums` are a sum over users, so a refit can
    swap one user's share. `watch` hashes an input other than the ratings that makes a fit stale.
    With `keeps_lists`, a fit also stores each user's plain list, where planning it is slow.
    """

    steps: Nodes
    stages: tuple[Stage, ...] = ()
    values: Mapping[str, object] = field(default_factory=dict)
    for_pairs: Nodes = field(default_factory=dict)
    for_few: Nodes = field(default_factory=dict)
    for_one: Nodes = field(default_factory=dict)
    neighbour: Literal["item", "user"] = "item"
    base: str = ""
    additive: bool = False
    keeps_lists: bool = False
    watch: Node | None = None
    without_ratings: bool = False


@dataclass(frozen=True)
class Data:
    """What a recipe may know about the data. `items` is that table as the engine names it."""

    dialect: Dialect
    items: str
    baskets: bool
    text_columns: tuple[str, ...]


@dataclass(frozen=True)
class Algorithm:
    name: str
    summary: str
    task: Literal["rating", "ranking"]
    recipe: Callable[[Settings, Data], Recipe]
    settings: Mapping[str, Setting] = field(default_factory=dict)
    repeats: bool = False

    def check(self, given: Settings) -> dict[str, Any]:
        for name in given:
            if name not in self.settings:
                valid = ", ".join(self.settings) or "none"
                raise RecsqlError(f"{self.name} has no setting {name!r}. Its settings: {valid}.")
        return {name: self.settings[name].check(name, value) for name, value in given.items()}

    def complete(self, given: Settings) -> dict[str, Any]:
        return {name: given.get(name, setting.default) for name, setting in self.settings.items()}
