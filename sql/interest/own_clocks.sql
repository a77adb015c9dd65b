-- One row per user who is asked about: their own newest time, so that someone who
-- has been away still has a history.
select history.user_id, least(max(in_seconds(history.rated_at)), max(clock.newest)) as newest
from history
cross join clock
group by history.user_id
