"""The signals that `auto` weighs, each declared once.

An entry in `SIGNALS` brings a signal into the links or the prior, the scores, the learning, the
explanations, the view `auto_weights` and `status`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from recsql.plans.dialects import Dialect
from recsql.plans.plan import Nodes, Step, literal_rows, union


@dataclass(frozen=True)
class Signal:
    """`words` describe it in `status`. `weight` holds until a fit has learned a better one, and
    `untimed_weight` takes its place where most rows have no time. The learner starts from
    `weight`, or from `start` for a signal that counts only once a fit has found it useful."""

    name: str
    words: str
    weight: float
    untimed_weight: float | None = None
    start: float | None = None


@dataclass(frozen=True, kw_only=True)
class LinkSignal(Signal):
    """Links from one item to others, along which a user's items vote.

    `links` names a relation (item_id, other_item_id, weight), and `history_weight` the column of
    history_weights.sql that says how much each of the user's items counts. `new_links` names the
    links to the items that were described after the fit, if the signal has any.
    """

    links: str
    history_weight: Literal["lasting", "recent", "habit"]
    new_links: str | None = None
    only_repeats: bool = False


@dataclass(frozen=True, kw_only=True)
class ItemSignal(Signal):
    """A positive measure of an item by itself. It is the column of that name in the relation
    `measures`, and its weight is its exponent in the prior."""

    measures: str = "item_signals"
    is_trend: bool = False


@dataclass(frozen=True)
class NewestSignal(Signal):
    """The column of that name in newest_shares.sql, which each request computes afresh. It is
    added to the score, so it needs no prior and can lift an item that the fit never saw."""


BASE = Signal("base", "the item alone", 0.01, 0.001)
SIGNALS = (
    LinkSignal("walks", "shared users", 1, links="rp3beta_weights", history_weight="lasting"),
    LinkSignal(
        "next_items", "what comes next", 2, links="next_item_weights", history_weight="recent"
    ),
    LinkSignal(
        "similar_text",
        "similar text",
        0.1,
        links="text_links",
        history_weight="lasting",
        new_links="new_text_links",
    ),
    LinkSignal(
        "repeats",
        "the user's repeats",
        2,
        links="repeat_links",
        history_weight="habit",
        only_repeats=True,
    ),
    LinkSignal(
        "previous_items",
        "what comes before",
        0,
        start=0.5,
        links="previous_links",
        history_weight="recent",
    ),
    NewestSignal("right_now", "what is taken right now", 0, start=0.3),
    NewestSignal("lately", "what was taken lately", 0, start=0.3),
    NewestSignal("burst", "a burst since the fit", 0.05, 0, start=0.01),
    BASE,
    ItemSignal("popularity", "popularity", 0.25, 0.1),
    ItemSignal("fast_trend", "short trend", 0.5, is_trend=True),
    ItemSignal("slow_trend", "long trend", 0.3, is_trend=True),
    ItemSignal("well_liked", "being well liked", 0.5),
)


def with_links(signals: Sequence[Signal]) -> list[LinkSignal]:
    return [signal for signal in signals if isinstance(signal, LinkSignal)]


def of_items(signals: Sequence[Signal]) -> list[ItemSignal]:
    return [signal for signal in signals if isinstance(signal, ItemSignal)]


def of_newest(signals: Sequence[Signal]) -> list[NewestSignal]:
    return [signal for signal in signals if isinstance(signal, NewestSignal)]


def steps(signals: Sequence[Signal], dialect: Dialect) -> Nodes:
    """Binds `signals`, their declarations as rows, and the rows of all signals of each kind:
    `signal_links`, `new_signal_links` and `item_measures`."""
    links: Nodes = {}
    new_links: Nodes = {}
    numbered = "select item_id, :signal_id as signal_id, other_item_id, weight from links"
    for signal in with_links(signals):
        values = {"signal_id": signals.index(signal)}
        links[f"{signal.name}_signal"] = Step(numbered, {"links": signal.links}, values)
        if signal.new_links:
            new = Step(numbered, {"links": signal.new_links}, values)
            new_links[f"new_{signal.name}_signal"] = new
    measures: Nodes = {
        f"{signal.name}_signal": Step(
            f"select item_id, '{signal.name}' as name, {signal.name} as value from measures",
            {"measures": signal.measures},
        )
        for signal in of_items(signals)
    }
    return {
        **links,
        **new_links,
        **measures,
        "signals": _declarations(signals, dialect),
        "signal_links": union(list(links)),
        "new_signal_links": union(list(new_links)),
        "item_measures": union(list(measures)),
    }


def _declarations(signals: Sequence[Signal], dialect: Dialect) -> Step:
    columns = {
        "signal_id": "int",
        "name": "varchar",
        "history_weight": "varchar",
        "weight": "double",
        "untimed_weight": "double",
        "is_trend": "boolean",
        "only_repeats": "boolean",
    }
    rows = [
        (
            number,
            signal.name,
            signal.history_weight if isinstance(signal, LinkSignal) else None,
            signal.weight,
            signal.weight if signal.untimed_weight is None else signal.untimed_weight,
            isinstance(signal, ItemSignal) and signal.is_trend,
            isinstance(signal, LinkSignal) and signal.only_repeats,
        )
        for number, signal in enumerate(signals)
    ]
    return literal_rows(columns, rows, dialect)


def weights_by_name(signals: Sequence[Signal]) -> Step:
    """`auto_weights` as its view shows it: a row per purpose, and a column per signal."""
    cells = [f"max(case when name = '{s.name}' then weight end) as {s.name}" for s in signals]
    listed = ", ".join(["purpose", *cells, "max(n_users) as n_users"])
    return Step(f"select {listed} from auto_weights group by purpose")
