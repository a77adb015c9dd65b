-- The held-out events of users: what a model should predict while its weights are learned.
select user_id, item_id, rating, rated_at, weight from marked_user_events
where held_out and user_id is not null
