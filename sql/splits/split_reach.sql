-- One row: how many users the time split would test, and how many the last split would.
-- A user can be tested only with events on both sides of the split. by_replay counts those with a
-- history at some event after the cutoff.
with spans as (
    select user_id, min(rated_at) as first_at, max(rated_at) as last_at
    from events
    where user_id is not null
    group by user_id
)

select
    count(case when spans.first_at < c.cutoff and spans.last_at >= c.cutoff then 1 end) as by_time,
    count(case when spans.first_at < spans.last_at then 1 end) as by_last,
    count(case when spans.first_at < spans.last_at and spans.last_at >= c.cutoff then 1 end)
        as by_replay
from spans
cross join time_cutoff as c
