-- One row per user and metric: the estimate over all users and folds, and this user's influence,
-- which is about how much lower the estimate would be without them:
--
--   influence = (the user's total - estimate * the user's n) / the sum of all n
--
-- RMSE is the square root of such a mean, so its influences are divided by 2 * RMSE (the delta
-- method). Input: user_totals (error_totals.sql or list_totals.sql).
with users as (
    select
        user_id,
        metric,
        sum(total) as total,
        cast(sum(n) as double) as n
    from user_totals
    where n > 0
    group by user_id, metric
),

means as (
    select
        metric,
        sum(total) / sum(n) as mean,
        sum(n) as n
    from users
    group by metric
)

select
    users.user_id,
    users.metric,
    case when users.metric = 'rmse' then sqrt(means.mean) else means.mean end as estimate,
    (users.total - means.mean * users.n) / means.n
    / case when users.metric = 'rmse' and means.mean > 0 then 2 * sqrt(means.mean) else 1 end
        as influence
from users
inner join means on users.metric = means.metric
