-- visits when repeats do not count: a user's events of one item stay together.
select
    events.*,
    cast(events.item_id as varchar) as visit
from events
