-- The occasions whose type of event is one of those that hit_events names.
-- Inputs: unfiltered (rows like those of occasions), and hit_types (event).
select unfiltered.*
from unfiltered
where unfiltered.event in (select hit_types.event from hit_types)
