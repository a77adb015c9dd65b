-- still_present on PostgreSQL. The candidates are sorted first, so that the list looks items
-- up one at a time and stops when it is full. "offset 0" keeps the planner to that order.
-- Inputs: unfiltered (item_id, tier, sort_score, …), described (item_id) and mentions (item_id).
select sorted.*
from (
    select * from unfiltered
    order by tier asc, grade(sort_score) desc, bytewise(item_id)
    offset 0
) as sorted
where
    exists (
        select 1 from described
        where described.item_id = sorted.item_id
        offset 0 -- noqa: AM09
    )
    or exists (
        select 1 from mentions
        where mentions.item_id = sorted.item_id
        offset 0 -- noqa: AM09
    )
