"""What a load or `use` did, as values and as text."""

from dataclasses import dataclass, field

from recsql.engines.base import Engine
from recsql.plans.plan import Plan

_MAX_SPREAD = 21


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _skips(reasons: dict[str, int]) -> str:
    listed = ", ".join(f"{reason}: {count:,}" for reason, count in reasons.items())
    return f"{sum(reasons.values()):,} skipped" + (f" ({listed})" if listed else "")


def _line(label: str, parts: list[str]) -> list[str]:
    return [f"{label}: {', '.join(parts)}."] if parts else []


def _unlisted(count: int) -> list[str]:
    return [f"Stored rows whose item is not in the items table: {count:,}."] if count else []


def reported_columns(columns: dict[str, str], *, implicit: bool) -> dict[str, str]:
    """The column for each role, as a report shows it. For interactions, the role `rating` is
    shown as `count`, since that is what its column holds."""
    return {
        "count" if implicit and role == "rating" else role: name for role, name in columns.items()
    }


@dataclass(frozen=True, repr=False)
class ItemsReport:
    """What `load_items` did. `reasons` counts the skipped rows by cause, and `retyped` names the
    columns that new values turned into text."""

    added: int
    replaced: int
    reasons: dict[str, int]
    columns: dict[str, str]
    unlisted: int
    retyped: list[str]
    left_out: list[str]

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
        lines += _line("Left out", self.left_out)
        lines += _line("Some new values made these columns text", self.retyped)
        return "\n".join(lines + _unlisted(self.unlisted))


@dataclass(frozen=True, repr=False)
class Choices:
    """How a source was read: the column for each role, and what each type of event counts for."""

    columns: dict[str, str] = field(default_factory=dict)
    left_out: list[str] = field(default_factory=list)
    event_weights: dict[str, float] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def __repr__(self) -> str:
        return "\n".join(self._choices() + self.notes)

    def _choices(self) -> list[str]:
        weights = sorted(self.event_weights.items(), key=lambda entry: -entry[1])
        return [
            *_line("Columns", [f"{role} = {column}" for role, column in self.columns.items()]),
            *_line("Left out", self.left_out),
            *_line("Event weights", [f"{name} = {weight:g}" for name, weight in weights]),
        ]


@dataclass(frozen=True, repr=False)
class LoadReport(Choices):
    """What `load` did.

    - `replaced`: rows that took the place of an earlier one, stored or in the same load.
    - `merged`: repeated interactions that were added up.
    - `reasons`: the number of skipped rows, by cause.
    - `spread`: how often each rating occurs, if the scale has few steps.
    - `unlisted`: stored rows whose item is not in `items`.
    - `widened`: id columns that this load turned from integers into text.
    - `catalogue`: the report on the source of items, if there was one.
    - `fitted`: the seconds that each fit took.
    - `unfitted` and `stale`: models whose fit was dropped, and those whose fit is now old.
    """

    added: int = 0
    replaced: int = 0
    merged: int = 0
    reasons: dict[str, int] = field(default_factory=dict)
    users: int = 0
    items: int = 0
    interactions: int = 0
    baskets: int = 0
    basket_lines: int = 0
    guest_lines: int = 0
    returns: int = 0
    range: tuple[float, float] | None = None
    spread: dict[float, int] = field(default_factory=dict)
    scale: list[float] | None = None
    unlisted: int = 0
    widened: list[str] = field(default_factory=list)
    catalogue: ItemsReport | None = None
    fitted: dict[str, float] = field(default_factory=dict)
    unfitted: list[str] = field(default_factory=list)
    stale: list[str] = field(default_factory=list)

    @property
    def skipped(self) -> int:
        return sum(self.reasons.values())

    def __repr__(self) -> str:
        lines = [*self._totals(), *self._choices(), *self._ratings(), *self._orders(), *self.notes]
        lines += [repr(self.catalogue)] if self.catalogue else _unlisted(self.unlisted)
        if self.widened:
            lines.append(f"Ids in {' and '.join(self.widened)} are text.")
        lines += [f"Fitted {name} in {seconds:.1f} s." for name, seconds in self.fitted.items()]
        lines += _line("These models need a new fit", self.unfitted)
        return "\n".join(lines + _line("These fits predate the load", self.stale))

    def _totals(self) -> list[str]:
        if not self.items:
            return ["Scale: {:g} to {:g}.".format(*self.scale)] if self.scale else []
        # A stored count may have grown, so the report does not say that it was replaced.
        noun, verb = ("rating", "replaced") if self.range else ("interaction", "updated")
        merged = f"{_count(self.merged, 'repeat')} added up, " if self.merged else ""
        return [
            f"{_count(self.added, noun)} added, {self.replaced:,} {verb}, {merged}"
            f"{_skips(self.reasons)}; {_count(self.users, 'user')}, {_count(self.items, 'item')}."
        ]

    def _ratings(self) -> list[str]:
        if self.range is None:
            return []
        low, high = self.range
        spread = ", ".join(f"{rating:g}: {count:,}" for rating, count in self.spread.items())
        lines = [f"Ratings from {low:g} to {high:g}" + (f" ({spread})." if spread else ".")]
        if self.interactions:
            lines.append(f"{_count(self.interactions, 'interaction')} without a rating.")
        return lines

    def _orders(self) -> list[str]:
        lines = []
        if self.baskets:
            guests = f", {self.guest_lines:,} without a user" if self.guest_lines else ""
            lines.append(
                f"{_count(self.basket_lines, 'line')} in {_count(self.baskets, 'basket')}{guests}."
            )
        if self.returns:
            lines.append(f"{_count(self.returns, 'return')}, set against earlier purchases.")
        return lines


def of_pairs(engine: Engine, plan: Plan) -> LoadReport:
    """A report on a load's own rows, before they are merged with the stored ones. `plan` binds
    `events` and `pairs`."""
    users, interactions, lowest, highest, items, baskets, lines, guests, returns = engine.run(
        plan.render("load_totals")
    ).rows[0]
    spread = engine.run(
        f"select rating, count(*) from ({plan.render('pairs')}) as t where rating is not null "
        f"group by rating order by rating limit {_MAX_SPREAD + 1}"
    ).rows
    return LoadReport(
        users=users,
        items=items,
        interactions=interactions,
        baskets=baskets,
        basket_lines=lines,
        guest_lines=guests,
        returns=returns,
        range=None if lowest is None else (lowest, highest),
        spread=dict(spread) if len(spread) <= _MAX_SPREAD else {},
    )


def warnings(engine: Engine, report: LoadReport) -> list[str]:
    """Point out ratings that look wrong, both in this load and among all that are stored."""
    if not report.range:
        return []
    low, high = report.range
    is_mostly_zero = low == 0 and report.spread.get(0) == max(report.spread.values(), default=0)
    if low != high and not is_mostly_zero:
        return []
    commonest = engine.run(
        f"select rating from {engine.name(['ratings'])} where rating is not null "
        "group by rating order by count(*) desc, rating limit 3"
    ).rows
    if len(commonest) == 1:
        return [f"Every rating is the same ({low:g}), so only ranking models are of use."]
    if low == commonest[0][0] == 0 and len(commonest) > 2:
        return ['0 is the commonest rating. If it means "not rated", pass --unrated 0.']
    return []
