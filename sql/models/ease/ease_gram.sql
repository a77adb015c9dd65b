-- One row per ordered pair of items that some user likes both of, including each item paired with
-- itself. These are the entries of the Gram matrix, which ease inverts.
-- Sum over pairs.
select
    one.item_id, other.item_id as other_item_id,
    sum(sqrt(one.strength) * sqrt(other.strength)) as product, count(*) as support
from likes as one
inner join likes as other on one.user_id = other.user_id
group by one.item_id, other.item_id
