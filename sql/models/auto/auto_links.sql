-- One row per item and item that it leads to: by a walk, as what comes next, by its
-- text, or as itself once more.
with signals as (
    select item_id, other_item_id, weight as walks, 0 as next_items, 0 as similar_text, 0 as repeats
    from rp3beta_weights
    union all
    select item_id, other_item_id, 0 as walks, weight as next_items, 0 as similar_text, 0 as repeats
    from next_item_weights
    union all
    select
        near.other_item_id as item_id, near.item_id as other_item_id, 0 as walks, 0 as next_items,
        near.weight * near.weight as similar_text, 0 as repeats
    from text_knn_weights as near
    union all
    select
        item_id, item_id as other_item_id, 0 as walks, 0 as next_items, 0 as similar_text,
        1 as repeats
    from item_signals
)

select
    item_id, other_item_id, sum(walks) as walks, sum(next_items) as next_items,
    sum(similar_text) as similar_text, max(repeats) as repeats
from signals
group by item_id, other_item_id
