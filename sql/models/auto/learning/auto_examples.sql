-- One row per candidate: whether the user went on to want the item, and how many items they
-- wanted in all and among those that were new to them.
-- Input: own_items (user_id, item_id).
with wants as (
    select
        wanted_items.user_id, count(*) as n_wanted,
        count(*) - count(own_items.item_id) as n_new_wanted
    from wanted_items
    left join own_items
        on wanted_items.user_id = own_items.user_id and wanted_items.item_id = own_items.item_id
    group by wanted_items.user_id
)

select
    pair.user_id, pair.item_id, pair.is_repeat, wants.n_wanted, wants.n_new_wanted,
    case when wanted_items.item_id is null then 0 else 1 end as wanted
from candidates as pair
inner join wants on pair.user_id = wants.user_id
left join wanted_items
    on pair.user_id = wanted_items.user_id and pair.item_id = wanted_items.item_id
