-- One row per ordered item pair, an item with itself too: the Gram matrix that ease inverts.
-- Sum over pairs.
select
    one.item_id, other.item_id as other_item_id,
    sum(sqrt(one.strength) * sqrt(other.strength)) as product, count(*) as support
from likes as one
inner join likes as other on one.user_id = other.user_id
group by one.item_id, other.item_id
