"""What parsing finds in a SELECT. These are plain values, so they load without the parser."""

from collections.abc import Mapping
from dataclasses import dataclass

SETTING = "recsql_setting_"
"""Takes the place of the colon in `:name` while a SELECT is parsed and translated."""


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
class Top:
    """A SELECT that keeps, in each group of its one input, the k rows with the highest `column`
    and then the lowest `tie`. `k` is the name of a setting, and `uncut` is the SELECT without
    that cut."""

    groups: tuple[str, ...]
    column: str
    tie: str
    k: str
    uncut: str


@dataclass(frozen=True)
class PairFilter:
    """A SELECT that keeps those of its `rows` whose two ids are among `pairs`."""

    rows: Input
    pairs: Input


@dataclass(frozen=True)
class Select:
    """A file's CTE, or its final SELECT."""

    comment: str
    #: The SQL as it was written.
    source: str
    inputs: tuple[Input, ...]
    #: The SQL for one dialect, with markers for what a plan fills in.
    pieces: tuple[str | Input | Setting | Bytewise, ...]
    #: It only picks rows and computes columns, with no join, grouping or window.
    plain: bool
    #: It is plain, and gives one row for each row of its one input.
    row_by_row: bool
    #: It is marked with the comment `-- Sum over pairs.`
    is_pair_sum: bool
    top: Top | None
    pair_filter: PairFilter | None


@dataclass(frozen=True)
class SumInput:
    """One input of a `PairSum`. Its column `id` is called `output` in the result. `query` reads
    the input as `operand`, and selects the id, the join keys and the factors 1, 2, …."""

    input: Input
    id: str
    output: str
    query: str


Products = tuple[tuple[int, int], ...]
"""The terms of a sum. Each is the number of a factor of the left input, and of the factor of the
right input that it multiplies. Factor 0 is the number 1."""


@dataclass(frozen=True)
class PairSum:
    """A SELECT that joins two inputs on equal join keys, groups by an id of each, and sums
    products of their columns. In its dense form it has no join keys: it pairs every id with every
    other id, and its one sum is the `dot` of an array of each."""

    left: SumInput
    right: SumInput
    n_join_keys: int
    #: The two ids of a pair must differ.
    distinct: bool
    #: The first is the count of joined rows.
    sums: tuple[Products, ...]
    #: The columns of the result that are nothing but one sum, and its number.
    columns: Mapping[str, int]
    #: Computes the result from a relation `sums`, whose columns are id, other_id, s0, s1, ….
    finish: str
    #: An input (0 or 1) and one of its factors. A pair sums only the k terms where it is highest.
    nearest: tuple[int, int] | None
    #: A third input, with the only pairs that are summed.
    given: Input | None

    @property
    def is_dense(self) -> bool:
        return self.n_join_keys == 0
