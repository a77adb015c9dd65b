-- The fallback items that the rules have left, numbered again so that no place is empty. A boost
-- moves an item as it will move it in a list.
-- Inputs: unfiltered (purpose, item_id, tier, base_score, support) and boosts (item_id, boost),
-- which is empty if there is no boost.
select
    item.purpose, item.item_id, item.tier, item.base_score, item.support,
    row_number() over (
        partition by item.purpose
        order by
            item.tier asc,
            grade(
                item.base_score
                * case when item.base_score > 0 then coalesce(boosts.boost, 1) else 1 end
            ) desc,
            bytewise(item.item_id)
    ) as place
from unfiltered as item
left join boosts on item.item_id = boosts.item_id
