-- One row per basket and liked item in it. The basket stands in for the user. Order
-- numbers that restart for each user are different baskets.
select
    cast(length(o.user_id) as varchar) || ' ' || o.user_id || o.basket_id as user_id, o.item_id,
    max(o.rated_at) as rated_at, cast(1 as double) as strength, 1 as weight
from all_occasions as o
inner join presences on o.user_id = presences.user_id and o.item_id = presences.item_id
where o.basket_id is not null
group by o.user_id, o.basket_id, o.item_id
having sum(o.weight) > 0
