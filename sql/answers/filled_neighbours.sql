-- The neighbours of each item that is asked about. Where there are few, popular items
-- follow them, with a similarity of next to nothing.
-- Inputs: neighbours and likely_items, from the model.
-- Also popular_items (lists/item_order.sql over popularity.sql).
with found as (
    select item_id, other_item_id, weight, support from neighbours
    where item_id in (select asked.item_id from asked)
),

short_items as (
    select asked.item_id, count(found.item_id) as n_found
    from asked
    inner join likely_items on asked.item_id = likely_items.item_id
    left join found on asked.item_id = found.item_id
    group by asked.item_id
    having count(case when found.weight > 0 then 1 end) < :n
)

select item_id, other_item_id, weight, support from found
union all
select
    short_items.item_id, popular_items.item_id as other_item_id,
    greatest(1000 - popular_items.place, 1) * 1e-9 as weight, 0 as support
from short_items
inner join popular_items on popular_items.place <= short_items.n_found + :n + 1
where
    short_items.item_id <> popular_items.item_id
    and (popular_items.merit > 0 or popular_items.n_users = 0)
    and not exists (
        select 1 from found
        where found.item_id = short_items.item_id and found.other_item_id = popular_items.item_id
    )
