-- The rows whose item is none of the chosen. Inputs: unfiltered, chosen (item_id).
select unfiltered.*
from unfiltered
where not exists (
    select 1 from chosen
    where chosen.item_id = unfiltered.item_id
)
