-- One row per rating, less its user's mean, and the side of that mean that it is on.
-- Input: centered (user_id, item_id, rating).
select
    user_id, item_id, rating,
    case when grade(rating) > 0 then 1 else 0 end as high,
    case when grade(rating) < 0 then 1 else 0 end as low
from centered
