-- Each item's k nearest items, by the cosine of their vectors, where that is above 0.
-- Read from the other end, these are the weights for interest/votes.sql.
with cosines as (
    -- Sum over pairs.
    select one.item_id, other.item_id as other_item_id, dot(one.numbers, other.numbers) as weight
    from unit_vectors as one
    inner join unit_vectors as other on one.item_id <> other.item_id
)

select item_id, other_item_id, weight, 1 as support
from cosines
where grade(weight) > 0
qualify
    row_number() over (partition by item_id order by grade(weight) desc, bytewise(other_item_id))
    <= :k
