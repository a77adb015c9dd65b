-- One row per user and item that is a cause: the weightiest thing that they did with it, as a
-- phrase in which X stands for the item. Input: event_phrases (event, phrase).
select
    history.user_id, history.item_id,
    case
        when history.rating > (scale.lowest + scale.highest) / 2 then 'liked X'
        when history.rating >= scale.highest then 'liked X'
        when history.rating is not null then 'rated X'
        when history.turn > 0 then 'chose X'
        when history.event is null then :usual_phrase
        else coalesce(event_phrases.phrase, 'were interested in X')
    end as phrase
from history
cross join rating_scale as scale
left join event_phrases on history.event = event_phrases.event
where
    exists (
        select 1 from causes
        where causes.user_id = history.user_id and causes.other_item_id = history.item_id
    )
qualify
    row_number() over (
        partition by history.user_id, history.item_id
        order by history.weight desc nulls first, bytewise(history.event)
    ) = 1
