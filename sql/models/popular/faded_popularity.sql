-- popularity with a half_life: each user who likes an item counts for less as time passes.
select
    strengths.item_id, count(*) as n_users,
    sum(case when grade(strengths.strength) > 0 then freshness.share else 0 end) as merit
from strengths
inner join freshness
    on strengths.user_id = freshness.user_id and strengths.item_id = freshness.item_id
group by strengths.item_id
