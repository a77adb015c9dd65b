-- One row per known event: each rating, each logged line that was not sent
-- back, and what ratings counts beyond the log. Deleting a row of ratings
-- deletes its events. A guest's order is only in the log.
select
    user_id,
    item_id,
    rating,
    rated_at,
    cast(null as double) as quantity,
    cast(null as varchar) as basket_id,
    0 as seq,
    cast(null as varchar) as event
from ratings
where rating is not null
union all
select
    event_log.user_id,
    event_log.item_id,
    cast(null as double) as rating,
    event_log.rated_at,
    kept_units(event_log.quantity, event_log.returned) as quantity,
    event_log.basket_id,
    0 as seq,
    event_log.event
from event_log
left join ratings
    on event_log.user_id = ratings.user_id and event_log.item_id = ratings.item_id
where
    (ratings.user_id is not null or event_log.user_id is null)
    and coalesce(kept_units(event_log.quantity, event_log.returned), 1) > 0
union all
select
    user_id,
    item_id,
    cast(null as double) as rating,
    rated_at,
    quantity,
    cast(null as varchar) as basket_id,
    0 as seq,
    cast(null as varchar) as event
from unlogged_counts
where grade(quantity) > 0
