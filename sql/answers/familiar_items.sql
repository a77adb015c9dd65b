-- The items that are asked about and that someone has or has described, each in the column
-- user_id. Only these get their lists of similar items filled with popular ones.
-- Input: popular_items (item_id).
select asked.item_id as user_id
from asked
where
    asked.item_id in (select popular_items.item_id from popular_items)
    or asked.item_id in (select items.item_id from items)
