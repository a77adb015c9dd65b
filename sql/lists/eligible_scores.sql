-- The model's scores that may go on a list, which are those that the user is not barred from.
-- A ranker's negative score speaks against the item, so it is in tier 3, after the popular
-- items. A pair is lowered if it scores less than its place among the fallback items promises.
-- A pair without a score is a popular item that has moved up, and its correction is its new place.
-- Inputs: model_scores (user_id, item_id, raw_score, support, correction), where correction is
-- the part of the score that the user's own items bring, and barred_pairs (user_id, item_id).
select
    pair.user_id, pair.item_id, pair.raw_score, pair.support,
    coalesce(pair.raw_score, pair.correction) as sort_score,
    case
        when pair.raw_score is null then 2 when grade(pair.raw_score) < 0 then :negative_tier else 1
    end as tier,
    pair.correction < 0 as is_lowered
from model_scores as pair
where not exists (
    select 1 from barred_pairs
    where barred_pairs.user_id = pair.user_id and barred_pairs.item_id = pair.item_id
)
