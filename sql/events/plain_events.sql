-- One row per event, where each row of ratings is a single one.
select
    user_id,
    item_id,
    rating,
    rated_at,
    quantity,
    cast(null as varchar) as basket_id,
    0 as seq,
    cast(null as varchar) as event
from ratings
