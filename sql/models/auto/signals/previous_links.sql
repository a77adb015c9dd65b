-- The signal previous_items. Each item leads to the 20 items that it most often comes after.
with turned as (
    select
        link.other_item_id as item_id, link.item_id as other_item_id, link.weight
    from next_item_weights as link
)

select item_id, other_item_id, weight
from turned
qualify
    row_number() over (partition by item_id order by grade(weight) desc, bytewise(other_item_id))
    <= 20
