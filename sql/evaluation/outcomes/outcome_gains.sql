-- One row per model and metric: its gain over the control group, with a 95% interval.
--
--   gain = the mean of the treated users - the mean of the control users
--   standard error = sqrt(variance / treated users + variance / control users)
--
-- The variance is that of both groups taken together, which is what each would have if the lists
-- made no difference. A control group is small and most of its users do nothing, so its own
-- variance is often too low by chance, or even 0, and would lead to false verdicts.
with pairs as (
    select
        treated.model,
        treated.metric,
        treated.mean - control.mean as gain,
        control.mean as control_mean,
        treated.n as n_treated,
        control.n as n_control,
        (
            (treated.n - 1) * treated.variance + (control.n - 1) * control.variance
            + square(treated.mean - control.mean) * treated.n * control.n / (treated.n + control.n)
        ) / (treated.n + control.n - 1) as variance
    from outcome_means as treated
    inner join outcome_means as control
        on treated.model = control.model and treated.metric = control.metric
    where treated.part = 'treated' and control.part = 'control'
),

margins as (
    -- A group of one user has no variance, and so no interval.
    select
        model,
        metric,
        gain,
        control_mean,
        t_quantile(nullif(n_treated + n_control - 2, 0))
        * sqrt(variance / n_treated + variance / n_control) as margin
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
