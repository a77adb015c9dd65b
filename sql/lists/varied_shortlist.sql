-- shortlist under max_per: only the first max_per items of a group lead, and one more
-- stands by for each of the group's items that is taken.
-- Inputs: likely_items, taken, item_groups, and leading_items: shortlist.sql over leaders.
with grouped as (
    select
        likely_items.*, item_groups.item_group,
        row_number() over (partition by item_groups.item_group order by likely_items.place)
        - :max_per as wait
    from likely_items
    left join item_groups on likely_items.item_id = item_groups.item_id
),

leaders as (
    select item_id, merit, row_number() over (order by place) as place
    from grouped
    where wait <= 0 or item_group is null
),

gaps as (
    select
        taken.user_id, grouped.item_group,
        row_number() over (
            partition by taken.user_id, grouped.item_group order by taken.item_id
        ) as wait
    from taken
    inner join grouped on taken.item_id = grouped.item_id
)

select user_id, item_id, merit from leading_items
union all
select gaps.user_id, grouped.item_id, grouped.merit
from gaps
inner join grouped on gaps.item_group = grouped.item_group and gaps.wait = grouped.wait
