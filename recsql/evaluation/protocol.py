"""The options that `evaluate` and `tune` share: what is held out, and what counts as a hit."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from datetime import UTC, date, datetime
from typing import Any, Self

from recsql.checks import check_number, check_options
from recsql.errors import RecsqlError
from recsql.models.declaration import Setting
from recsql.models.filters import check_n

SPLITS = ("random", "kfold", "time", "last")
# The splits that read each option. Given with another one, it would be ignored in silence.
_READ_BY = {
    "test_size": ("random", "time"),
    "folds": ("kfold",),
    "last": ("last",),
    "cutoff": ("time",),
    "test_options": ("given",),
}


@dataclass(frozen=True, eq=False)
class Protocol:
    """Once checked, `split` is "given" when there is a `test` set."""

    split: str = "random"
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

    @classmethod
    def checked(cls, **options: Any) -> Self:
        check_options(options, (field.name for field in fields(cls)))
        given = cls(**options)
        split = one_of("split", given.split, SPLITS)
        if given.test is not None and split != cls.split:
            raise RecsqlError(f"A test set takes the place of a split. Leave out split={split!r}.")
        if not isinstance(given.repeats, bool):
            raise RecsqlError(f"repeats must be True or False, not {given.repeats!r}.")
        liked = given.liked
        protocol = cls(
            split if given.test is None else "given",
            given.test,
            given.test_options or None,
            check_number("test_size", given.test_size, float, 0.001, 0.999),
            check_number("folds", given.folds, int, 2, 100),
            check_number("last", given.last, int, 1, 1_000_000),
            None if given.cutoff is None else _moment(given.cutoff),
            check_n(given.n),
            None if liked is None else check_number("liked", liked, float, -(10**15), 10**15),
            given.repeats,
            check_number("seed", given.seed, int, 0, 2**53),
        )
        for name, splits in _READ_BY.items():
            if getattr(protocol, name) != getattr(cls, name) and protocol.split not in splits:
                needs = "test" if "given" in splits else " or ".join(f"split={s!r}" for s in splits)
                raise RecsqlError(f"{name} goes with {needs}.")
        return protocol

    def values(self) -> dict[str, object]:
        """The settings that the files in sql/evaluation read."""
        names = ("test_size", "last", "cutoff", "n", "liked", "repeats")
        return {name: getattr(self, name) for name in names} | {"salt": f"{self.seed}:"}

    def describe(self, *, baskets: bool) -> str:
        """What was held out, in a sentence. A time split's `cutoff` must be known by now."""
        unit = "basket" if baskets else "row"
        last = unit if self.last == 1 else f"{self.last} {unit}s"
        drawn = f"{unit}s" if self.repeats else "user-item pairs"
        return {
            "random": f"Held out a random {self.test_size * 100:g}% of the {drawn} "
            f"(seed {self.seed}).",
            "kfold": f"Held out each of {self.folds} random folds in turn (seed {self.seed}).",
            "time": f"Held out everything from {self.cutoff} on.",
            "last": f"Held out each user's last {last}.",
            "given": "Held out the given test set.",
        }[self.split]


def one_of(name: str, value: object, choices: tuple[str, ...]) -> str:
    return str(Setting(str, choices[0], "", choices).check(name, value))


def _moment(value: object) -> datetime:
    """As times are stored: in UTC, without a zone."""
    try:
        text = value.isoformat() if isinstance(value, date) else value
        moment = datetime.fromisoformat(text if isinstance(text, str) else "")
    except ValueError:
        raise RecsqlError(
            f"cutoff must be a time such as 2024-01-31 or 2024-01-31 18:30, not {value!r}."
        ) from None
    return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
