-- One row per row of the source, without the rating that means "seen, not rated".
-- Input: source_rows (the user's table under our column names).
select
    user_id,
    item_id,
    nullif(rating, :unrated) as rating,
    rated_at,
    quantity,
    basket_id,
    seq,
    event
from source_rows
