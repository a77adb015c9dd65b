"""Cut a job's work into blocks: small enough for memory, and large enough to be worth a query."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

Work = list[tuple[int, float]]
"""Each code, in order, with the number of joined rows that it causes."""

_MIN_SPAN, _MAX_SPAN = 64, 8192
_PLAIN_ROWS = 2**21
_MIN_ROWS = 500_000
_MAX_JOIN_KEYS = 2**20  # DuckDB joins through an array up to this many
# From this many rows per pair, summing into an array with a cell per pair beats a hash table.
_DENSE = 2
_BYTES_PER_HELD_PAIR = 16
_MAX_SCANNED_PAIRS = 150_000_000
_SPARE_CELLS = 2  # in each direction of such an array


@dataclass(frozen=True)
class Block:
    """A range of codes. In half of the pairs, `partners` is the range that it is paired with."""

    first: int
    last: int
    partners: tuple[int, int] | None = None


@dataclass(frozen=True)
class Cutter:
    """`width` is the number of codes that each code can be paired with."""

    work: Work
    width: int
    workers: int
    memory: int
    n_ratings: int

    @property
    def total(self) -> float:
        return sum(rows for _, rows in self.work)

    @property
    def n_pairs(self) -> float:
        """About how many different pairs the rows fall on."""
        width = max(self.width, 1)
        return sum(width * -math.expm1(-rows / width) for _, rows in self.work)

    @property
    def _cells(self) -> int:
        """The groups that a block may hold. More ratings make each block's scan cost more."""
        allowed = max(self.memory // self.workers // 256, 2**14)
        return int(2 ** round(math.log2(min(max(2**20, self.n_ratings // 2), 2**22, allowed))))

    def rows(self, *, keyed: bool) -> list[Block]:
        """Blocks of plain rows or, if `keyed`, of rows that are joined on a pair key."""
        if keyed:
            span = _MAX_JOIN_KEYS // (self.width + 1)
            return self._ranges(span if span >= _MIN_SPAN else _MAX_SPAN, self._cells * 16)
        return self._ranges(_MAX_SPAN, min(self._cells * 2, _PLAIN_ROWS))

    def pairs(self) -> tuple[list[Block], bool]:
        """Blocks of all pairs, and whether they are dense."""
        width = 2 ** (self.width + 1).bit_length()
        if self.total > len(self.work) * width * _DENSE and self._cells >= width * 16:
            return self._ranges(self._cells // width - _SPARE_CELLS, self._cells * 32), True
        return self._ranges(_MAX_SPAN, self._cells), False

    @property
    def can_hold_half(self) -> bool:
        """Whether pairs that could be pruned block by block are better kept until all are made.

        Sparse ones are stored in no useful order, so each later block has to scan them all.
        """
        fits = self.n_pairs * _BYTES_PER_HELD_PAIR <= self.memory
        return fits and (self._half_is_dense or self.n_pairs <= _MAX_SCANNED_PAIRS)

    @property
    def _half_is_dense(self) -> bool:
        return self.total > len(self.work) * self.width * _DENSE

    def half_pairs(self, n_sums: int) -> tuple[list[Block], bool]:
        """Blocks that meet only the codes from their own on, and whether they are dense."""
        if not self._half_is_dense:
            ranges = self._ranges(_MAX_SPAN, self._cells * 2)
            return [Block(b.first, b.last, (b.first, self.width)) for b in ranges], False
        # An array of many sums per cell is kept small enough to stay in the processor's cache.
        cells = min(self._cells, 2**19 if n_sums <= 2 else 2**17)
        span = min(256, cells // 256)
        reach = cells // span - _SPARE_CELLS
        return [
            Block(block.first, block.last, (start, start + reach - 1))
            for block in self._ranges(span - _SPARE_CELLS, math.inf)
            for start in range(block.first, self.width, reach)
        ], True

    def _ranges(self, span: int, budget: float) -> list[Block]:
        """Ranges of at most `span` codes, with enough of them to keep the workers busy."""
        return list(self._cut(span, min(budget, max(self.total / self.workers / 2, _MIN_ROWS))))

    def _cut(self, span: int, limit: float) -> Iterator[Block]:
        first, last, held = -1, -1, 0.0
        for code, rows in self.work:
            if first >= 0 and (code - first >= span or held + rows > limit):
                yield Block(first, last)
                first, held = -1, 0.0
            first, last, held = code if first < 0 else first, code, held + rows
        if first >= 0:
            yield Block(first, last)
