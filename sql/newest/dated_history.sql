-- The history, with the newest time in the data beside each row. That time stands for "now", so
-- that no answer depends on the wall clock.
with newest_event as (
    select rated_at from timed_events
    order by seq desc nulls first
    limit 1
),

present as (
    select max(in_seconds(rated_at)) as newest from newest_event
)

select history.*, present.newest
from history
cross join present
