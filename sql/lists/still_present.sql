-- One user's candidates, without the items that have left the data since the fit. An item is
-- still there if it is described or if someone has it. keeps_all turns the check off.
-- Inputs: unfiltered (item_id, …) and mentions (item_id), which is the ratings or the events.
select pair.*
from unfiltered as pair
where not exists (
    select 1
    from (
        -- Where all are described, this is empty, and the ratings are not read at all.
        select item_id from unfiltered
        where not :keeps_all and not exists (
            select 1 from items
            where items.item_id = unfiltered.item_id
        )
    ) as undescribed
    where undescribed.item_id = pair.item_id and not exists (
        select 1 from mentions
        where mentions.item_id = undescribed.item_id
    )
)
