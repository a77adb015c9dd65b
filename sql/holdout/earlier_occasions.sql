-- The occasions that are not held out: all that a model sees while its weights are learned.
select user_id, item_id, rating, rated_at, basket_id, event, weight from marked_occasions
where not held_out
