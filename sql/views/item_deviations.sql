-- One row per ordered item pair: how much higher item_id is rated than other_item_id, on average,
-- by the users who rated both (Lemire and Maclachlan 2005).
with shared_ratings as (
    -- Sum over pairs.
    select
        one.item_id, other.item_id as other_item_id,
        sum(one.rating - other.rating) as difference, count(*) as support
    from ratings as one
    inner join ratings as other on one.user_id = other.user_id and one.item_id <> other.item_id
    where one.rating is not null and other.rating is not null
    group by one.item_id, other.item_id
)

select item_id, other_item_id, difference / support as deviation, support
from shared_ratings
