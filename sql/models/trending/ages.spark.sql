-- ages on Spark, where one running total over all times would run in a single task. So each hour
-- has a running total of its own, and the count of all later hours is added to it.
select
    moments.rated_at,
    (
        hours.n_later - moments.n_pairs
        + sum(moments.n_pairs) over (partition by moments.hour order by moments.rated_at desc)
    ) / hours.n_all as age
from (
    select rated_at, floor(in_seconds(rated_at) / 3600) as hour, count(*) as n_pairs
    from strengths
    where rated_at is not null and grade(strength) <> 0
    group by rated_at
) as moments
inner join ( -- noqa: ST05
    select
        floor(in_seconds(rated_at) / 3600) as hour, sum(count(*)) over () as n_all,
        sum(count(*)) over (order by max(rated_at) desc) - count(*) as n_later
    from strengths
    where rated_at is not null and grade(strength) <> 0
    group by floor(in_seconds(rated_at) / 3600)
) as hours on moments.hour = hours.hour
