-- One row per user, item and item of the user's: a score, split up. By solved_users.sql's
-- equations, the user's vector is a sum of their items' vectors, each times the part of its target
-- that the model does not meet. That part is the value, and the weight is how alike two items are.
-- Inputs: own_evidence, dimensions and item_factors, as in solved_users.sql; and products,
-- from factor_scores.sql.
with own_items as (
    select
        own.user_id, own.item_id, own.target, own.weight, item.dimension, item.value, item.variance
    from own_evidence as own
    inner join item_factors as item on own.item_id = item.item_id
),

unmet as (
    select
        own_items.user_id, own_items.item_id,
        max(own_items.target) - sum(own_items.weight * own_items.value * own_factors.value) as value
    from own_items
    inner join own_factors
        on own_items.user_id = own_factors.user_id and own_items.dimension = own_factors.dimension
    group by own_items.user_id, own_items.item_id
),

damped as (
    select
        own_items.user_id, own_items.item_id, own_items.dimension,
        own_items.value / (
            dimensions.prior + sum(own_items.weight * own_items.variance)
                over (partition by own_items.user_id, own_items.dimension)
        ) as value
    from own_items
    inner join dimensions on own_items.dimension = dimensions.dimension
    where own_items.dimension > 0
)

select
    products.user_id, products.item_id, unmet.item_id as other_id, unmet.value,
    sum(products.item_value * damped.value) as weight
from products
inner join damped on products.user_id = damped.user_id and products.dimension = damped.dimension
inner join unmet on damped.user_id = unmet.user_id and damped.item_id = unmet.item_id
group by products.user_id, products.item_id, unmet.item_id, unmet.value
