-- The same candidates, in which the user's own items form one group. That is max_repeats.
-- Input: unfiltered (user_id, item_id, …).
with own as (
    select distinct user_id, item_id, 1 as item_group from history
)

select pair.*, own.item_group
from unfiltered as pair
left join own on pair.user_id = own.user_id and pair.item_id = own.item_id
