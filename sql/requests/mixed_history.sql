-- The supplied histories of the visitors, and the stored ones of everyone else.
-- Inputs: visitors (user_id), stored_history (history.sql).
select supplied_history.*
from supplied_history
inner join request on supplied_history.user_id = request.user_id
union all
select stored_history.*
from stored_history
where not exists (
    select 1 from visitors
    where visitors.user_id = stored_history.user_id
)
