-- One row per model and metric: its gain over the control group, with a 95% interval.
--
--   gain = the mean of the treated users - the mean of the control users
--   standard error = sqrt(treated variance / treated users + control variance / control users)
--
-- A control group is small and most of its users do nothing, so its own variance is often too low
-- by chance, or even 0. Each group's variance is therefore taken to be at least that of both
-- groups together, which is what it would be if the lists made no difference.
with pairs as (
    select
        treated.model,
        treated.metric,
        treated.mean - control.mean as gain,
        control.mean as control_mean,
        treated.n as n_treated,
        control.n as n_control,
        treated.variance as treated_variance,
        control.variance as control_variance,
        (
            (treated.n - 1) * treated.variance + (control.n - 1) * control.variance
            + square(treated.mean - control.mean) * treated.n * control.n / (treated.n + control.n)
        ) / (treated.n + control.n - 1) as joint_variance
    from outcome_means as treated
    inner join outcome_means as control
        on treated.model = control.model and treated.metric = control.metric
    where treated.part = 'treated' and control.part = 'control'
),

margins as (
    select
        model,
        metric,
        gain,
        control_mean,
        case
            when n_treated > 1 and n_control > 1
                then t_quantile(n_treated + n_control - 2) * sqrt(
                    greatest(treated_variance, joint_variance) / n_treated
                    + greatest(control_variance, joint_variance) / n_control
                )
        end as margin
    from pairs
)

select
    model,
    metric,
    gain,
    gain - margin as gain_low,
    gain + margin as gain_high,
    gain / nullif(control_mean, 0) as lift
from margins
