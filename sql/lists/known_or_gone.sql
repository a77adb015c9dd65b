-- What a list leaves out: the user's own items, and any that are gone.
-- Input: unfiltered (known.sql).
select user_id, item_id from unfiltered
union all
select request.user_id, gone_items.item_id
from request
cross join gone_items
