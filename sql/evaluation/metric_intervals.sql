-- One row per metric: its estimate and 95% interval, with each user as one observation.
-- The standard error is sqrt(sum of squared influences * n / (n - 1)) for n users, so one user
-- gives no interval. The ends are clipped to the values that the metric can take.
-- Input: influences (user_influences.sql or gain_influences.sql).
with spreads as (
    select
        metric,
        max(estimate) as estimate,
        sum(influence * influence) * count(*) as squares,
        cast(nullif(count(*) - 1, 0) as double) as freedom
    from influences
    group by metric
),

margins as (
    select
        metric,
        estimate,
        sqrt(squares / freedom) * t_quantile(freedom) as margin
    from spreads
)

select
    metric,
    estimate,
    case
        when estimate - margin < 0 and metric not in ('rmse_gain', 'ndcg_gain') then 0
        else estimate - margin
    end as low,
    case
        when estimate + margin > 1 and metric not in ('rmse', 'mae', 'popularity', 'rmse_gain')
            then 1
        else estimate + margin
    end as high
from margins
