-- The items that at least min_ratings users have.
-- Input: popular_items (lists/item_order.sql over popularity.sql).
select item_id from popular_items
where n_users >= :min_ratings
