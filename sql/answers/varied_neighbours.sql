-- The nearest max_per neighbours of each item in each group. One without a group is in
-- no one's way. Inputs: neighbours, item_groups (item_id, item_group).
with numbered as (
    select
        neighbours.*, item_groups.item_group,
        row_number() over (
            partition by neighbours.item_id, item_groups.item_group
            order by grade(neighbours.weight) desc, bytewise(neighbours.other_item_id)
        ) as place
    from neighbours
    left join item_groups on neighbours.other_item_id = item_groups.item_id
)

select item_id, other_item_id, weight, support
from numbered
where place <= :max_per or item_group is null
