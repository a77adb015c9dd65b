-- One row per row of the source, with null in place of its placeholders: the rating :unrated,
-- which means "seen, not rated", and a time that is far in the future.
-- Inputs: source_rows (the user's table or file, under recsql's column names).
select
    user_id,
    item_id,
    nullif(rating, :unrated) as rating,
    usable_time(rated_at) as rated_at,
    quantity,
    basket_id,
    seq,
    event
from source_rows
