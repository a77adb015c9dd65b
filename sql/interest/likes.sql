-- One row per user and item that they like, which means a strength above 0. Only likes link one
-- item to another. Under the setting half_life, this name stands for faded.sql over these rows.
select user_id, item_id, rated_at, strength from strengths
where grade(strength) > 0
