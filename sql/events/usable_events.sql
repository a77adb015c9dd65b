-- One row per row of the source that can be used. It needs an item, a user or (for a guest) a
-- basket, and a finite rating or a count other than 0. A row without a rating is an interaction.
-- Inputs: source_rows (the user's table or file, under recsql's column names).
select
    user_id,
    item_id,
    rating,
    rated_at,
    case when rating is null then quantity end as quantity,
    basket_id,
    seq,
    event
from source_rows
where
    item_id is not null
    and (user_id is not null or basket_id is not null)
    and abs(coalesce(rating, nullif(quantity, 0))) < 1e300
