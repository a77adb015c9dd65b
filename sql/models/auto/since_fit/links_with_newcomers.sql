-- The fit's links, and one to each newcomer from the items whose text is like its own.
select item_id, other_item_id, walks, next_items, similar_text, repeats from auto_links
union all
select
    near.other_item_id as item_id, near.item_id as other_item_id, 0 as walks, 0 as next_items,
    near.weight * near.weight as similar_text, 0 as repeats
from newcomer_texts as near
