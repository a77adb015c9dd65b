-- The fallback items and, after them all, the caller's candidates that nobody has yet.
-- Inputs: unfiltered (purpose, item_id, tier, base_score, support, place), offered (item_id)
-- and purposes (purpose).
select purpose, item_id, tier, base_score, support, place from unfiltered
union all
select
    purposes.purpose, offered.item_id, 2 as tier, :unknown_score as base_score,
    0 as support, 0 as place
from offered
cross join purposes
where not exists (
    select 1 from unfiltered
    where unfiltered.purpose = purposes.purpose and unfiltered.item_id = offered.item_id
)
