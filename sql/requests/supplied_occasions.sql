-- The occasions in a caller's file, as histories. Its ratings are counts where the data
-- has no ratings. Input: file_occasions (../events/occasions.sql over the file).
select
    own.user_id, own.item_id, case when scale.lowest is not null then own.rating end as rating,
    own.rated_at, own.event,
    coalesce(own.weight, case when scale.lowest is null then own.rating end) as weight, 0 as turn
from file_occasions as own
cross join rating_scale as scale
