-- The user events whose type is one of those that hit_events names.
-- Inputs: unfiltered (rows like those of user_events), and hit_types (event).
select unfiltered.*
from unfiltered
where unfiltered.event in (select hit_types.event from hit_types)
