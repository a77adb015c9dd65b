"""A recommender that lives in your database."""

from recsql.database import Database, connect
from recsql.engines.base import Rows
from recsql.errors import RecsqlError, RecsqlWarning
from recsql.lists.options import OPTIONS as LIST_OPTIONS
from recsql.model import Model, Prediction
from recsql.models import ALGORITHMS, DEFAULT_PREDICTOR, DEFAULT_RANKER
from recsql.state.installation import VERSION

__version__ = VERSION
__all__ = [
    "ALGORITHMS",
    "DEFAULT_PREDICTOR",
    "DEFAULT_RANKER",
    "LIST_OPTIONS",
    "Database",
    "Model",
    "Prediction",
    "RecsqlError",
    "RecsqlWarning",
    "Rows",
    "connect",
]
