-- The user events (see user_events.sql), for data with one row per user and item and with no
-- baskets or types of event. Nothing needs grouping, so it may read ratings in place of events.
select
    user_id,
    item_id,
    rating,
    usable_time(rated_at) as rated_at,
    cast(null as varchar) as basket_id,
    cast(null as varchar) as event,
    case when rating is null then coalesce(quantity, 1) end as weight
from events
