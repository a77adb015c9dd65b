-- The items that at least min_ratings users have.
select item_id from popular_items
where n_users >= :min_ratings
