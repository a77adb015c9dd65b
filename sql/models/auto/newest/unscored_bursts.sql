-- The users whom auto cannot score get trending's list, so a burst moves an item up for them too.
-- These rows only fill a list: they have no score, and their correction is trending's.
-- Inputs: popular_items (item_id, base_score).
select
    burst.user_id, burst.item_id, cast(null as double) as raw_score, 0 as support,
    coalesce(popular_items.base_score, 0) + burst.raw_score as correction
from burst_totals as burst
left join popular_items on burst.item_id = popular_items.item_id
where not exists (
    select 1 from auto_users
    where auto_users.user_id = burst.user_id
)
