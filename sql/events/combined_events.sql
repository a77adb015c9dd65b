-- One row per user and item: ratings are averaged and interactions add up.
select
    user_id,
    item_id,
    avg(rating) as rating,
    max(rated_at) as rated_at,
    sum(quantity) as quantity
from events
group by user_id, item_id
