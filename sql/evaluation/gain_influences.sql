-- user_influences for a model's gain over its rival on the same users. A gain
-- above zero is an improvement, so for RMSE it is the fall.
-- Input: rival_influences (the rival's user_influences.sql).
with differences as (
    select
        own.user_id,
        own.metric,
        own.estimate - rival.estimate as estimate,
        own.influence - rival.influence as influence
    from user_influences as own
    inner join rival_influences as rival
        on own.user_id = rival.user_id and own.metric = rival.metric
    where own.metric = :metric
)

select
    user_id,
    metric || '_gain' as metric,
    case when metric = 'rmse' then 0 - estimate else estimate end as estimate,
    influence
from differences
