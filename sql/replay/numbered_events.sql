-- One row per timed event, numbered in order of time.
-- Inputs: timed_events (../newest/timed_events.sql over all events, those to predict too).
select
    user_id, item_id, rating, rated_at, basket_id, weight,
    row_number() over (order by rated_at) as place
from timed_events
