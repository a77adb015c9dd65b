-- The model's scores for the items that the user does not have.
select scores.user_id, scores.item_id, scores.raw_score, scores.support
from scores
where not exists (
    select 1 from known
    where known.user_id = scores.user_id and known.item_id = scores.item_id
)
