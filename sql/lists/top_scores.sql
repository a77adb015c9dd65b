-- The n best scores of each user. Input: eligible, the new_scores that pass the filters.
select user_id, item_id, raw_score, support
from eligible
qualify
    row_number() over (partition by user_id order by grade(raw_score) desc, bytewise(item_id)) <= :n
