-- The events in a caller's file, as histories. Its ratings are counts where the data
-- has no ratings. Input: file_user_events (../events/user_events.sql over the file).
select
    own.user_id, own.item_id, case when scale.lowest is not null then own.rating end as rating,
    own.rated_at, own.event,
    coalesce(own.weight, case when scale.lowest is null then own.rating end) as weight, 0 as turn
from file_user_events as own
cross join rating_scale as scale
