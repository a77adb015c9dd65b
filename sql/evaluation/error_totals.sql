-- One row per user and rating metric: the sum of the user's errors, and their number of test
-- ratings, n. The metric is the sum of all totals divided by the sum of all n (for RMSE, its root).
-- Input: predictions (the model's answers).
with users as (
    select
        test_rows.user_id,
        sum(square(predictions.score - test_rows.rating)) as squared_error,
        sum(abs(predictions.score - test_rows.rating)) as absolute_error,
        sum(case when predictions.source = 'model' then 0 else 1 end) as n_fallbacks,
        count(*) as n
    from test_rows
    inner join predictions
        on test_rows.user_id = predictions.user_id and test_rows.item_id = predictions.item_id
    group by test_rows.user_id
)

select user_id, 'rmse' as metric, squared_error as total, n from users
union all
select user_id, 'mae' as metric, absolute_error as total, n from users
union all
select user_id, 'fallback_share' as metric, cast(n_fallbacks as double) as total, n from users
