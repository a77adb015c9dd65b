-- top_scores for a single user, where a limit is quicker than a window. Input: eligible.
select user_id, item_id, raw_score, support
from eligible
order by grade(raw_score) desc, bytewise(item_id)
limit :n
