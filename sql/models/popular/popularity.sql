-- One row per item: how many users have it, and its base score, which is how many like it.
-- A user whose events for the item weigh nothing, as impressions do, is not counted.
select
    item_id, count(case when grade(strength) <> 0 then 1 end) as n_users,
    cast(count(case when grade(strength) > 0 then 1 end) as double) as base_score
from strengths
group by item_id
