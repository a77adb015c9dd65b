-- The lines for indexed_events.sql in a loaded store. A row of ratings has the time of its rating,
-- or else of the user's latest interaction with the item.
select
    user_id, item_id, rating, rated_at, quantity, cast(null as varchar) as basket_id,
    rated_at as seq, cast(null as varchar) as event
from ratings
