"""What a load did, as values and as text."""

from dataclasses import dataclass


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _skips(reasons: dict[str, int]) -> str:
    listed = ", ".join(f"{reason}: {count:,}" for reason, count in reasons.items())
    return f"{sum(reasons.values()):,} skipped" + (f" ({listed})" if listed else "")


def _unlisted(count: int) -> list[str]:
    return [f"Ratings of items that the items table lacks: {count:,}."] if count else []


@dataclass(frozen=True, repr=False)
class LoadReport:
    """`replaced` counts rows that took the place of an earlier one, stored or in the same load.
    `merged` counts repeated interactions that were added up. `spread` counts each rating value,
    when there are few. `unlisted` counts stored ratings of items that `items` lacks."""

    added: int
    replaced: int
    merged: int
    reasons: dict[str, int]
    users: int
    items: int
    interactions: int
    range: tuple[float, float] | None
    spread: dict[float, int]
    columns: dict[str, str]
    unlisted: int
    widened: list[str]
    unfitted: list[str]

    @property
    def skipped(self) -> int:
        return sum(self.reasons.values())

    def __repr__(self) -> str:
        noun = "rating" if self.range else "interaction"
        merged = f"{_count(self.merged, 'repeat')} added up, " if self.merged else ""
        lines = [
            f"{_count(self.added, noun)} added, {self.replaced:,} replaced, {merged}"
            f"{_skips(self.reasons)}; {_count(self.users, 'user')}, {_count(self.items, 'item')}."
        ]
        if self.columns:
            lines.append(
                "Columns: " + ", ".join(f"{r} = {c}" for r, c in self.columns.items()) + "."
            )
        lines += self._ratings() + _unlisted(self.unlisted)
        if self.widened:
            lines.append(f"Ids in {' and '.join(self.widened)} are text.")
        if self.unfitted:
            lines.append(f"These models need a new fit: {', '.join(self.unfitted)}.")
        return "\n".join(lines)

    def _ratings(self) -> list[str]:
        if self.range is None:
            return []
        low, high = self.range
        spread = ", ".join(f"{rating:g}: {count:,}" for rating, count in self.spread.items())
        lines = [f"Ratings from {low:g} to {high:g}" + (f" ({spread})." if spread else ".")]
        if self.interactions:
            lines.append(f"{_count(self.interactions, 'interaction')} without a rating.")
        if low == high:
            lines.append(f"Every rating is the same ({low:g}), so only ranking models are of use.")
        elif low == 0 and self.spread and self.spread[0] == max(self.spread.values()):
            lines.append('0 is the commonest rating. If it means "not rated", pass --unrated 0.')
        return lines


@dataclass(frozen=True, repr=False)
class ItemsReport:
    added: int
    replaced: int
    reasons: dict[str, int]
    columns: dict[str, str]
    unlisted: int
    retyped: list[str]

    @property
    def skipped(self) -> int:
        return sum(self.reasons.values())

    def __repr__(self) -> str:
        lines = [
            f"{_count(self.added, 'item')} added, {self.replaced:,} replaced, "
            f"{_skips(self.reasons)}."
        ]
        if "title" not in self.columns:
            lines.append("No column looks like a title. Name one with --title.")
        if self.retyped:
            lines.append(f"Some new values made these columns text: {', '.join(self.retyped)}.")
        return "\n".join(lines + _unlisted(self.unlisted))
