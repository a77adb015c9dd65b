-- shortlist.sql under a cap. Only the first max_per items of a group can be listed, so only
-- those are read, plus a replacement from the same group for each item that the user skips.
-- Inputs: fallback_order (purpose, item_id, tier, base_score, support, place) and
-- item_groups (item_id, item_group).
with grouped as (
    select
        item.*, item_groups.item_group,
        row_number() over (partition by item.purpose, item_groups.item_group order by item.place)
        - :max_per as queue_place
    from fallback_order as item
    left join item_groups on item.item_id = item_groups.item_id
),

leaders as (
    select
        purpose, item_id, tier, base_score, support,
        row_number() over (partition by purpose order by place) as place
    from grouped
    where queue_place <= 0 or item_group is null
),

vacancies as (
    select
        users.user_id, users.purpose, users.user_base, item_groups.item_group,
        row_number() over (
            partition by users.user_id, item_groups.item_group order by skipped_pairs.item_id
        ) as queue_place
    from shortlist_users as users
    inner join skipped_pairs on users.user_id = skipped_pairs.user_id
    inner join item_groups on skipped_pairs.item_id = item_groups.item_id
)

select users.user_id, users.user_base, item.item_id, item.tier, item.base_score, item.support
from shortlist_users as users
inner join leaders as item on users.purpose = item.purpose and users.depth >= item.place
union all
select gap.user_id, gap.user_base, item.item_id, item.tier, item.base_score, item.support
from vacancies as gap
inner join grouped as item
    on
        gap.purpose = item.purpose and gap.item_group = item.item_group
        and gap.queue_place = item.queue_place
