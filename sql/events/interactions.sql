-- One row per occasion on which a user had an item. A basket or a time counts
-- once, however many units it holds. Without either, the count is all there is.
-- A rating that has a basket or a type stands for an interaction too.
select
    events.user_id,
    events.item_id,
    cast(null as double) as rating,
    max(events.rated_at) as rated_at,
    events.basket_id,
    events.event,
    case
        when events.basket_id is null and count(events.rated_at) = 0
            then coalesce(sum(events.quantity), 1)
        else 1
    end as weight
from events
where events.rating is null or events.basket_id is not null or events.event is not null
group by
    events.user_id,
    events.item_id,
    events.basket_id,
    events.event,
    case when events.basket_id is null then events.rated_at end
