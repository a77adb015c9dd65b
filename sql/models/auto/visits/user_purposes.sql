-- One row per user with a history: which set of weights their list of new items takes. They are in
-- a visit if their newest event is within 30 minutes of the newest in the data. A history without
-- times, such as a cart, is a visit too. An event of weight 0 says nothing.
with gaps as (
    select
        user_id,
        min(case
            when coalesce(weight, 1) <> 0 then newest - in_seconds(rated_at)
        end) as seconds_away,
        count(case when coalesce(weight, 1) <> 0 then 1 end) as n_events
    from dated_history
    group by user_id
)

select
    user_id,
    case
        when :purpose = 'new' and n_events > 0 and coalesce(seconds_away, 0) <= 1800 then 'visit'
        else cast(:purpose as varchar)
    end as purpose
from gaps
