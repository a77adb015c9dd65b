-- timed_events.sql, read straight from the stored rows. Nothing is grouped or joined first, so an
-- index on the time finds the newest without a scan. The price is that a purchase which was sent
-- back still counts. :type_weight looks up the weight of the row's type of event.
-- Inputs: lines (rows like those of events, in which seq is the time as the table keeps it).
with weighed as (
    select
        user_id, item_id, rating, rated_at, basket_id, seq,
        case
            when rating is not null then null
            when quantity <= 0 then -1
            when event is null then 1
            else :type_weight
        end as weight
    from lines
)

select user_id, item_id, rating, rated_at, basket_id, weight, seq
from weighed
where seq is not null and usable_time(rated_at) is not null and coalesce(weight, 1) <> 0
