-- The rows whose user and item are one of the allowed pairs.
-- Inputs: unfiltered (user_id, item_id, …) and allowed_pairs (user_id, item_id).
select pair.*
from unfiltered as pair
where exists (
    select 1 from allowed_pairs
    where allowed_pairs.user_id = pair.user_id and allowed_pairs.item_id = pair.item_id
)
