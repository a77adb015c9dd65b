-- The ratings that a blend of predictors learns its weights on, held inside the scale.
-- Input: held_totals, ../../../interest/pair_totals.sql for the held-out rows.
select
    held.user_id, held.item_id,
    least(greatest(held.rating, scale.lowest), scale.highest) as rating
from held_totals as held
cross join rating_scale as scale
where held.rating is not null and held.user_id in (select request.user_id from request)
