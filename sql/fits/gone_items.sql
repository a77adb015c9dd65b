-- The items that have left the data since the fit. Input: mentions (the ratings or events).
select fitted_items.item_id
from fitted_items
where
    not exists (
        select 1 from items
        where items.item_id = fitted_items.item_id
    )
    and not exists (
        select 1 from mentions
        where mentions.item_id = fitted_items.item_id
    )
