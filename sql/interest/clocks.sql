-- One row per user, all with the same newest time.
select distinct all_occasions.user_id, clock.newest
from all_occasions
cross join clock
