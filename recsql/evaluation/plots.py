"""A metric of several models as inline SVG: a dot for each estimate, a line for its interval."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

_WIDTH, _LEFT, _RIGHT, _ROW, _AXIS = 480, 150, 410, 30, 26
_LONGEST_LABEL = 21


@dataclass(frozen=True)
class Point:
    """`low` and `high` are NaN where there is no interval. `shown` is the estimate as text."""

    label: str
    estimate: float
    low: float
    high: float
    shown: str
    rival: bool


def _ticks(values: Sequence[float]) -> list[float]:
    """Round numbers that enclose the values."""
    low, high = min(values), max(values)
    rough = max(high - low, abs(high) / 100, 1e-4) / 4
    power = 10.0 ** math.floor(math.log10(rough))
    gap = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
    first = math.floor(low / gap)
    return [gap * index for index in range(first, max(math.ceil(high / gap), first + 1) + 1)]


def dot_plot(title: str, points: Sequence[Point], *, percent: bool, mark_zero: bool) -> str:
    """With `mark_zero`, the axis includes 0 and a dashed line shows where it is."""
    values = [v for p in points for v in (p.estimate, p.low, p.high) if not math.isnan(v)]
    ticks = _ticks([*values, 0] if mark_zero else values)
    bottom = len(points) * _ROW

    def x(value: float) -> str:
        return f"{_LEFT + (_RIGHT - _LEFT) * (value - ticks[0]) / (ticks[-1] - ticks[0]):.1f}"

    shapes = [
        f'<path class="grid" d="M{x(tick)} 0V{bottom}"/>'
        f'<text class="tick" x="{x(tick)}" y="{bottom + 17}">'
        f"{f'{tick * 100:g}%' if percent else f'{tick:,g}'}</text>"
        for tick in ticks
    ]
    if mark_zero:
        shapes.append(f'<path class="zero" d="M{x(0)} 0V{bottom}"/>')
    for row, point in enumerate(points):
        y, label = row * _ROW + _ROW // 2, point.label
        short = label if len(label) <= _LONGEST_LABEL else label[: _LONGEST_LABEL - 1] + "…"
        line = "" if math.isnan(point.low) else f'<path d="M{x(point.low)} {y}H{x(point.high)}"/>'
        shapes.append(
            f'<g class="{"rival" if point.rival else "model"}"><title>{escape(label)}</title>'
            f'<text x="0" y="{y + 4}">{escape(short)}</text>{line}'
            f'<circle cx="{x(point.estimate)}" cy="{y}" r="4.5"/>'
            f'<text class="value" x="{_WIDTH}" y="{y + 4}">{point.shown}</text></g>'
        )
    return (
        f'<svg viewBox="0 0 {_WIDTH} {bottom + _AXIS}" role="img" aria-label="{escape(title)}">'
        f"{''.join(shapes)}</svg>"
    )
