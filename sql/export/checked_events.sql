-- The events, made to depend on the checks, so that nothing runs after those fail.
-- Input: unchecked_events.
select unchecked_events.*
from unchecked_events
cross join checks
where checks.failure is null
