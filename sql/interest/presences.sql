-- One row per user and item that they like, with a strength of 1, for models that only count.
select user_id, item_id, rated_at, cast(1 as double) as strength from likes
