-- The best max_per candidates of each user and group of items. An item without a group has no
-- cap. Inputs: unfiltered (user_id, item_id, raw_score, support, sort_score, tier) and
-- item_groups (item_id, item_group).
with numbered as (
    select
        pair.*, item_groups.item_group,
        row_number() over (
            partition by pair.user_id, item_groups.item_group
            order by pair.tier asc, grade(pair.sort_score) desc, bytewise(pair.item_id)
        ) as group_place
    from unfiltered as pair
    left join item_groups on pair.item_id = item_groups.item_id
)

select user_id, item_id, raw_score, support, sort_score, tier
from numbered
where group_place <= :max_per or item_group is null
