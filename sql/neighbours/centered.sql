-- One row per rating: the rating minus its item's center, divided by the item's spread. With the
-- words "item" and "user" exchanged, this file centers on users.
-- Inputs: centers (item_id, center, spread; mean_centers.sql or zscore_centers.sql).
select rated.user_id, rated.item_id, (rated.rating - centers.center) / centers.spread as rating
from rated
inner join centers on rated.item_id = centers.item_id
