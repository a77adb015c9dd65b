-- One row per item and each of its k nearest neighbours. Two items are near if the same users rate
-- both of them above, or both below, what the baseline predicts.
-- Inputs: sampled (user_id, item_id, rating; a sample of ../baseline/residuals.sql).
with sizes as (
    select item_id, sum(rating * rating) as squares, count(*) as n_raters
    from sampled
    group by item_id
),

typical as (
    select sum(squares) / sum(n_raters) as square from sizes
),

norms as (
    -- Each item gets shrinkage imaginary raters with a typical residual, who agree with nobody.
    -- That reduces the weights of items with few real ones.
    select
        sizes.item_id,
        sqrt(sizes.squares + :shrinkage * typical.square) as norm,
        sqrt(sizes.n_raters + :shrinkage) as reach
    from sizes
    cross join typical
),

shared_ratings as (
    -- Sum over pairs.
    select
        one.item_id, other.item_id as other_item_id,
        sum(one.rating * other.rating) as product, count(*) as support
    from sampled as one
    inner join sampled as other on one.user_id = other.user_id and one.item_id <> other.item_id
    group by one.item_id, other.item_id
),

agreements as (
    -- The cosine, raised to a power, times the overlap of the two audiences.
    select
        pair.item_id, pair.other_item_id, pair.support,
        power(abs(pair.product) / nullif(one_norm.norm * other_norm.norm, 0), :exponent)
        * pair.support / (one_norm.reach * other_norm.reach) as weight
    from shared_ratings as pair
    inner join norms as one_norm on pair.item_id = one_norm.item_id
    inner join norms as other_norm on pair.other_item_id = other_norm.item_id
    where grade(pair.product) > 0
),

heavy_enough as (
    -- In a large catalogue, very small weights would link each bestseller to every item.
    select item_id, other_item_id, weight, support from agreements
    where grade(weight) >= greatest(grade(:min_weight), 1)
)

select item_id, other_item_id, weight, support
from heavy_enough
qualify
    row_number() over (partition by item_id order by grade(weight) desc, bytewise(other_item_id))
    <= :k
