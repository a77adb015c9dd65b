-- Stands in for ../splits/visits.sql, to keep together everything that a user did at one moment.
-- A moment at which all events weigh 0 is no visit, and a user event without a time is in none.
select
    user_events.*,
    case
        when max(abs(coalesce(user_events.weight, 1))) over (
            partition by user_events.user_id, user_events.rated_at
        ) > 0 then cast(user_events.rated_at as varchar)
    end as visit
from user_events
