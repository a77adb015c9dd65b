"""What an algorithm declares: its settings, and the recipe of SQL steps that they select."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from recsql.checks import check_number
from recsql.errors import RecsqlError
from recsql.plans.dialects import Dialect
from recsql.plans.plan import Node, Nodes

Settings = Mapping[str, Any]


@dataclass(frozen=True)
class Setting:
    """`kind` is int, float, str, list (of names) or dict (of names to numbers). `search` is what
    `tune` tries by default."""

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
        if self.kind is dict:
            return _numbers(name, value)
        if self.kind is str:
            if isinstance(value, str) and (value in self.choices or not self.choices):
                return value
            wanted = "one of " + ", ".join(self.choices) if self.choices else "text"
            raise RecsqlError(f"{name} must be {wanted}, not {value!r}.")
        return check_number(name, value, self.kind, self.lowest, self.highest)


def as_text(value: Any) -> str:
    """A setting as the command line takes it. One of a blend's models goes by its name."""
    if isinstance(value, Mapping):
        pairs = ",".join(f"{name}:{number}" for name, number in value.items())
        return str(value.get("name", pairs) if "algorithm" in value else pairs)
    return ",".join(map(as_text, value)) if isinstance(value, list) else str(value)


def _numbers(name: str, value: Any) -> dict[str, float]:
    """As text, `walks:1,base:0.01`."""
    if isinstance(value, str):
        value = dict(entry.strip().rpartition(":")[::2] for entry in value.split(","))
    if not (isinstance(value, Mapping) and value and all(isinstance(k, str) and k for k in value)):
        raise RecsqlError(f"{name} must map names to numbers, as in a:1,b:0.5, not {value!r}.")
    return {key: check_number(key, each, float, -(10**6), 10**6) for key, each in value.items()}


@dataclass(frozen=True)
class Recipe:
    """How a model's files are bound. `steps` binds `scores`, the `terms` behind a score and, for
    a model with similar items, `neighbours`. A model that scores a `shortlist` also binds
    `likely_items`, the order that it is taken from, and the `totals` that are added to it."""

    steps: Nodes
    #: What `fit` stores.
    stages: tuple[str, ...] = ()
    values: Mapping[str, object] = field(default_factory=dict)
    #: Steps that only a fit can compute, in place of the ones that answer without it.
    learned: Nodes = field(default_factory=dict)
    #: Steps beside a fit that bring in the `newcomers`: items that were described since.
    since_fit: Nodes = field(default_factory=dict)
    #: Other steps for lists: of a few users without a fit, and with the users' own items.
    for_few: Nodes = field(default_factory=dict)
    for_repeats: Nodes = field(default_factory=dict)
    #: The steps with a row per user, item and neighbour, which given pairs cut down.
    matches: tuple[str, ...] = ("terms",)
    #: The alias in `pair_sums` that may be cut down to the scored items, to the user's own, and
    #: to the item whose neighbours are wanted.
    scored_side: str = ""
    own_side: str = ""
    similar_side: str = "one"
    #: Popular items follow an item's neighbours, where those are too few.
    fills_similar: bool = False
    neighbour: Literal["item", "user"] = "item"
    #: Why an item is listed when none of the user's own is the cause: if scored, and as a fill.
    reason: str = "suits your taste"
    fill_reason: str = "popular"
    #: The terms with their `kind`, and the name of what they are added to, for `explain`.
    explained: str = "kinded_terms"
    base: str = ""
    #: The stored `pair_sums` add up over users, so that a refit can swap one user's share.
    additive: bool = False
    #: A fit also stores each user's plain list, where planning it is slow.
    keeps_lists: bool = False
    #: Stages, or steps over them, that a stored fit shows as views named `<model>_<key>`.
    published: Mapping[str, str] = field(default_factory=dict)
    #: A small stage, and what puts its rows into words for `status`.
    summary: tuple[str, Callable[[Sequence[Mapping[str, Any]]], str]] | None = None
    #: Hashes an input other than the users' rows that makes a fit stale.
    watch: Node | None = None
    without_ratings: bool = False


@dataclass(frozen=True)
class Data:
    """What a recipe may know about the data. `items` is that table as the engine names it, and
    `foreign` data is in a table of the user's. The last two are made in state/event_types.py."""

    dialect: Dialect
    items: str
    baskets: bool
    text_columns: tuple[str, ...]
    has_events: bool
    declared_scale: bool
    foreign: bool
    event_meanings: Mapping[str, Sequence[str]] = field(default_factory=dict)
    deeds: Mapping[str, str | None] = field(default_factory=dict)


@dataclass(frozen=True)
class Algorithm:
    name: str
    summary: str
    task: Literal["rating", "ranking"]
    recipe: Callable[[Settings, Data], Recipe]
    settings: Mapping[str, Setting] = field(default_factory=dict)
    repeats: bool = False
    #: For one whose task and repeats follow from its settings.
    adapt: Callable[["Algorithm", Settings], "Algorithm"] | None = None

    def given(self, settings: Settings) -> "Algorithm":
        return self.adapt(self, settings) if self.adapt else self

    def check(self, given: Settings) -> dict[str, Any]:
        for name in given:
            if name not in self.settings:
                valid = ", ".join(self.settings) or "none"
                raise RecsqlError(f"{self.name} has no setting {name!r}. Its settings: {valid}.")
        return {name: self.settings[name].check(name, value) for name, value in given.items()}

    def complete(self, given: Settings) -> dict[str, Any]:
        return {name: given.get(name, setting.default) for name, setting in self.settings.items()}
