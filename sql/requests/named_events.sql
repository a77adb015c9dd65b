-- The types of event that a function's caller means. An unknown name is an error.
-- Inputs: event_names (event) and meanings (name, event).
select
    coalesce(
        meanings.event, cast(fail('There is no event of type ' || event_names.event) as varchar)
    ) as event
from event_names
left join meanings on lower(event_names.event) = meanings.name
