-- The strengths above 0. Only these link one item to another, or make it popular.
select user_id, item_id, rated_at, strength from strengths
where grade(strength) > 0
