"""Compare and tune models on rows that they have not seen, and measure what sent lists led to."""

from recsql.evaluation.comparison import evaluate
from recsql.evaluation.experiment import outcomes
from recsql.evaluation.tuning import Tuning, tune

__all__ = ["Tuning", "evaluate", "outcomes", "tune"]
