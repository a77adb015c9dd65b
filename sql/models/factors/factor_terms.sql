-- The score of a candidate item, split up for explain and for reasons: one row per user, candidate
-- and item of the user's.
-- By the equations in solved_users.sql, a user's vector is a sum over their items. Each adds its
-- own vector, times the part of its target that the model misses. That part is the term's value.
-- The term's weight is how alike that item and the candidate are.
-- Inputs: own_evidence, dimensions and item_factors (as in solved_users.sql), own_vectors
-- (item_vectors.sql for the users) and their_vectors (item_vectors.sql for the users' items).
with unmet as (
    select
        own.user_id, own.item_id, item.vector,
        own.target - own.weight * dot(own_vectors.vector, item.vector) as value
    from own_evidence as own
    inner join own_vectors on own.user_id = own_vectors.user_id
    inner join their_vectors as item on own.item_id = item.item_id
),

doubts as (
    select own.user_id, item.dimension, sum(own.weight * item.variance) as variance
    from own_evidence as own
    inner join item_factors as item on own.item_id = item.item_id
    group by own.user_id, item.dimension
),

damped as (
    select
        pair.user_id, pair.item_id,
        array_agg(
            case
                when item.dimension = 0 then 0
                else item.value / (dimensions.prior + doubts.variance)
            end
            order by item.dimension
        ) as vector
    from candidates as pair
    inner join item_factors as item on pair.item_id = item.item_id
    inner join dimensions on item.dimension = dimensions.dimension
    inner join doubts on pair.user_id = doubts.user_id and item.dimension = doubts.dimension
    group by pair.user_id, pair.item_id
)

select
    damped.user_id, damped.item_id, unmet.item_id as other_id, unmet.value,
    dot(damped.vector, unmet.vector) as weight
from damped
inner join unmet on damped.user_id = unmet.user_id
