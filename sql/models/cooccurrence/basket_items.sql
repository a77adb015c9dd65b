-- One row per basket and item in it that its buyer likes. The basket's key is in user_id, so that
-- the steps that pair a user's items pair a basket's items instead. The key includes the user,
-- because some shops number each user's orders from 1. Its length comes first to keep keys
-- distinct.
select
    cast(length(o.user_id) as varchar) || ' ' || o.user_id || o.basket_id as user_id, o.item_id,
    max(o.rated_at) as rated_at, cast(1 as double) as strength, 1 as weight
from all_user_events as o
inner join presences on o.user_id = presences.user_id and o.item_id = presences.item_id
where o.basket_id is not null
group by o.user_id, o.basket_id, o.item_id
having sum(o.weight) > 0
