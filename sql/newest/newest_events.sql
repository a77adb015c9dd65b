-- The newest events, which are all that a request reads of other people's rows. A moment is a point
-- in time at which lists are made. Moment 0 is now, and ../replay/ makes earlier ones.
select 0 as moment, user_id, item_id, rating, rated_at, basket_id, weight
from timed_events
order by seq desc nulls first
limit :n_newest_events
