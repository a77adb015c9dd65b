-- One row per event of a store that was loaded. There are three kinds: ratings, the lines of the
-- event log that were not sent back, and counts in ratings that the log does not account for.
--
-- Users may edit ratings with plain SQL, so a logged line counts only while its user and item
-- still have a row there. Guests have no such rows, and their lines always count.
with three_kinds as (
    select
        user_id, item_id, rating, rated_at, cast(null as double) as quantity,
        cast(null as varchar) as basket_id, cast(null as varchar) as event
    from ratings
    where rating is not null
    union all
    select
        line.user_id, line.item_id, null as rating, line.rated_at,
        kept_units(line.quantity, line.returned) as quantity, line.basket_id, line.event
    from event_log as line
    left join ratings on line.user_id = ratings.user_id and line.item_id = ratings.item_id
    where
        (ratings.user_id is not null or line.user_id is null)
        and coalesce(kept_units(line.quantity, line.returned), 1) > 0
    union all
    select user_id, item_id, null as rating, rated_at, quantity, null as basket_id, null as event
    from unlogged_counts
    where grade(quantity) > 0
)

select
    user_id, item_id, rating, usable_time(rated_at) as rated_at, quantity, basket_id, 0 as seq,
    event
from three_kinds
