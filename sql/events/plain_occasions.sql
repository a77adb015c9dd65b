-- One row per rating or interaction, where a user and item have only one.
select
    user_id,
    item_id,
    rating,
    rated_at,
    cast(null as varchar) as basket_id,
    cast(null as varchar) as event,
    case when rating is null then coalesce(quantity, 1) end as weight
from events
