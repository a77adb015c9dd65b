"""A recommender that lives in your database."""

from recsql.database import Database, connect
from recsql.errors import RecsqlError, RecsqlWarning
from recsql.model import Model, Prediction
from recsql.state.installation import VERSION

__version__ = VERSION
__all__ = ["Database", "Model", "Prediction", "RecsqlError", "RecsqlWarning", "connect"]
