-- One row per user and item: what baseline/baseline_scores.sql adds to the baseline.
-- It is the weighted mean of the user's residuals on the item's neighbours, trusted
-- not at all when they have no weight, and gain times when they have plenty.
-- Input: own_residuals (residuals.sql over own_ratings).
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
