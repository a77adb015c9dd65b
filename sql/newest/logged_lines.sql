-- The lines for indexed_events.sql in a loaded store with baskets or types of event. Only the log
-- has guests and types. Where it is :typed, a row of ratings adds nothing to it but a rating.
with newest_pairs as (
    -- The limit comes before the filter, which might otherwise read the whole table in vain.
    select * from rating_lines
    where seq is not null
    order by seq desc nulls first
    limit :n_newest_events
)

select user_id, item_id, rating, rated_at, quantity, basket_id, seq, event from newest_pairs
where rating is not null or not :typed
union all
select
    user_id, item_id, cast(null as double) as rating, rated_at,
    kept_units(quantity, returned) as quantity, basket_id, rated_at as seq, event
from event_log
