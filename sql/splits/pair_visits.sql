-- Stands in for visits.sql, to keep together all of a user's events with one item. A random split
-- needs that when repeats do not count, since a test item must then be new to the user.
select
    events.*,
    cast(events.item_id as varchar) as visit
from events
