-- The shortlisted items that the model's scores leave out. Such an item scores its base score,
-- or nothing if it only fills the list.
-- Input: barred_pairs (user_id, item_id).
with settled_pairs as (
    select user_id, item_id from barred_pairs
    union all
    select user_id, item_id from eligible_scores
)

select
    shortlist.user_id, shortlist.item_id,
    case when shortlist.tier = 1 then shortlist.user_base + shortlist.base_score end as raw_score,
    shortlist.support,
    case when shortlist.tier = 1 then shortlist.user_base else 0 end + shortlist.base_score
        as sort_score,
    shortlist.tier
from shortlist
where not exists (
    select 1 from settled_pairs
    where settled_pairs.user_id = shortlist.user_id and settled_pairs.item_id = shortlist.item_id
)
