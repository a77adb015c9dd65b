-- One row per user and item: the correction that ../baseline/baseline_scores.sql adds to the
-- baseline. It is the weighted mean of the user's residuals on the item's neighbours, times a
-- factor. That factor is near 0 when the neighbours' weights add up to little, and approaches gain
-- as they grow.
-- Inputs: own_residuals (../baseline/residuals.sql over the ratings of the users who are asked
-- about).
with terms as (
    select
        own.user_id, pair.item_id, pair.other_item_id as other_id, pair.weight, own.rating as value
    from own_residuals as own
    inner join residual_knn_weights as pair on own.item_id = pair.other_item_id
),

summed as (
    -- Sum over pairs.
    select
        user_id, item_id, sum(weight * value) as total, count(*) as support,
        :gain / (sum(weight) + sqrt(:damping * sum(weight))) as factor
    from terms
    group by user_id, item_id
)

select user_id, item_id, factor * total as raw_score, support, factor from summed
