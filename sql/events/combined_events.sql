-- One row per user and item: ratings are averaged and interactions add up. A
-- rating keeps its own time. Guests have no row.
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
