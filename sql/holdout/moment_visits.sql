-- Stands in for ../splits/visits.sql, to keep together everything that a user did at one moment.
-- A moment at which all events weigh 0 is no visit, and an occasion without a time is in none.
select
    occasions.*,
    case
        when max(abs(coalesce(occasions.weight, 1))) over (
            partition by occasions.user_id, occasions.rated_at
        ) > 0 then cast(occasions.rated_at as varchar)
    end as visit
from occasions
