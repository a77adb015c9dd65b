-- One row per dimension of each user who has no up-to-date stored vector, such as a visitor. Given
-- the items' vectors q, the vector p that best fits the user's evidence is the solution of
--   (prior + sum of weight × (q qᵀ + variance)) p = sum of (target - weight × q₀) q
-- where the sums are over the user's items, and q₀ is an item's baseline.
-- Inputs: own_evidence (user_id, item_id, target, weight), dimensions (dimension, prior),
-- item_factors (item_id, dimension, value, variance) and factored_items (item_id, baseline).
with new_evidence as (
    select user_id, item_id, target, weight
    from own_evidence
    where not exists (
        select 1 from unchanged_users
        where unchanged_users.user_id = own_evidence.user_id
    )
),

their_factors as (
    select item_id, dimension, value, variance
    from item_factors
    where dimension > 0 and item_id in (select new_evidence.item_id from new_evidence)
),

item_cells as (
    -- What each item adds to each cell of the equations. A cell is numbered 1000 * row + column,
    -- and column 0 is the right-hand side.
    select
        one.item_id, one.dimension * 1000 + other.dimension as cell, 0 as per_target,
        one.value * other.value
        + case when one.dimension = other.dimension then one.variance else 0 end as per_weight
    from their_factors as one
    inner join their_factors as other on one.item_id = other.item_id
    union all
    select
        one.item_id, one.dimension * 1000 as cell, one.value as per_target,
        0 - one.value * items.baseline as per_weight
    from their_factors as one
    inner join factored_items as items on one.item_id = items.item_id
),

cells as (
    -- Sum over pairs.
    select
        own.user_id, item.cell,
        sum(own.target * item.per_target + own.weight * item.per_weight) as total
    from new_evidence as own
    inner join item_cells as item on own.item_id = item.item_id
    group by own.user_id, item.cell
),

equations as (
    select
        cells.user_id, count(dimensions.dimension) as n_rows,
        array_agg(dimensions.dimension order by dimensions.dimension)
        filter (where dimensions.dimension is not null) as places,
        array_agg(cells.total + coalesce(dimensions.prior, 0) order by cells.cell) as entries
    from cells
    left join dimensions on cells.cell = dimensions.dimension * 1001
    group by cells.user_id
)

select user_id, unnest(places) as dimension, unnest(solve(entries, n_rows)) as value
from equations
