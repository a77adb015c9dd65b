-- The items that at least min_ratings users have.
-- Input: popular_items (item_id, n_users).
select item_id from popular_items
where n_users >= :min_ratings
