-- One row per item, numbered from the highest base score down. A base score is what an item
-- scores before anything is known about the user, such as its popularity.
-- Input: item_scores (item_id, n_users, base_score).
select
    item_id, n_users, base_score,
    row_number() over (order by grade(base_score) desc, bytewise(item_id)) as place
from item_scores
