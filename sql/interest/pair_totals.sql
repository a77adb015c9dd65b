-- One row per user and item: their rating of it, and the weight of their interactions with it.
select user_id, item_id, max(rating) as rating, max(rated_at) as rated_at, sum(weight) as weight
from all_occasions
group by user_id, item_id
