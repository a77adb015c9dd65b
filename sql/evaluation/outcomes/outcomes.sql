-- One row per model and metric: what followed its lists, and its gain over the control group.
-- The window has ended once :days have passed since the model's last run; :now is in seconds.
with runs as (
    select
        model,
        count(distinct sent_at) as n_runs,
        min(sent_on) as first_day,
        max(sent_on) as last_day,
        max(sent_at) + :days * 86400 <= :now as window_ended
    from sent_lists
    group by model
)

select
    runs.*,
    means.metric,
    cast(means.n as bigint) as n_users,
    means.mean as estimate,
    case when means.mean < means.margin then 0 else means.mean - means.margin end as low,
    case
        when means.metric = 'hit_rate' and means.mean + means.margin > 1 then 1
        else means.mean + means.margin
    end as high,
    gains.gain,
    gains.gain_low,
    gains.gain_high,
    gains.lift
from runs
inner join outcome_means as means on runs.model = means.model
left join outcome_gains as gains on means.model = gains.model and means.metric = gains.metric
where means.part = 'all'
