"""Files, DataFrames and Arrow tables into clean Arrow tables, or an error that says what to fix."""

from recsql.reading.columns import pick_item_columns
from recsql.reading.items import Items, read_items, read_table
from recsql.reading.markers import column_marker, far_marker
from recsql.reading.ratings import Ratings, read_pairs, read_ratings
from recsql.reading.roles import Roles, choose_roles

__all__ = [
    "Items",
    "Ratings",
    "Roles",
    "choose_roles",
    "column_marker",
    "far_marker",
    "pick_item_columns",
    "read_items",
    "read_pairs",
    "read_ratings",
    "read_table",
]
