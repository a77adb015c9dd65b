-- The user events that have a time and some weight. An impression is not among them.
-- seq sorts as the time does. On the live data, this name stands for indexed_events.sql.
select user_id, item_id, rating, rated_at, basket_id, weight, rated_at as seq
from user_events
where rated_at is not null and coalesce(weight, 1) <> 0
