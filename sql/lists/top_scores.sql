-- The n best of each user's scores. Lists for many users are cut here first, so that
-- the later steps handle few rows.
-- Input: sortable_scores (user_id, item_id, raw_score, support, sort_score, tier).
select user_id, item_id, raw_score, support, sort_score, tier
from sortable_scores
qualify
    row_number() over (partition by user_id order by grade(sort_score) desc, bytewise(item_id))
    <= :n
