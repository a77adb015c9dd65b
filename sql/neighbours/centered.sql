-- One row per rating, relative to its item's center and spread.
-- Input: centers (item_id, center, spread).
select rated.user_id, rated.item_id, (rated.rating - centers.center) / centers.spread as rating
from rated
inner join centers on rated.item_id = centers.item_id
