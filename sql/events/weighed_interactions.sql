-- One row per occasion, weighed by its type. Input: event_weights (event, weight).
-- An occasion without a type counts 1, and a type without a weight only as seen.
select
    interactions.user_id,
    interactions.item_id,
    interactions.rating,
    interactions.rated_at,
    interactions.basket_id,
    interactions.event,
    interactions.weight * case
        when interactions.event is null then 1 else coalesce(event_weights.weight, 0)
    end as weight
from interactions
left join event_weights on interactions.event = event_weights.event
