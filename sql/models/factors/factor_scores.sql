-- One row per user and item: the inner product of their vectors.
-- In the model factors, two dimensions carry the biases. In dimension 0, the item has the overall
-- mean plus its bias, and the user has 1. In dimension 1, the user has their bias, and the item has
-- 1.
-- Inputs: item_factors (item_id, dimension, value; NumPy learns them from the evidence).
with products as (
    select
        own.user_id, item.item_id, own.dimension, own.n_items,
        own.value as user_value, item.value as item_value
    from own_factors as own
    inner join item_factors as item on own.dimension = item.dimension
)

-- Sum over pairs.
select
    user_id, item_id, sum(user_value * item_value) as raw_score,
    cast(sum(n_items) / count(*) as bigint) as support, 1 as factor
from products
group by user_id, item_id
