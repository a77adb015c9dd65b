-- The user events that are not held out: all that a model sees while its weights are learned.
select user_id, item_id, rating, rated_at, basket_id, event, weight from marked_user_events
where not held_out
