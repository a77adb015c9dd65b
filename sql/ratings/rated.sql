-- One row per rating. A stray one counts as the nearest end of the scale.
select r.user_id, r.item_id, least(greatest(r.rating, scale.lowest), scale.highest) as rating
from ratings as r
cross join rating_scale as scale
where r.rating is not null
