-- The table of ratings as the earlier user events would make it: each rating, and a row without
-- one for each other user and item that have met.
select
    user_id, item_id, max(rating) as rating,
    coalesce(max(case when rating is not null then rated_at end), max(rated_at)) as rated_at,
    sum(weight) as quantity
from earlier_user_events
where user_id is not null
group by user_id, item_id
