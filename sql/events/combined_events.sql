-- One row per user and item: the mean of its ratings, and the sum of its interactions. Its time
-- is that of its latest rating or, if it has none, of its latest interaction. Guests have no row.
select
    user_id,
    item_id,
    avg(rating) as rating,
    case
        when count(rating) = 0 then max(rated_at)
        else max(case when rating is not null then rated_at end)
    end as rated_at,
    sum(quantity) as quantity
from events
where user_id is not null
group by user_id, item_id
