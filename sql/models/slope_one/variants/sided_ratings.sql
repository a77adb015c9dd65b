-- One row per rating, minus its user's mean. high is 1 if it is above that mean, and low is 1 if it
-- is below.
-- Inputs: centered (user_id, item_id, rating).
select
    user_id, item_id, rating,
    case when grade(rating) > 0 then 1 else 0 end as high,
    case when grade(rating) < 0 then 1 else 0 end as low
from centered
