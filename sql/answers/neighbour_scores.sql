-- The neighbours of the items that are asked about, in the shape of a model's scores: the item
-- that is asked about stands in the column user_id.
-- Input: neighbours (item_id, other_item_id, weight, support), from the model.
select
    item_id as user_id, other_item_id as item_id, weight as raw_score, support, 0 as correction
from neighbours
where grade(weight) > 0 and item_id in (select request.user_id from request)
