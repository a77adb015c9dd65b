-- The occasions that a model's weights are learned on.
select user_id, item_id, rating, rated_at, weight from marked_occasions
where held_out and user_id is not null
