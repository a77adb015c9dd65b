-- One row per event, for a store in which each row of ratings is a single rating or interaction,
-- so that the event log has nothing to add.
select
    user_id,
    item_id,
    rating,
    usable_time(rated_at) as rated_at,
    quantity,
    cast(null as varchar) as basket_id,
    0 as seq,
    cast(null as varchar) as event
from ratings
