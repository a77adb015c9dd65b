-- One row per ordered item pair: the similarity msd, which is 1 / (1 + the mean squared difference
-- of their ratings), over the users who rated both.
with shared_ratings as (
    -- Sum over pairs.
    select
        one.item_id, other.item_id as other_item_id, count(*) as support,
        sum((one.rating - other.rating) * (one.rating - other.rating)) as squares
    from rated as one
    inner join rated as other on one.user_id = other.user_id and one.item_id <> other.item_id
    group by one.item_id, other.item_id
)

select item_id, other_item_id, 1 / (1 + squares / support) as similarity, support
from shared_ratings
