-- One row per model, part and metric: the mean over its n users, their variance, and the distance
-- from the mean to each end of its 95% interval. A single user gives no variance or interval.
with means as (
    select
        model,
        part,
        metric,
        cast(count(*) as double) as n,
        avg(value) as mean,
        case when count(*) > 1 then var_samp(value) end as variance
    from user_outcomes
    group by model, part, metric
)

select
    means.*,
    t_quantile(nullif(means.n - 1, 0)) * sqrt(means.variance / means.n) as margin
from means
