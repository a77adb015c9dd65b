-- One row per rating, and per purchase that was not sent back in full. A purchase's quantity is
-- the units that were kept.
select
    user_id,
    item_id,
    rating,
    rated_at,
    kept_units(quantity, returned) as quantity,
    basket_id,
    seq,
    event
from returned_units
where rating is not null or grade(kept_units(quantity, returned)) > 0
