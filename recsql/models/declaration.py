"""What an algorithm declares: its settings, and the recipe of SQL steps that they select."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from recsql.checks import check_number, checked_value
from recsql.errors import RecsqlError
from recsql.ids import Kind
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
        value = checked_value(name, value, str | float | Sequence[Any] | Mapping[Any, Any] | None)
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
        if "as given" in value:  # It is a source.
            return " ".join(value["as given"].split())
        pairs = ",".join(f"{name}:{as_text(each)}" for name, each in value.items())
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
class Wording:
    """How a model's answers are explained."""

    #: Whether the terms of a score stand for the user's items or for other users.
    neighbour: Literal["item", "user"] = "item"
    #: What `explain` calls the amount that the terms are added to, if there is one.
    base: str = ""
    #: Why an item is listed when none of the user's own is the cause.
    reason: str = "suits your taste"
    #: Why an item is listed when it only fills the list.
    fill_reason: str = "popular"
    #: The share of a score that one of the user's items must bring, to be called its cause.
    clear_share: float = 0.0


@dataclass(frozen=True)
class Shortcuts:
    """Quicker ways to the same answers. A model is right without any of them."""

    #: Without a fit, the sum over pairs that is bound as `pair_sums` can be cut down to a few
    #: items. These name the alias in it to cut down to the items that are scored, to the user's
    #: own items, and to the item whose neighbours are wanted.
    scored_alias: str = ""
    own_alias: str = ""
    similar_alias: str = ""
    #: Steps that replace others in one user's list or a few predictions, with a fit.
    fitted_list: Nodes = field(default_factory=dict)
    #: The same without a fit, for a list that leaves out all of the user's items.
    unfitted_list: Nodes = field(default_factory=dict)
    #: Stages that are too large to compute first and store afterwards.
    streamed: tuple[str, ...] = ()


@dataclass(frozen=True)
class Recipe:
    """How a model's SQL files are bound. `contract.py` states what `steps` must bind."""

    steps: Nodes
    #: The relations that `fit` stores.
    stages: tuple[str, ...] = ()
    #: Settings of the SQL files that the user does not choose.
    values: Mapping[str, object] = field(default_factory=dict)
    #: Steps that only a fit can compute, in place of the ones that answer without it.
    learned: Nodes = field(default_factory=dict)
    #: Stages that a fit stores only if they have rows. Without one, these cheaper steps take the
    #: place of those that need it.
    optional: Mapping[str, Nodes] = field(default_factory=dict)
    #: Stages that depend on nothing but what `watch` hashes. A refit keeps them until that changes.
    of_items: tuple[str, ...] = ()
    #: For each stage that items can join without a refit, the relation of the rows to add.
    new_items: Mapping[str, str] = field(default_factory=dict)
    #: The steps with a row per user, item and neighbour, which given pairs cut down. A model
    #: whose scores owe nothing to the user's items has none.
    pair_terms: tuple[str, ...] = ("terms",)
    wording: Wording = Wording()
    shortcuts: Shortcuts = field(default_factory=Shortcuts)
    #: Popular items follow an item's neighbours, where those are too few.
    fills_similar: bool = False
    #: Stages, or steps over them, that a stored fit shows as views named `<model>_<key>`.
    published: Mapping[str, str] = field(default_factory=dict)
    #: A small stage, and what puts its rows into words for `status`.
    summary: tuple[str, Callable[[Sequence[Mapping[str, Any]]], str]] | None = None
    #: Hashes an input other than the users' rows that makes a fit stale.
    watch: Node | None = None
    #: The model works on items alone, so it can be fitted before anyone has rated any.
    without_ratings: bool = False
    #: A ranker's score below 0 is only low, as a logarithm is, and does not speak against an item.
    any_sign: bool = False

    @property
    def has_base_scores(self) -> bool:
        return "base_scores" in self.steps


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
    action_phrases: Mapping[str, str | None] = field(default_factory=dict)
    vector_columns: tuple[str, ...] = ()
    ids: Mapping[str, Kind] = field(default_factory=lambda: {"user_id": "integer"})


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
