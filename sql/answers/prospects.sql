-- One row per user whom the item may be offered to. Input: asked_item (item_id).
select request.user_id, asked_item.item_id
from request
cross join asked_item
where not exists (
    select 1 from known
    where known.user_id = request.user_id and known.item_id = asked_item.item_id
)
