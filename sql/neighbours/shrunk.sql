-- The same item pairs, with a similarity pulled toward 0 where it has little support.
-- Input: unshrunk (item_id, other_item_id, similarity, support).
select
    item_id, other_item_id,
    similarity * (support - 1) / (support - 1 + :shrinkage) as similarity, support
from unshrunk
