-- The totals, and a zero for each shortlisted item without one.
-- Input: totals (user_id, item_id, raw_score, support, factor).
select user_id, item_id, raw_score, support, factor from totals
union all
select shortlist.user_id, shortlist.item_id, 0 as raw_score, 0 as support, 0 as factor
from shortlist
where not exists (
    select 1 from totals
    where totals.user_id = shortlist.user_id and totals.item_id = shortlist.item_id
)
