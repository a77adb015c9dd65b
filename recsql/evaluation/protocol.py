"""The options that `evaluate` and `tune` share: what is held out, and what counts as a hit."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from datetime import datetime
from typing import Any, Self

from recsql.checks import check_number, check_options, checked_time, listed
from recsql.errors import RecsqlError
from recsql.lists.options import OPTIONS, ListOptions, check_n, options_of
from recsql.models.declaration import Setting

SPLITS = ("random", "kfold", "time", "last", "replay")
# The options that decide what is on a list. `repeats` takes the place of include_rated.
FILTERS = [n for n in options_of("rank") if not OPTIONS[n].presents and n != "include_rated"]
# The splits that read each option. Given with another one, it would be ignored in silence.
_READ_BY = {
    "test_size": ("random", "time", "replay", None),
    "folds": ("kfold", "replay"),
    "last": ("last",),
    "cutoff": ("time",),
    "test_options": ("given",),
}


@dataclass(frozen=True, eq=False)
class Protocol:
    """How models are tested. Make one with `checked`.

    `split` is "given" when there is a `test` set. If the caller chose no split, it is None until
    `Splitter` has looked at the data. `Splitter` also sets the last two fields: `why` is the reason
    for not splitting by time, and `baskets_alone` says that the data has no users.
    """

    split: str | None = None
    test: Any = None
    test_options: Mapping[str, Any] | None = None
    test_size: float = 0.2
    folds: int = 5
    last: int = 1
    cutoff: datetime | None = None
    n: int = 10
    liked: float | None = None
    repeats: bool = False
    seed: int = 0
    hit_events: Any = None
    filters: ListOptions = field(default_factory=ListOptions)
    why: str = ""
    baskets_alone: bool = False

    @classmethod
    def checked(cls, **options: Any) -> Self:
        check_options(options, [*(each.name for each in fields(cls)[:-3]), *FILTERS])
        filters = {name: options.pop(name) for name in FILTERS if name in options}
        given = cls(**options)
        split = None if given.split is None else one_of("split", given.split, SPLITS)
        if split is None and (given.cutoff is not None or given.seed != cls.seed):
            split = "random" if given.cutoff is None else "time"
        if given.test is not None and split not in (None, "random"):
            raise RecsqlError(f"A test set takes the place of a split. Leave out split={split!r}.")
        if not isinstance(given.repeats, bool):
            raise RecsqlError(f"repeats must be True or False, not {given.repeats!r}.")
        if filters.get("max_repeats") and not given.repeats:
            raise RecsqlError("max_repeats goes with repeats=True, or no repeat could be a hit.")
        liked = given.liked
        protocol = cls(
            split if given.test is None else "given",
            given.test,
            given.test_options or None,
            check_number("test_size", given.test_size, float, 0.001, 0.999),
            check_number("folds", given.folds, int, 2, 100),
            check_number("last", given.last, int, 1, 1_000_000),
            checked_time("cutoff", given.cutoff),
            check_n(given.n),
            None if liked is None else check_number("liked", liked, float, -(10**15), 10**15),
            given.repeats,
            check_number("seed", given.seed, int, 0, 2**53),
            None if given.hit_events is None else listed(given.hit_events),
            ListOptions.checked(
                "rank", filters | {"include_rated": given.repeats, "reasons": False}
            ),
        )
        for name, splits in _READ_BY.items():
            if getattr(protocol, name) != getattr(cls, name) and protocol.split not in splits:
                needs = (
                    "test"
                    if "given" in splits
                    else " or ".join(f"split={s!r}" for s in splits if s)
                )
                raise RecsqlError(f"{name} goes with {needs}.")
        return protocol

    def for_baskets_alone(self) -> Self:
        """The protocol for orders without users, where each basket stands for a user."""
        if self.repeats or self.split not in (None, "random", "kfold"):
            raise RecsqlError(
                "These orders have no users, so nobody has a later order to predict. Leave out "
                "split, cutoff, test and repeats, to hide random items of each basket and predict "
                "them from its other items. Or load the orders with user=."
            )
        return replace(self, split=self.split or "random", baskets_alone=True)

    @property
    def pairs_recur(self) -> bool:
        """Whether a user and item may have events on both sides of the split."""
        return self.repeats or "exclude_events" in self.filters

    def values(self) -> dict[str, object]:
        """The settings that the files in sql/evaluation read."""
        names = ("test_size", "last", "cutoff", "n", "liked")
        values = {name: getattr(self, name) for name in names}
        return values | {"salt": f"{self.seed}:", "repeats": self.pairs_recur, "at_least": False}

    def describe(self, *, baskets: bool) -> str:
        """What was held out, in a sentence. A time split's `cutoff` must be known by now."""
        unit = "basket" if baskets else "row"
        last = unit if self.last == 1 else f"{self.last} {unit}s"
        drawn = f"{unit}s" if self.pairs_recur else "user-item pairs"
        note = ""
        if self.baskets_alone:
            drawn, note = "order lines", " The orders have no users, so each basket stands for one."
        return {
            "random": f"Held out a random {self.test_size * 100:g}% of the {drawn} "
            f"(seed {self.seed}).",
            "kfold": f"Held out each of {self.folds} random folds in turn (seed {self.seed}).",
            "time": f"Split by time: held out everything from {self.cutoff} on.",
            "last": f"Held out each user's last {last}. {self.why}".strip(),
            "replay": f"Replayed rows from the newest {self.test_size * 100:g}%: each was "
            "predicted from all rows before it, with a fit from the start of its window.",
            "given": "Held out the given test set.",
        }[str(self.split)] + note


def one_of(name: str, value: object, choices: tuple[str, ...]) -> str:
    return str(Setting(str, choices[0], "", choices).check(name, value))
