-- One row per user and item that one ranking model in a blend scores. Models score on different
-- scales, so each score is divided by the model's largest for that user. The largest is taken
-- before any filter, so a filter changes no score.
-- Inputs: scores (that model's).
with scales as (
    select user_id, max(abs(raw_score)) as largest
    from scores
    group by user_id
),

shares as (
    select
        scores.user_id, scores.item_id, scores.raw_score / scales.largest as value, scores.support
    from scores
    inner join scales on scores.user_id = scales.user_id
    where grade(scales.largest) > 0
)

select cast(:model as varchar) as model, user_id, item_id, value, support, 1 as scored from shares
