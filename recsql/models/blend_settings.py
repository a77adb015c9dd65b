"""A blend's `models` and `weights`, checked.

A blend holds a copy of a stored model's settings, not its name. So it cannot come to hold itself,
and outlives that model.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from recsql.checks import check_number
from recsql.errors import RecsqlError
from recsql.models.declaration import Algorithm, Setting, Settings


@dataclass(frozen=True)
class Part:
    name: str
    algorithm: Algorithm
    settings: Settings


def entries(value: Any) -> list[Any]:
    if isinstance(value, str):
        value = value.split(",")
    if not isinstance(value, Sequence) or not value:
        raise RecsqlError(f'models must be a list, as in ["rp3beta", "als"], not {value!r}.')
    return [entry.strip().lower() if isinstance(entry, str) else entry for entry in value]


@dataclass(frozen=True)
class Models(Setting):
    """Each is a built-in model's name, or a mapping of its `name`, `algorithm` and `settings`."""

    known: Mapping[str, Algorithm] = field(default_factory=dict, repr=False)

    def check(self, name: str, value: Any) -> Any:
        checked = [self._entry(entry) for entry in entries(value)]
        parts = self.parts(checked)
        names = [part.name for part in parts]
        if twice := [each for each in names if names.count(each) > 1]:
            raise RecsqlError(f"models has {twice[0]} twice. Store one under another name.")
        if len(tasks := {part.algorithm.task: part.name for part in parts}) > 1:
            raise RecsqlError(
                f"{tasks['rating']} predicts ratings and {tasks['ranking']} ranks items. "
                "A blend takes models of one kind."
            )
        return checked

    def _entry(self, entry: Any) -> Any:
        given = {"name": entry, "algorithm": entry} if isinstance(entry, str) else entry
        if not isinstance(given, Mapping) or given.keys() - {"settings"} != {"name", "algorithm"}:
            raise RecsqlError(f"models must list models or their names, and has {entry!r}.")
        name, algorithm, settings = given["name"], given["algorithm"], given.get("settings", {})
        if str(algorithm) not in self.known:
            raise RecsqlError(f"There is no model {algorithm!r}. Models: {', '.join(self.known)}.")
        if not (re.fullmatch(r"[a-z][a-z0-9_]*", str(name)) and isinstance(settings, Mapping)):
            raise RecsqlError(f"models must list models or their names, and has {entry!r}.")
        chosen = self.known[algorithm]
        usual = chosen.complete({})
        settings = {key: each for key, each in chosen.check(settings).items() if each != usual[key]}
        if name == algorithm and not settings:
            return name
        return {"name": str(name), "algorithm": algorithm, "settings": settings}

    def parts(self, checked: Sequence[Any]) -> list[Part]:
        def part(name: str, algorithm: str, settings: Settings) -> Part:
            complete = self.known[algorithm].complete(settings)
            return Part(name, self.known[algorithm].given(complete), complete)

        return [part(e, e, {}) if isinstance(e, str) else part(**e) for e in checked]


class Weights(Setting):
    """Numbers in the order of the models, or by their names."""

    def check(self, name: str, value: Any) -> Any:
        if isinstance(value, str) and value != "none" and ":" not in value:
            value = value.split(",")
        if isinstance(value, list | tuple):
            return [check_number(name, each, float, 0, self.highest) for each in value]
        return super().check(name, value)


def shares(weights: Any, names: Sequence[str]) -> list[float]:
    """The given weights, or equal ones, adding up to 1."""
    listed = [1.0] * len(names) if weights is None else weights
    if isinstance(weights, Mapping):
        listed = [weights[name] for name in names] if weights.keys() == set(names) else []
    if len(listed) != len(names):
        raise RecsqlError(f"weights must have one number for each of {', '.join(names)}.")
    if min(listed) < 0 or not sum(listed):
        raise RecsqlError("A blend's weights are 0 or more, and not all 0.")
    return [weight / sum(listed) for weight in listed]
