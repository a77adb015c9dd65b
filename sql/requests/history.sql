-- The stored rows of the users who are asked about. Only a supplied history has turns.
select user_id, item_id, rating, rated_at, event, weight, 0 as turn from own_events
