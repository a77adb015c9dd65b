"""What parsing finds in a SELECT. These are plain values, so they load without the parser."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Input:
    """A name after `from` or `join`."""

    name: str
    alias: str


@dataclass(frozen=True)
class Setting:
    name: str


@dataclass(frozen=True)
class Bytewise:
    """Follows a column that is to be ordered by its bytes if it is text."""

    column: str


@dataclass(frozen=True)
class Select:
    """A file's CTE or its final SELECT. `pieces` is its SQL for one dialect, and `source` the SQL
    that it was made from. A `plain` one only picks rows and columns of one input, and a
    `row_by_row` one also keeps every row."""

    comment: str
    source: str
    inputs: tuple[Input, ...]
    pieces: tuple[str | Input | Setting | Bytewise, ...]
    plain: bool
    row_by_row: bool


@dataclass(frozen=True)
class Side:
    """One input of a `PairSum`. Its `key` column is called `output` in the result. `query` reads
    `side`, and selects `id`, `axis` and the factors `f1`, `f2`, …; factor 0 is the number 1."""

    input: Input
    key: str
    output: str
    query: str


Products = tuple[tuple[int, int], ...]
"""A sum's terms: each a factor of the left side, and the factor of the right that it multiplies."""


@dataclass(frozen=True)
class PairSum:
    """A SELECT that joins two inputs on one column, groups by a key of each, and sums products.

    `finish` is that SELECT over `sums`, whose columns are `id`, `other_id`, `s0`, `s1`, ….
    `columns` names the results that are nothing but one sum. With `distinct`, the keys differ.
    With `nearest`, a side and one of its factors, a pair sums only the k terms where that is
    highest. `given` is a third input with the only pairs that are summed, each of them once.
    """

    left: Side
    right: Side
    distinct: bool
    sums: tuple[Products, ...]
    columns: Mapping[str, int]
    finish: str
    nearest: tuple[int, int] | None
    given: Input | None


@dataclass(frozen=True)
class Top:
    """A SELECT that keeps the rows with the highest `column`, and then the first `tie`, in each
    group of its one input. `k` names the setting that says how many, and `rest` is the SELECT
    without that cut."""

    groups: tuple[str, ...]
    column: str
    tie: str
    k: str
    rest: str
