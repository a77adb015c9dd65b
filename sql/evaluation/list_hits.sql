-- One row per place on a list: whether it holds a relevant item, and how many
-- training users have the item.
-- Input: lists (the model's).
select
    lists.user_id,
    lists.item_id,
    lists.rank,
    case when relevant_items.item_id is null then 0 else 1 end as hit,
    coalesce(user_counts.n_users, 0) as n_users
from lists
left join relevant_items
    on lists.user_id = relevant_items.user_id and lists.item_id = relevant_items.item_id
left join user_counts on lists.item_id = user_counts.item_id
