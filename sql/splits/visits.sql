-- One row per event, with its visit. A visit is the group of a user's events that a split holds
-- out together: a basket or, outside baskets, the events with one item in one second.
-- A stored rating has no basket of its own, so it takes that of the order line with its time.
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
