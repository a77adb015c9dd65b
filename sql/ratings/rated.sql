-- One row per rating, clipped to the rating scale, so that a stray such as 45 among stars counts as
-- 5. Rating models read this in place of ratings.
select r.user_id, r.item_id, least(greatest(r.rating, scale.lowest), scale.highest) as rating
from ratings as r
cross join rating_scale as scale
where r.rating is not null
