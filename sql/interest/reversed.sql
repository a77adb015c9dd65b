-- One row per link between items, with its two ends exchanged. It is for a model that keeps the
-- best links into each item, since votes.sql follows the links out of a user's items.
-- Inputs: neighbours (item_id, other_item_id, weight).
select neighbours.other_item_id as item_id, neighbours.item_id as other_item_id, neighbours.weight
from neighbours
