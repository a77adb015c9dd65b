-- One row per held-out rating on which a blend of rating models learns its weights, clipped to the
-- rating scale.
-- Inputs: held_totals (../../../interest/pair_totals.sql over the held-out rows).
select
    held.user_id, held.item_id,
    least(greatest(held.rating, scale.lowest), scale.highest) as rating
from held_totals as held
cross join rating_scale as scale
where held.rating is not null and held.user_id in (select request.user_id from request)
