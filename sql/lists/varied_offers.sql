-- The best max_per offers of each user and group of items. An item without a group is
-- in no one's way. Inputs: unfiltered (offers), item_groups (item_id, item_group).
with numbered as (
    select
        unfiltered.*, item_groups.item_group,
        row_number() over (
            partition by unfiltered.user_id, item_groups.item_group
            order by unfiltered.tier asc, grade(unfiltered.merit) desc, bytewise(unfiltered.item_id)
        ) as place
    from unfiltered
    left join item_groups on unfiltered.item_id = item_groups.item_id
)

select user_id, item_id, raw_score, support, source, tier, merit
from numbered
where place <= :max_per or item_group is null
