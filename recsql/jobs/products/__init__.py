"""The sum over pairs, as a product of matrices. It is the one step that runs outside SQL.

It knows no model: the SQL that it stands in for says what to multiply.
"""

from recsql.jobs.products.best import BestPairs
from recsql.jobs.products.given import GivenPairs
from recsql.jobs.products.padded import PaddedPairs
from recsql.jobs.products.product import Inputs, Product
from recsql.jobs.products.sides import Side
from recsql.jobs.products.varied import VariedPairs

__all__ = ["BestPairs", "GivenPairs", "Inputs", "PaddedPairs", "Product", "Side", "VariedPairs"]
