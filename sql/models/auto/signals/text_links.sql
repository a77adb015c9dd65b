-- The signal similar_text. Each item is reached from the items whose text is most like its own.
-- The cosine is squared, so that a weak likeness counts for little.
-- Input: text_neighbours (item_id, other_item_id, weight).
select
    near.other_item_id as item_id, near.item_id as other_item_id,
    near.weight * near.weight as weight
from text_neighbours as near
