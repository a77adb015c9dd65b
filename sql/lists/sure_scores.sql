-- The scores that no fallback item can beat. If a user has n of these, they are the whole list.
-- Input: fallback_items (tier, base_score, place).
select user_id, item_id, raw_score, support, sort_score, tier
from eligible_scores
where
    tier = 1
    and grade(sort_score) > (
        select coalesce(grade(max(item.base_score)), -1) from fallback_items as item
        where item.place = 1 and item.tier = 1
    )
