-- The fallback items that the rules have left, numbered again so that no place is empty.
-- Input: unfiltered (purpose, item_id, tier, base_score, support).
select
    purpose, item_id, tier, base_score, support,
    row_number() over (
        partition by purpose order by tier asc, grade(base_score) desc, bytewise(item_id)
    ) as place
from unfiltered
