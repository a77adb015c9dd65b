-- One row per purchase that was not sent back in full, with the units kept.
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
where grade(kept_units(quantity, returned)) > 0
