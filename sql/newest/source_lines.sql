-- The lines for indexed_events.sql in a table of the user's. :sort_time is the column to sort by.
-- Inputs: raw_rows (the user's table, under recsql's column names).
select
    user_id, item_id, nullif(rating, :unrated) as rating, rated_at, quantity, basket_id,
    :sort_time as seq, nullif(lower(trim(event)), '') as event
from raw_rows
where
    item_id is not null and (user_id is not null or basket_id is not null)
    and abs(coalesce(rating, 0)) < 1e300
