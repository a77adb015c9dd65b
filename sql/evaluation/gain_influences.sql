-- Like user_influences.sql, but for a model's gain over its rival, user by user. A gain above 0 is
-- an improvement, so for RMSE, where lower is better, the sign is reversed.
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
