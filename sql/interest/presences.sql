-- One row per user and item that they like, each counting as 1.
select user_id, item_id, rated_at, cast(1 as double) as strength from likes
