-- The same rows, each with the weight of its type of event. An unknown type weighs 0.
-- Inputs: unfiltered (event, …) and event_weights (event, weight).
select unfiltered.*, coalesce(event_weights.weight, 0) as type_weight
from unfiltered
left join event_weights on unfiltered.event = event_weights.event
