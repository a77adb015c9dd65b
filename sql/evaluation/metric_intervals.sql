-- One row per metric: its estimate and 95% interval, with each user as one
-- observation. The series in 1 / freedom is Student's t. One user gives no interval.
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
        sqrt(squares / freedom) * (
            1.959964 + 2.372271 / freedom + 2.822499 / power(freedom, 2)
            + 2.555850 / power(freedom, 3) + 1.589534 / power(freedom, 4)
            + 1.406 / power(freedom, 6)
        ) as margin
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
