-- One row per user event, with whether it is held out for a fit to learn its weights on.
-- Only the chosen one of the three splits has any rows (see user_events_to_split.sql).
with marked as (
    select user_id, item_id, rating, rated_at, basket_id, event, weight, held_out from time_split
    union all
    select user_id, item_id, rating, rated_at, basket_id, event, weight, held_out from last_split
    union all
    select user_id, item_id, rating, rated_at, basket_id, event, weight, held_out from random_split
)

select
    user_id, item_id, rating, rated_at, basket_id, event, weight,
    coalesce(held_out, false) as held_out
from marked
