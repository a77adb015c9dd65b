-- One row per event, with the visit that it is held out with: its basket, else
-- its item and time. A stored rating belongs to the basket line that it came with.
select
    events.*,
    coalesce(
        events.basket_id,
        max(bytewise(events.basket_id)) over (
            partition by events.user_id, events.item_id, events.rated_at
        ),
        cast(events.item_id as varchar) || '@'
        || coalesce(cast(cast(floor(epoch(events.rated_at)) as bigint) as varchar), '')
    ) as visit
from events
