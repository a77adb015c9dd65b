"""The two inputs of a product: ids as small integers, and rows of a table as matrices."""

from bisect import bisect_left
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from recsql.errors import RecsqlError

if TYPE_CHECKING:
    from recsql.jobs.products.kernels import Matrix, Numbers

Array = NDArray[Any]


class Numbering:
    """The distinct ids of a column, numbered from 0 in ascending order."""

    def __init__(self, column: pa.ChunkedArray | pa.Array) -> None:
        self.ids = pc.unique(column).drop_null().sort()

    def __len__(self) -> int:
        return len(self.ids)

    def numbers(self, column: pa.ChunkedArray | pa.Array) -> "Numbers":
        """The number of each id in a column, or -1 for one that has none."""
        found = pc.index_in(column, self.ids.cast(column.type)).fill_null(-1)
        return np.require(found.to_numpy(), np.int32, "W")

    @property
    def is_text(self) -> bool:
        return not pa.types.is_integer(self.ids.type)

    def between(self, first: Any, end: Any) -> tuple[int, int]:
        """The range of numbers of the ids from `first` to before `end`, where None is no bound."""
        low = 0 if first is None else self._count_before(first)
        return low, len(self) if end is None else self._count_before(end)

    def _count_before(self, bound: Any) -> int:
        wanted = str(bound) if self.is_text else bound
        return bisect_left(self.ids, wanted, key=lambda scalar: scalar.as_py())

    def column(self, numbers: Array) -> pa.Array:
        """The ids with these numbers."""
        return pa.DictionaryArray.from_arrays(numbers.view(np.int32), self.ids, safe=False)


class JoinKeys:
    """The distinct join keys of some rows, numbered from 0. A key may have several columns, and
    keys of one column are numbered in ascending order. `of_rows` has each row's number."""

    def __init__(self, columns: list[pa.ChunkedArray]) -> None:
        self._columns = [Numbering(column) for column in columns]
        self._prefixes: list[Numbering] = []  # of the first two columns, the first three, …
        self.of_rows = self._numbers(columns)
        self._distinct = [self._columns[0].ids]
        if self._prefixes:
            examples = np.empty(len(self._prefixes[-1]), np.int64)
            examples[self.of_rows] = np.arange(len(self.of_rows))
            self._distinct = [column.take(examples) for column in columns]

    def __len__(self) -> int:
        return len(self._distinct[0])

    def _numbers(self, columns: list[pa.ChunkedArray]) -> "Numbers":
        numbers = self._columns[0].numbers(columns[0])
        for step, (values, column) in enumerate(zip(self._columns[1:], columns[1:], strict=True)):
            # Each part is at least -1, so no two different pairs of parts give the same integer.
            both = pa.array(numbers.astype(np.int64) * (len(values) + 1) + values.numbers(column))
            if step == len(self._prefixes):
                self._prefixes.append(Numbering(both))
            numbers = self._prefixes[step].numbers(both)
        return numbers

    def numbers_in(self, other: "JoinKeys") -> "Numbers":
        """For each of these keys, the number that it has among the others, or -1."""
        return other._numbers(self._distinct)


