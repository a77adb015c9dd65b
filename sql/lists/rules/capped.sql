-- The best max_per candidates of each user and group. One without a group has no cap.
-- Input: grouped (user_id, item_id, raw_score, support, sort_score, tier, item_group).
with numbered as (
    select
        *,
        row_number() over (
            partition by user_id, item_group
            order by tier asc, grade(sort_score) desc, bytewise(item_id)
        ) as group_place
    from grouped
)

select user_id, item_id, raw_score, support, sort_score, tier
from numbered
where group_place <= :max_per or item_group is null
