-- The rows whose item is still in the data, which a fit may have outlived.
-- Inputs: unfiltered (item_id, …), chosen (the described items), mentions (the ratings or events).
select unfiltered.*
from unfiltered
where
    exists (
        select 1 from chosen
        where chosen.item_id = unfiltered.item_id
    )
    or exists (
        select 1 from mentions
        where mentions.item_id = unfiltered.item_id
    )
