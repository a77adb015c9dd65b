-- The user events, once each user's latest like or dislike of an item has overruled the rest.
-- An overruled row stays, so the item is still known to the user, but its weight becomes 0.
--
-- The latest opinion overrules an earlier rating, and any event of the opposite sign that is
-- earlier or weighs less. So views do not undo a dislike, but an "unlike" does undo a like.
-- A row without a time is earlier than any with one. At the same time, a dislike is the latest.
-- :opinions lists the types of event that are a like or a dislike.
-- Inputs: weighed_events (user_events.sql).
with marked as (
    select
        weighed_events.*,
        case
            when weighed_events.user_id is not null and weighed_events.event in (:opinions) then 1
            else 0
        end as is_opinion
    from weighed_events
),

compared as (
    select
        marked.*,
        first_value(marked.is_opinion * marked.weight) over (
            partition by marked.user_id, marked.item_id
            order by marked.is_opinion desc, marked.rated_at desc, marked.weight asc nulls first
        ) as opinion,
        first_value(marked.rated_at) over (
            partition by marked.user_id, marked.item_id
            order by marked.is_opinion desc, marked.rated_at desc, marked.weight asc nulls first
        ) as opinion_at
    from marked
)

select
    user_id,
    item_id,
    rating,
    rated_at,
    basket_id,
    event,
    case
        when coalesce(opinion, 0) = 0 or weight * opinion > 0 then weight
        when coalesce(rated_at < opinion_at, opinion_at is not null) then 0
        when abs(weight) < abs(opinion) then 0
        else weight
    end as weight
from compared
