-- A problem for each type of event that has no weight.
-- Input: event_weights (event, weight).
select distinct
    'Say what this type of event counts for, with --event-weights: ' || events.event as problem
from events
left join event_weights on events.event = event_weights.event
where events.event is not null and event_weights.event is null
