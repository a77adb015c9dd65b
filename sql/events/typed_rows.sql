-- One row per row of a source that has types of event, with its type trimmed and in lower case.
-- Such a row needs no count: without one, it counts once.
-- Inputs: source_rows (the user's table or file, under recsql's column names).
select
    user_id,
    item_id,
    rating,
    rated_at,
    coalesce(quantity, 1) as quantity,
    basket_id,
    seq,
    nullif(lower(trim(event)), '') as event
from source_rows
