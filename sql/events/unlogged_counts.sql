-- One row per user and item: how many of its interactions the event log does not account for.
-- A count without a time, basket or type is never logged, and plain SQL may change any count.
-- The time in ratings is kept only where the row stands for exactly one interaction.
with logged as (
    select
        user_id,
        item_id,
        sum(kept_units(quantity, returned)) as quantity
    from event_log
    group by user_id, item_id
)

select
    ratings.user_id,
    ratings.item_id,
    case
        when logged.user_id is null and ratings.rating is null and coalesce(ratings.quantity, 1) = 1
            then ratings.rated_at
    end as rated_at,
    row_count(ratings.quantity, ratings.rating) - coalesce(logged.quantity, 0) as quantity
from ratings
left join logged on ratings.user_id = logged.user_id and ratings.item_id = logged.item_id
