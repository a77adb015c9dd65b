-- One row per user: the moment from which the age of their events is measured. For the links
-- between items, that is the newest time in the data, the same for everyone.
select distinct all_user_events.user_id, clock.newest
from all_user_events
cross join clock
