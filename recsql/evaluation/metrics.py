"""The metrics: their columns, what they mean, and how the terminal and the reports print them."""

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

Row = Mapping[Hashable, Any]
"""One model's results."""


@dataclass(frozen=True)
class Metric:
    """A column of the results. If it has an interval, that is in `<column>_low` and `_high`.
    `form` is the format specification for its numbers."""

    column: str
    name: str
    meaning: str = ""
    form: str = ".4f"

    @property
    def gain(self) -> "Metric":
        """The improvement in this metric over another model."""
        name = f"{self.name}: gain"
        return replace(self, column=f"{self.column}_gain", name=name, form=f"+{self.form}")

    @property
    def is_gain(self) -> bool:
        return self.column.endswith("_gain")

    @property
    def is_share(self) -> bool:
        return self.form.endswith("%")

    def ends(self, row: Row) -> tuple[float, float]:
        """The interval. Both ends are NaN if there is none."""
        return row.get(f"{self.column}_low", math.nan), row.get(f"{self.column}_high", math.nan)

    def number(self, row: Row) -> str:
        return "" if math.isnan(row[self.column]) else format(row[self.column], self.form)

    def interval(self, row: Row) -> str:
        low, high = self.ends(row)
        return "" if math.isnan(low) else f"{low:{self.form}} to {high:{self.form}}"

    def verdict(self, row: Row) -> str:
        """For a gain: whether its interval lies above zero, below it or across it.
        The model that gains are measured against has no verdict."""
        if math.isnan(row[self.column]):
            return ""
        low, high = self.ends(row)
        if low > 0:
            return "better"
        return "worse" if high < 0 else "unclear"

    def with_gain(self, row: Row) -> tuple[str, str, str, str]:
        """The number, the gain, the gain's interval and the verdict."""
        gain = self.gain
        return self.number(row), gain.number(row), gain.interval(row), gain.verdict(row)


def _by_column(*metrics: Metric) -> dict[str, Metric]:
    return {metric.column: metric for metric in metrics}


METRICS = {
    "rating": _by_column(
        Metric("rmse", "RMSE", "Root of the mean squared error. Lower is better."),
        Metric("mae", "MAE", "Mean absolute error. Lower is better."),
        Metric("fallback_share", "Fallbacks", "Predictions that fell back to a mean.", ".1%"),
    ),
    "ranking": _by_column(
        Metric("precision", "Precision", "The share of a list's places that hold a hit."),
        Metric("recall", "Recall", "The share of a user's relevant items that the list found."),
        Metric("ndcg", "nDCG", "Hits, weighted toward the top. A perfect list scores 1."),
        Metric("map", "MAP", "The precision at each hit, averaged over the hits that could fit."),
        Metric("mrr", "MRR", "One over the rank of the first hit."),
        Metric("hit_rate", "Hit rate", "The share of lists with at least one hit."),
        Metric("coverage", "Coverage", "The share of training items that are on some list.", ".1%"),
        Metric(
            "popularity",
            "Popularity",
            "How many training users a listed item has, on average.",
            ",.1f",
        ),
    ),
}
"""The metrics of `evaluate`, for each task."""
HEADLINES = {"rating": "rmse", "ranking": "ndcg"}
"""The metric that each task's gains are in."""
SECONDS = Metric("seconds", "Seconds", "The time to fit and to answer, over all folds.", ",.1f")

OUTCOMES = _by_column(
    Metric("events_per_user", "Events per user", "On any item, whether listed or not.", ",.3f"),
    Metric("hit_rate", "Hit rate", "The share of users who took an item from their list.", ".1%"),
)
"""The metrics of `outcomes`."""
USERS = Metric("users", "Users", form=",d")


def rows_for(results: pd.DataFrame, task: str) -> list[Row]:
    """The results of the models that `evaluate` scored on a task."""
    return list(results[results[HEADLINES[task]].notna()].to_dict("records"))
