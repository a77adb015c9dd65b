-- One row per user, item and time in a window of the replay, as ../interest/pair_totals.sql has
-- them. Unless :repeats is true, it must be the user's first time with the item.
-- Inputs: hit_user_events (the user events that can be hits) and all_events (every user event).
select hit.user_id, hit.item_id, hit.rated_at, max(hit.rating) as rating, sum(hit.weight) as weight
from hit_user_events as hit
where
    hit.user_id is not null and coalesce(hit.weight, 1) <> 0
    and hit.rated_at between cast(:cutoff as timestamp) and cast(:window_end as timestamp)
    and (:repeats or not exists (
        select 1 from all_events as earlier
        where
            earlier.user_id = hit.user_id and earlier.item_id = hit.item_id
            and coalesce(earlier.rated_at < hit.rated_at, true)
    ))
group by hit.user_id, hit.item_id, hit.rated_at
