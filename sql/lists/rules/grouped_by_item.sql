-- The same candidates, each with its item's group under max_per, or null if it has none.
-- Inputs: unfiltered (item_id, …) and item_groups (item_id, item_group).
select pair.*, item_groups.item_group
from unfiltered as pair
left join item_groups on pair.item_id = item_groups.item_id