class Operand:
    """One input, whose columns are an id, the join keys and the factors. `ids` numbers the ids
    that count, if those are not just the ones that it has."""

    def __init__(self, rows: pa.Table, n_join_keys: int, ids: Numbering | None = None) -> None:
        with ThreadPoolExecutor(1) as pool:
            keys = pool.submit(JoinKeys, rows.columns[1 : 1 + n_join_keys])
            self.ids = Numbering(rows.column(0)) if ids is None else ids
            self._id_numbers = self.ids.numbers(rows.column(0))
            # Copies, since any one column would keep all of the table in memory.
            self._factors = [_values(column) for column in rows.columns[1 + n_join_keys :]]
        self.keys = keys.result()

    def __len__(self) -> int:
        return len(self._id_numbers)

    @cached_property
    def by_id(self) -> "Matrix":
        """A row for each id, and a column for each join key."""
        return matrix(self._id_numbers, self.keys.of_rows, len(self.ids), *self._factors)

    @cached_property
    def by_key(self) -> "Matrix":
        """A row for each join key, and a column for each id."""
        return matrix(self.keys.of_rows, self._id_numbers, len(self.keys), *self._factors)

    def n_joined_rows(self, other: "Operand") -> int:
        """How many rows a join with the other operand gives at most. This needs no kernel."""
        # A join key that the other lacks has the number -1, and so finds the spare 0 at the end.
        sizes = np.bincount(other.keys.of_rows, minlength=len(other.keys) + 1)
        return int(sizes[self.keys.numbers_in(other.keys)].take(self.keys.of_rows).sum())

    def joined_rows(self, other: "Operand") -> Array:
        """For each id, how many rows that join gives."""
        from recsql.jobs.products import kernels

        sizes, counts = np.zeros(len(other.keys) + 1), np.zeros(len(self.ids))
        kernels.add_up(other.keys.of_rows, other._id_numbers, np.ones(len(other.ids)), sizes)
        matches = sizes[self.keys.numbers_in(other.keys)]
        kernels.add_up(self._id_numbers, self.keys.of_rows, matches, counts)
        return counts


class Vectors:
    """One input of a dense product. Its columns are an id and an array of finite numbers, with one
    row for each id. `exact` has the arrays in the order of the ids."""

    def __init__(self, rows: pa.Table) -> None:
        self.ids = Numbering(rows.column(0))
        lengths = pc.unique(pc.list_value_length(rows.column(1))).to_pylist()
        if len(lengths) > 1 or len(self.ids) < len(rows):
            raise RecsqlError("A product of vectors needs one for each id, all of the same length.")
        self.exact = np.empty((len(rows), max(lengths, default=0)))
        for batch in rows.to_batches():
            numbers = batch.column(1).flatten().to_numpy(zero_copy_only=False)
            shape = len(batch), self.exact.shape[1]
            self.exact[self.ids.numbers(batch.column(0))] = numbers.reshape(shape)
        #: The largest norm, or 1 if that is 0.
        self.scale = float(np.einsum("ij,ij->i", self.exact, self.exact).max(initial=0) ** 0.5) or 1

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def rough(self) -> Array:
        """The vectors in single precision, and divided by `scale` so that none overflows."""
        return np.divide(self.exact, self.scale, out=np.empty(self.exact.shape, np.float32))

    def n_joined_rows(self, other: "Vectors") -> int:
        """Each id meets every other id."""
        return len(self) * len(other)


def _values(column: pa.ChunkedArray) -> Array:
    """A null counts as 0, since a sum skips it."""
    filled = column.fill_null(0) if column.null_count else column
    return np.concatenate([np.zeros(0), *(chunk.to_numpy() for chunk in filled.chunks)])


def matrix(rows: Array, columns: Array, n_rows: int, *factors: Array) -> "Matrix":
    """Entries whose row or column is -1 are left out. Entries in the same cell stay apart, as
    rows do in a join."""
    from recsql.jobs.products import kernels

    if columns.min(initial=0) < 0:
        rows = np.where(columns < 0, np.int32(-1), rows)
    starts, order = grouped(rows, n_rows)
    values = np.empty((len(factors), len(order)))
    for factor, row in zip(factors, values, strict=True):
        factor.take(order, out=row, mode="clip")
    return kernels.Matrix(starts, columns.take(order).view(np.uint32), values)


def grouped(rows: Array, n_rows: int) -> tuple[Array, Array]:
    """Where each row starts once the entries are sorted by their rows, and that order."""
    from recsql.jobs.products import kernels

    starts, order = np.zeros(n_rows + 2, np.uint32), np.empty(len(rows), np.uint32)
    kernels.group(rows.view(np.int32), starts, order)
    return starts[:-1], order[: starts[-1]]
