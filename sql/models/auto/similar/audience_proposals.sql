-- For each item, the k items that share most of its audience. The large damping keeps
-- rare items that share one user from crowding out the rest.
-- Input: tastes (tastes.sql).
with sizes as (
    select item_id, sqrt(sum(liked) + 20) as size from tastes
    group by item_id
),

fans as (
    select tastes.user_id, tastes.item_id, 1 / sizes.size as share
    from tastes
    inner join sizes on tastes.item_id = sizes.item_id
    where tastes.liked = 1
),

shared_fans as (
    -- Sum over pairs.
    select one.item_id, other.item_id as other_item_id, sum(one.share * other.share) as weight
    from fans as one
    inner join fans as other on one.user_id = other.user_id and one.item_id <> other.item_id
    group by one.item_id, other.item_id
)

select item_id, other_item_id
from shared_fans
qualify
    row_number() over (partition by item_id order by grade(weight) desc, bytewise(other_item_id))
    <= :k
