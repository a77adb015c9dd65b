-- The popular items, in the shape of fallback_items.sql. They fill the list of a user whom the
-- model gives too few scores, and that is what tier 2 means.
-- Input: popular_items (item_id, base_score, place).
select 'unscored' as purpose, item_id, 2 as tier, base_score, 0 as support, place
from popular_items
