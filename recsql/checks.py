"""Checks of a caller's arguments. A public call's annotations say what it takes."""

import functools
import inspect
import math
import numbers
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from contextlib import suppress
from datetime import UTC, datetime
from types import NoneType, UnionType
from typing import Any, Literal, NoReturn, TypeVar, Union, cast, get_args, get_origin

from recsql.errors import RecsqlError

F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T")

_NOUNS: dict[object, str] = {
    NoneType: "None",
    bool: "True or False",
    str: "text",
    int: "a whole number",
    float: "a number",
    os.PathLike: "a path",
    Mapping: "a dict",
    Sequence: "a list",
    Iterable: "a list",
    tuple: "a pair",
}
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def listed(values: Any) -> tuple[Any, ...]:
    """Some ids, or a single one."""
    if hasattr(values, "columns"):
        raise RecsqlError('Pass a column of ids, such as frame["item_id"], not a whole table.')
    if getattr(values, "ndim", 1) > 1:
        raise RecsqlError(f"Pass a flat list of ids, not an array of shape {values.shape}.")
    if getattr(values, "ndim", 1) == 0 and hasattr(values, "item"):
        return (values.item(),)
    many = isinstance(values, Iterable) and not isinstance(values, str | bytes)
    return tuple(values) if many else (values,)


def check_number(name: str, value: object, kind: type, lowest: float, highest: float) -> Any:
    number = math.nan
    if isinstance(value, str | numbers.Real) and not isinstance(value, bool):
        try:
            number = float(value)
        except (ValueError, OverflowError):
            number = math.nan
    if lowest <= number <= highest and (kind is float or number.is_integer()):
        return kind(number)
    noun = "a whole number" if kind is int else "a number"
    raise RecsqlError(f"{name} must be {noun} from {lowest:,} to {highest:,}, not {value!r}.")


def checked_text(name: str, text: str) -> str:
    if _UNSTORABLE.search(text):
        raise RecsqlError(
            f"{name} holds a NUL or half of a character, which a database cannot store. Remove it."
        )
    return text


def checked_time(name: str, value: object) -> datetime | None:
    """A date, a time, ISO 8601 text or epoch seconds, in UTC. One without a zone is UTC."""
    if value is None:
        return None
    with suppress(ValueError, OverflowError, OSError):
        if isinstance(value, numbers.Real) and not isinstance(value, bool):
            moment = datetime.fromtimestamp(float(value), UTC)
        else:
            moment = datetime.fromisoformat(str(value).strip())
        return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
    raise RecsqlError(
        f"{name} must be a datetime, text such as 2024-01-31 18:30, or epoch seconds, "
        f"not {value!r}."
    )


def checked_scale(scale: Any) -> list[float] | None:
    if scale is None:
        return None
    ends = [check_number("scale", end, float, -1e15, 1e15) for end in listed(scale)]
    if len(ends) != 2 or ends[0] >= ends[1]:
        raise RecsqlError(f"scale is the lowest and highest rating, as in (1, 5), not {scale!r}.")
    return ends


def check_options(given: Iterable[str], valid: Iterable[str]) -> None:
    names = list(valid)
    if unknown := [name for name in given if name not in names]:
        raise RecsqlError(f"There is no option {unknown[0]!r}. Options: {', '.join(names)}.")


def _fits(value: object, annotation: Any) -> bool:
    """Numbers may come as text, as on the command line. `check_number` sees to their range."""
    origin, inner = get_origin(annotation) or annotation, get_args(annotation)
    if origin in (Union, UnionType):
        return any(_fits(value, option) for option in inner)
    if origin is Literal:
        return isinstance(value, str) and value in inner
    if origin in (int, float):
        return isinstance(value, str | numbers.Number) and not isinstance(value, bool)
    if origin is Iterable:
        is_flat = getattr(value, "ndim", 1) == 1 and not isinstance(value, Set)
        return isinstance(value, Iterable) and is_flat
    if origin in (Sequence, tuple):
        return isinstance(value, list | tuple) and (
            all(_fits(part, inner[0]) for part in value)
            if origin is Sequence
            else len(value) == len(inner) and all(map(_fits, value, inner))
        )
    return isinstance(value, origin) if origin in _NOUNS else True


def _described(annotation: Any) -> str:
    origin, inner = get_origin(annotation) or annotation, get_args(annotation)
    if origin in (Union, UnionType):
        return " or ".join(dict.fromkeys(_described(o) for o in inner if o is not NoneType))
    if origin is Literal:
        return f"{'one of ' * (len(inner) > 1)}{', '.join(inner)}"
    parts = f" ({', '.join(map(_described, inner))})" if origin is tuple else ""
    return _NOUNS[origin] + parts


def checked_value(name: str, value: Any, annotation: Any) -> Any:
    """Where they would not do, NumPy's and pandas' scalars and columns become Python's own."""
    if not _fits(value, annotation):
        is_flat = hasattr(value, "tolist") and getattr(value, "ndim", 2) <= 1
        value = value.tolist() if is_flat else list(value) if isinstance(value, Set) else value
        if not _fits(value, annotation):
            raise RecsqlError(f"{name} must be {_described(annotation)}, not {value!r:.80}.")
    if isinstance(value, str):
        # A file's name may hold bytes that are not UTF-8.
        checked_text(name, re.sub("[\udc80-\udcff]", "?", value) if annotation is Any else value)
    return value


def checked(function: F) -> F:
    """Refuse, with a `RecsqlError`, arguments that the function's signature does not allow."""
    signature = inspect.signature(function)
    parameters = signature.parameters
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())

    @functools.wraps(function)
    def call(*arguments: Any, **options: Any) -> Any:
        if not takes_any:
            check_options(options, (name for name in parameters if name not in ("self", "source")))
        try:
            bound = signature.bind(*arguments, **options)
        except TypeError as error:
            raise RecsqlError(f"{function.__name__}(): {error}.") from None
        for name, value in bound.arguments.items():
            annotation = parameters[name].annotation
            if parameters[name].kind is inspect.Parameter.VAR_KEYWORD:
                value.update({key: checked_value(key, value[key], annotation) for key in value})
            else:
                bound.arguments[name] = checked_value(name, value, annotation)
        return function(*bound.args, **bound.kwargs)

    return cast("F", call)


def public(kind: type[T]) -> type[T]:
    """For a class that users hold and that holds a connection: check each public method."""

    def refuse_pickling(self: T) -> NoReturn:
        raise RecsqlError(
            f"A {kind.__name__} holds a connection, so it cannot be pickled or copied. "
            "Call recsql.connect in each process."
        )

    for name, member in list(vars(kind).items()):
        if inspect.isfunction(member) and not name.startswith("_"):
            setattr(kind, name, checked(member))
    kind.__reduce__ = refuse_pickling  # type: ignore[method-assign, assignment]
    return kind
