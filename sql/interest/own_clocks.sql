-- One row per user who is asked about: the moment from which the age of their events is
-- measured. It is their own newest time, so someone who has been away still has a history.
select user_id, max(in_seconds(rated_at)) as newest
from own_pair_totals
group by user_id
