-- The same pairs from the other end, for a model in which each item chooses what leads to it.
-- Input: neighbours (item_id, other_item_id, weight).
select neighbours.other_item_id as item_id, neighbours.item_id as other_item_id, neighbours.weight
from neighbours
