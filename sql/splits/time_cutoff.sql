-- One row: the moment from which the time split holds events out.
-- It is :cutoff if that is given. Otherwise it leaves a share of :test_size of the timed events
-- at or after it. Events at one moment stay together, so the share is seldom exact: it is rounded
-- up if :at_least is true, and else down, though never to nothing.
with moments as (
    select
        rated_at,
        sum(count(*)) over (order by rated_at desc) as n_later,
        sum(count(*)) over () as n_events
    from events
    where rated_at is not null
    group by rated_at
),

surpluses as (
    select rated_at, grade(n_later - n_events * :test_size) as surplus from moments
)

select
    coalesce(
        cast(:cutoff as timestamp),
        max(case when :at_least and surplus >= 0 then rated_at end),
        min(case when surplus <= 0 then rated_at end),
        max(rated_at)
    ) as cutoff
from surpluses
