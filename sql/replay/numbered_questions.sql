-- One row per event to predict. Each is a question: what would its owner's list have been just
-- before it? The moment is the place of the first event at that time, and newest is the time of
-- the event before. In the steps that follow, each question stands in for a user.
-- Inputs: drawn_events (user_id, item_id, rated_at).
with moments as (
    select rated_at, min(place) as moment
    from numbered_events
    where rated_at in (select drawn_events.rated_at from drawn_events)
    group by rated_at
)

select
    drawn.user_id as owner_id, drawn.item_id, drawn.rated_at, moments.moment,
    in_seconds(previous.rated_at) as newest,
    row_number() over (
        order by drawn.rated_at, bytewise(drawn.user_id), bytewise(drawn.item_id)
    ) as question_number
from drawn_events as drawn
inner join moments on drawn.rated_at = moments.rated_at
left join numbered_events as previous on moments.moment - 1 = previous.place
