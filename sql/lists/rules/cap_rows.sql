-- One row per candidate for one of several caps: its group, and how many of that group may be
-- listed. Input: grouped (user_id, item_id, rank, item_group).
select
    user_id, item_id, rank, :cap as cap, cast(item_group as bigint) as item_group,
    case when item_group is null then 1000000000 else :max_per end as max_per, 0 as is_settled
from grouped
