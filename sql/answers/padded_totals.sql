-- A model's totals, and a total of zero for each padding pair that has none. Such a pair then
-- gets its base score.
-- Inputs: totals (user_id, item_id, raw_score, support, factor), padding_pairs (user_id, item_id).
select user_id, item_id, raw_score, support, factor from totals
union all
select pair.user_id, pair.item_id, 0 as raw_score, 0 as support, 0 as factor
from padding_pairs as pair
where not exists (
    select 1 from totals
    where totals.user_id = pair.user_id and totals.item_id = pair.item_id
)
