-- Similar items in one user's order. If no user is named, they keep their own order.
-- Inputs: alike (rank, item_id, similarity, support), and lists (rank, item_id), which is the
-- user's list of exactly those items.
select
    alike.item_id, alike.similarity, alike.support,
    :offset + row_number() over (order by case when :no_user then alike.rank else lists.rank end)
        as rank
from alike
inner join lists on alike.item_id = lists.item_id
