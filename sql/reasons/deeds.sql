-- One row per user and item that is a cause: the weightiest thing that they did with it, as a
-- phrase in which X stands for the item. Input: event_deeds (event, deed).
select
    history.user_id, history.item_id,
    case
        when history.rating > (scale.lowest + scale.highest) / 2 then 'liked X'
        when history.rating >= scale.highest then 'liked X'
        when history.rating is not null then 'rated X'
        when history.turn > 0 then 'chose X'
        when history.event is null then :usual_deed
        else coalesce(event_deeds.deed, 'were interested in X')
    end as deed
from history
cross join rating_scale as scale
left join event_deeds on history.event = event_deeds.event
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
