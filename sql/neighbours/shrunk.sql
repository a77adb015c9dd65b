-- One row per ordered item pair, with its similarity pulled toward 0 if few users rated both.
-- Inputs: unshrunk (item_id, other_item_id, similarity, support).
select
    item_id, other_item_id,
    similarity * (support - 1) / (support - 1 + :shrinkage) as similarity, support
from unshrunk
