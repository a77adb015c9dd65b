-- One row per event, with whether it is held out: it is if it happened at the cutoff or later.
-- An event without a time is for training.
select
    events.*,
    coalesce(events.rated_at >= time_cutoff.cutoff, false) as held_out
from events
cross join time_cutoff
