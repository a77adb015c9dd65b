-- One round of meeting several caps at once. Going down a list, an item is taken unless the items
-- taken before it have filled one of its groups. An item that is passed over uses up no room.
--
-- A candidate is sure to be taken if it fits every cap even when all candidates before it count.
-- A round drops the candidates that the sure ones have left no room for, which makes more of the
-- others sure in the next round. A list is settled once all of its candidates are sure.
-- Input: remaining (user_id, item_id, rank, cap, item_group, max_per), as in cap_rows.sql.
with by_cap as (
    select
        user_id, item_id, rank, cap, item_group, max_per,
        case
            when
                row_number() over (partition by user_id, cap, item_group order by rank) <= max_per
                then 1
            else 0
        end as fits
    from remaining
),

by_candidate as (
    select *, min(fits) over (partition by user_id, rank) as is_sure from by_cap
),

sure_before as (
    select
        *,
        sum(is_sure) over (partition by user_id, cap, item_group order by rank) - is_sure
            as n_in_group,
        sum(is_sure) over (partition by user_id, cap order by rank) - is_sure as n_in_list
    from by_candidate
),

judged as (
    select
        *,
        min(case when n_in_group < max_per then 1 else 0 end) over (partition by user_id, rank)
            as has_room,
        min(is_sure) over (partition by user_id) as is_settled
    from sure_before
    where n_in_list < :n
)

select user_id, item_id, rank, cap, item_group, max_per, is_settled
from judged
where has_room = 1
