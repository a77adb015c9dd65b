-- Every user event if :split is the chosen split, and otherwise none.
-- Each split reads its rows from here, so the two that were not chosen have no work to do.
select user_events.*
from user_events
cross join holdout_split
where holdout_split.split = :split
